import { existsSync } from 'node:fs';
import {
  clockTolerance,
  type Draft,
  forget,
  maskLapsed,
  SqliteStore,
  sqliteFileIn,
  standingOf,
} from '../../core/index.js';
import { InputError, messageOf } from '../../core/operation/index.js';
import type { ReceiptBody } from '../../core/pure.js';
import { eraseProvenance } from '../../defences/provenance/state/control.js';
import { eraseShell } from '../../defences/shell/outside.js';
import { type LoggedReceipt, readReceipts } from '../export.js';
import type { Home } from '../home/open.js';
import { eraseObserved } from '../observation/apart.js';
import { eraseRequest } from './requests.js';
import { upkeep } from './schedule.js';

/** Particular receipts, or all that are older than so many milliseconds. */
export type Erasure = { readonly receipts: readonly number[] } | { readonly olderThan: number };

const mostPerCommit = 1000;

/** Mandates and leases hold nothing of an agent's work, and an audit of the log needs them. */
const isErasable = ({ kind }: ReceiptBody): boolean => kind !== 'mandate' && kind !== 'lease';

async function eraseAll(draft: Draft, name: string, bodies: readonly ReceiptBody[]): Promise<void> {
  for (const { index, approval, call } of bodies) {
    draft.erase(index);
    forget(draft, typeof call === 'number' ? call : index);
    // The request for an approval holds a copy of the operation.
    if (typeof approval === 'string') await eraseRequest(draft, approval);
  }
  const indexes = bodies.map(({ index }) => index);
  draft.append({
    mandate: standingOf(draft, name).id,
    kind: 'erased',
    count: indexes.length,
    first: indexes[0],
    last: indexes.at(-1),
  });
}

export interface Erased {
  /** How many receipts lost their values. */
  readonly erased: number;
  /** What should be gone and is not, each in a sentence that says what to do. */
  readonly left: readonly string[];
}

async function eraseRecords(draft: Draft, running: readonly number[]): Promise<string[]> {
  draft.shred();
  await maskLapsed(draft);
  return running.map(
    (receipt) =>
      `Call ${receipt} may still be bringing files from outside, so its folders and addresses are kept. Erase again when it has ended, or in an hour.`,
  );
}

/** Erases the values behind receipts, and what the defences remember of them. The receipts stay, and still verify. */
export async function erase(home: Home, name: string, erasure: Erasure, now = home.clock()): Promise<Erased> {
  const journal = home.journal(name);
  const { size, swept } = await journal.read(async (view) => ({
    size: view.size,
    swept: standingOf(view, name) && ((await view.get(upkeep, 'erased')) ?? 0),
  }));
  const chosen = new Set('receipts' in erasure ? erasure.receipts : []);
  const missing = [...chosen].find((index) => index >= size);
  if (missing !== undefined) throw new InputError(`There is no receipt ${missing}: the last is ${size - 1}.`);
  const before = 'olderThan' in erasure ? now - erasure.olderThan : undefined;
  const sessions = new Set<string>();
  const ranges =
    'receipts' in erasure
      ? [...chosen].sort((a, b) => a - b).map((from) => ({ from, to: from + 1 }))
      : [{ from: swept }];
  let [batch, erased, reached] = [[] as ReceiptBody[], 0, swept];
  const commit = async (): Promise<void> => {
    const [bodies, through] = [batch, reached];
    [batch, erased] = [[], erased + bodies.length];
    await journal.write(async (draft) => {
      if (bodies.length > 0) await eraseAll(draft, name, bodies);
      if (through > swept) draft.put(upkeep, 'erased', through);
    });
  };
  const take = async ({ body, detail }: LoggedReceipt): Promise<void> => {
    if (before !== undefined) reached = body.index + 1;
    if (detail && isErasable(body)) batch.push(body);
    const session = body.kind === 'session' ? detail?.id : detail?.session;
    if (typeof session === 'string') sessions.add(session);
    if (batch.length === mostPerCommit) await commit();
  };
  for (const range of ranges) {
    let from = range.from;
    for await (const receipt of readReceipts(home, name, range)) {
      const { time, index } = receipt.body;
      // What a wrong clock dated in the future is due as soon as a later receipt is.
      if (before !== undefined && Date.parse(time) > home.clock() + clockTolerance) continue;
      if (before !== undefined && Date.parse(time) > before) break;
      if (from < index) for await (const ahead of readReceipts(home, name, { from, to: index })) await take(ahead);
      await take(receipt);
      from = index + 1;
    }
  }
  await commit();
  const covers = (receipt = -1): boolean => (before === undefined ? chosen.has(receipt) : receipt < reached);
  const erasing = { covers, before, sessions };
  await eraseProvenance(home, name, erasing);
  await journal.write((draft) => eraseObserved(draft, before === undefined ? () => true : covers));
  const running = await eraseShell(home, name, erasing);
  return { erased, left: await journal.write((draft) => eraseRecords(draft, running)) };
}

/** The file that `migrate` copied from is never written again. */
async function leftByMigration(home: Home, log: string): Promise<string[]> {
  const file = sqliteFileIn(home.path);
  if (home.store instanceof SqliteStore || !existsSync(file)) return [];
  const moved = new SqliteStore(file, { evenIfMoved: true });
  const logs = await moved.logs().finally(() => moved.close());
  return logs.includes(log) ? [`${file} holds the values from before the move to PostgreSQL. Delete it.`] : [];
}

/** Like `erase`, and then clears the store's files of every older copy. Running it again finishes what was left. */
export async function eraseFromDisk(home: Home, name: string, erasure: Erasure): Promise<Erased> {
  const { erased, left } = await erase(home, name, erasure);
  const inFiles = await home.store.purge().then(
    () => [],
    (error) => [`The erased values may still be in the store's files. ${messageOf(error)}`],
  );
  return { erased, left: [...left, ...inFiles, ...(await leftByMigration(home, home.journal(name).name))] };
}
