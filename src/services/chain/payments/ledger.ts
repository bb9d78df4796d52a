import { deserialize, serialize } from 'node:v8';
import type { Hex } from 'viem';
import { findOpenCall } from '../../../core/index.js';
import { Failure } from '../../../core/operation/index.js';
import { type Outcome, table } from '../../../core/pure.js';
import { openLocalGuard } from '../../guard.js';
import type { AccountOperation } from '../account/operations.js';
import type { Wallet } from '../wallet.js';

/** A signed operation, written down before anyone else sees it, so that a retry can learn what became of it. */
export interface Attempt {
  /** The hash of what was asked for. An id names one payment. */
  readonly request: string;
  readonly operation: AccountOperation;
  /** Those signed for this id before, with the same nonce. One at most of them all can run. */
  readonly rivals?: readonly AccountOperation[];
  /** The guard's receipt for it. */
  readonly receipt: number;
  /** A block at which the nonce was free. */
  readonly first: bigint;
  readonly validUntil: number;
  /** Where `operation` ran, once that is confirmed. No node is asked again. */
  readonly ran?: { readonly transaction: Hex; readonly block: bigint };
  /** For a purchase: the seller has the money. */
  readonly collected?: boolean;
  /** Counts the changes to this record. */
  readonly turn?: number;
}

export const keyOf = ({ chain, account }: Wallet, name: Hex | bigint | 'turn'): string =>
  `${chain.id}:${account.address}:${name}`;
export const journalOf = ({ home, mandate }: Wallet) => home.journal(mandate.name);
// Records are JSON, which has no big integers.
const pack = (attempt: Attempt): string => serialize(attempt).toString('base64');
const unpack = (record: string): Attempt => deserialize(Buffer.from(record, 'base64'));

const attempts = table<string>({ name: 'chain-payment', retention: 'for ever' });
export const nonceNotes = table<string>({
  name: 'chain-nonce',
  retention: 'for ever',
  unprotected: 'It only says where a search of the chain begins, and whose turn it is to pay.',
});

export async function findAttempt(wallet: Wallet, ref: Hex): Promise<Attempt | undefined> {
  const record = await journalOf(wallet).read((view) => view.get(attempts, keyOf(wallet, ref)));
  return record === undefined ? undefined : unpack(record);
}

/** The id's records at the other accounts that the mandate has had on this chain. */
export function attemptsElsewhere(wallet: Wallet, ref: Hex): Promise<Attempt[]> {
  const { chain, account } = wallet;
  return journalOf(wallet).read(async (view) => {
    const found: Attempt[] = [];
    // One row of each account names it, and the search then skips the rest: `;` sorts just after `:`.
    for (let after = `${chain.id}:`; ; ) {
      const [row] = await view.list(attempts, { after, before: `${chain.id};`, limit: 1 });
      if (!row) return found;
      const [, address] = row.key.split(':');
      const record = address !== account.address && (await view.get(attempts, `${chain.id}:${address}:${ref}`));
      if (record) found.push(unpack(record));
      after = `${chain.id}:${address};`;
    }
  });
}

/** Fails when another process has changed the record since `replaces` was read, unless it learned the same outcome. */
export function recordAttempt(wallet: Wallet, ref: Hex, attempt: Attempt, replaces?: Attempt): Promise<Attempt> {
  return journalOf(wallet).write(async (draft) => {
    const record = await draft.get(attempts, keyOf(wallet, ref));
    const stored = record === undefined ? undefined : unpack(record);
    if (stored?.receipt !== replaces?.receipt || stored?.turn !== replaces?.turn) {
      if (stored?.ran && stored.ran.transaction === attempt.ran?.transaction) return stored;
      throw new Failure('duplicate_call', 'Another process is paying this id. Repeat it to learn the outcome.');
    }
    const next = { ...attempt, turn: (stored?.turn ?? 0) + 1 };
    draft.put(attempts, keyOf(wallet, ref), pack(next));
    return next;
  });
}

export function noteFreeNonce(wallet: Wallet, nonce: bigint, block: bigint): Promise<void> {
  return journalOf(wallet).write(async (draft) => draft.put(nonceNotes, keyOf(wallet, nonce), String(block)));
}

/** The block at which any payment last found a nonce free. What took it is mostly just after. */
export async function lastFree(wallet: Wallet, { operation, first }: Attempt): Promise<bigint> {
  return BigInt(
    (await journalOf(wallet).read((view) => view.get(nonceNotes, keyOf(wallet, operation.nonce)))) ?? first,
  );
}

/** Gives a call its outcome, if it has none. It stays open until the chain has answered, often to a later process. */
export async function conclude(wallet: Wallet, receipt: number, outcome: Outcome): Promise<void> {
  const awaited = async () => {
    const call = await journalOf(wallet).read((view) => findOpenCall(view, receipt));
    return call?.unanswered ? undefined : call;
  };
  const call = await awaited();
  if (!call) return;
  const guard = await openLocalGuard({ mandate: call.name, home: wallet.home });
  try {
    await guard.session({ id: call.door, caller: call.caller }).settle(receipt, outcome);
  } catch (error) {
    if (await awaited()) throw error;
  } finally {
    await guard.close();
  }
}
