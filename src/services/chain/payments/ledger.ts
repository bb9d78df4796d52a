import { deserialize, serialize } from 'node:v8';
import type { Hex } from 'viem';
import { table } from '../../../core/journal/table.js';
import { type AccountOperation, findInclusion, hashOf, type Inclusion, nonceOf } from '../account/operations.js';
import type { Wallet } from '../wallet.js';

/** A signed operation, written down before anyone else sees it, so that a retry can learn what became of it. */
export interface Attempt {
  /** The hash of what was asked for. An id names one payment. */
  readonly request: string;
  readonly operation: AccountOperation;
  /** The guard's receipt for it. */
  readonly receipt: number;
  /** A block from before it was signed. */
  readonly first: bigint;
  readonly validUntil: number;
}

const keyOf = ({ chain, account }: Wallet, ref: Hex): string => `${chain.id}:${account.address}:${ref}`;
// Records are JSON, which has no big integers.
const pack = (attempt: Attempt): string => serialize(attempt).toString('base64');
const unpack = (record: string): Attempt => deserialize(Buffer.from(record, 'base64'));

const attempts = table<string>({ name: 'chain-payment', retention: 'for ever' });

export async function findAttempt(wallet: Wallet, ref: Hex): Promise<Attempt | undefined> {
  const journal = wallet.home.journal(wallet.mandate.name);
  const record = await journal.read((view) => view.get(attempts, keyOf(wallet, ref)));
  return record === undefined ? undefined : unpack(record);
}

/** False when another process has made an attempt since `replaces` was read. */
export async function recordAttempt(wallet: Wallet, ref: Hex, attempt: Attempt, replaces?: Attempt): Promise<boolean> {
  const journal = wallet.home.journal(wallet.mandate.name);
  return journal.write(async (draft) => {
    const record = await draft.get(attempts, keyOf(wallet, ref));
    if ((record && unpack(record).receipt) !== replaces?.receipt) return false;
    draft.put(attempts, keyOf(wallet, ref), pack(attempt));
    return true;
  });
}

/** `lost` is proof that it never ran and never can: its time has passed, or another operation took its nonce. */
export async function fateOf(wallet: Wallet, attempt: Attempt): Promise<Inclusion | 'pending' | 'lost'> {
  const { operation, first, validUntil } = attempt;
  // One block for every question, or the operation could be mined between two of them.
  const { number: last, timestamp } = await wallet.client.getBlock();
  if ((await nonceOf(wallet, operation.sender, last)) <= operation.nonce)
    return timestamp > validUntil ? 'lost' : 'pending';
  return (await findInclusion(wallet, { hash: hashOf(wallet, operation), first, last, validUntil })) ?? 'lost';
}
