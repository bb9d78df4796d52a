import { existsSync, renameSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { openGuard } from '../src/doors/sdk.js';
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
