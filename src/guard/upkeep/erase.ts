import type { ReceiptBody } from '../../receipts/receipt.js';
import { readRequest } from '../approvals/records.js';
import { forget } from '../entries.js';
import type { Home } from '../home.js';
import type { Draft } from '../journal/view.js';
import { standingOf } from '../mandates/chain.js';
import { readReceipts } from '../receipts.js';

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
    if (typeof approval === 'string' && (await readRequest(draft, approval))) draft.delete('approval', approval);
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

/** Erases the values behind receipts. The receipts stay, and still verify. Returns how many were erased. */
export async function erase(home: Home, name: string, erasure: Erasure): Promise<number> {
  const journal = home.journal(name);
  const { now, swept } = await journal.read(async (view) => ({
    now: view.now,
    swept: standingOf(view, name) && ((await view.get<number>('upkeep', 'erased')) ?? 0),
  }));
  const ranges =
    'receipts' in erasure
      ? erasure.receipts.toSorted((a, b) => a - b).map((from) => ({ from, to: from + 1 }))
      : [{ from: swept }];
  let [batch, erased, reached] = [[] as ReceiptBody[], 0, swept];
  const commit = async (): Promise<void> => {
    const [bodies, through] = [batch, reached];
    [batch, erased] = [[], erased + bodies.length];
    await journal.write(async (draft) => {
      if (bodies.length > 0) await eraseAll(draft, name, bodies);
      if (through > swept) draft.put('upkeep', 'erased', through);
    });
  };
  for (const range of ranges) {
    for await (const { body, detail } of readReceipts(home, name, range)) {
      if ('olderThan' in erasure) {
        if (Date.parse(body.time) > now - erasure.olderThan) break;
        reached = body.index + 1;
      }
      if (detail && isErasable(body)) batch.push(body);
      if (batch.length === mostPerCommit) await commit();
    }
  }
  await commit();
  return erased;
}
