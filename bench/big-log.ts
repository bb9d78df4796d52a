import { existsSync, renameSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { openGuard } from '../src/doors/sdk.js';
import { readReceipts } from '../src/services/export.js';
import { openHome } from '../src/services/home/open.js';
import { issueMandate } from '../src/services/issuing/issue.js';
import { pay, payouts } from './payments.js';

const callers = 250;

/** A home whose mandate `payouts` has this many receipts, from real calls. It is made once: copy it before writing. */
export async function bigLog(receipts: number): Promise<string> {
  const path = resolve(import.meta.dirname, `../.cache/log-of-${receipts}`);
  if (existsSync(path)) return path;
  if (receipts > 10_000) console.error(`Making a log of ${receipts} receipts, once.`);
  const draft = `${path}.partial`;
  rmSync(draft, { recursive: true, force: true });
  // The store's clock is read once a commit. These calls lie in the past hours, one commit a second.
  let time = Date.now() - (receipts / callers + 60) * 1000;
  const clock = (): number => {
    time += 1000;
    return time;
  };
  const home = await openHome({ path: draft, clock, databaseUrl: '' });
  await issueMandate(home, { text: payouts });
  const session = (await openGuard({ mandate: 'payouts', home })).session();
  for (let made = 0; made < receipts; made += callers * 2) {
    await Promise.all(Array.from({ length: callers }, () => pay(session)));
  }
  await home.close();
  renameSync(draft, path);
  return path;
}

export const yearBegins = Date.parse('2025-01-01');
const perCommit = 1000;

/**
 * A home whose log holds the receipts of one real call over and over, `perDay` a day from 2025 on. They are appended
 * without deciding each call, so its budgets know nothing of them: it is for reading only.
 */
export async function repeatedLog(receipts: number, perDay: number): Promise<string> {
  const path = resolve(import.meta.dirname, `../.cache/repeated-${receipts}-at-${Math.round(perDay)}`);
  if (existsSync(path)) return path;
  const partial = `${path}.partial`;
  rmSync(partial, { recursive: true, force: true });
  let time = yearBegins;
  const home = await openHome({ path: partial, clock: () => time, databaseUrl: '' });
  await issueMandate(home, { text: payouts });
  await pay((await openGuard({ mandate: 'payouts', home })).session());
  const real = [];
  for await (const receipt of readReceipts(home, 'payouts', { from: 1 })) real.push(receipt);
  const [decision, outcome] = real;
  if (!decision || !outcome) throw new Error('The call left no receipts.');
  const step = Math.min(perCommit, 2 * Math.ceil(perDay / 2));
  for (let made = 0; made < receipts; made += step) {
    time = yearBegins + Math.floor((made / perDay) * 86_400_000);
    await home.journal('payouts').write((draft) => {
      for (let pair = 0; pair < Math.min(step, receipts - made); pair += 2)
        draft.append({ ...outcome.body, call: draft.append(decision.body, decision.detail) }, outcome.detail);
    });
  }
  await home.close();
  renameSync(partial, path);
  return path;
}
