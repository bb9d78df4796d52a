import { getAbiItem, type Hex, isAddressEqual, parseEventLogs } from 'viem';
import { type AccountOperation, entryPoint, hashOf, nonceOf } from '../account/operations.js';
import { type At, isConfirmed, isConfirmedFact, logsIn, receiptOf } from '../blocks.js';
import type { Wallet } from '../wallet.js';
import { type Attempt, lastFree } from './ledger.js';

/** What became of an attempt's nonce. Each of the first three rests on a confirmed transaction that used it. */
export type Fate =
  | { readonly is: 'ran'; readonly operation: AccountOperation; readonly transaction: Hex; readonly block: bigint }
  | { readonly is: 'reverted'; readonly transaction: Hex }
  /** Another operation took the nonce. */
  | { readonly is: 'lost' }
  /** The nonce is free, and the operation's time has passed: in a confirmed block, or so far only by the clock. */
  | { readonly is: 'expired' | 'late' }
  /** The nonce is free, and the operation can still run. */
  | { readonly is: 'waiting' }
  /** The nonce is taken, and it is not yet known for sure by what. */
  | { readonly is: 'unclear' };

/** How far before the block that showed a nonce as free it may have been taken, on another fork. */
const deepestFork = 256n;

const event = getAbiItem({ abi: entryPoint.abi, name: 'UserOperationEvent' });

/** Undefined unless this transaction used the nonce. */
async function fateIn(wallet: Wallet, attempt: Attempt, transaction: Hex): Promise<Fate | undefined> {
  const { sender, nonce } = attempt.operation;
  const receipt = await receiptOf(wallet, transaction);
  const logs = receipt?.logs.filter(({ address }) => isAddressEqual(address, entryPoint.address)) ?? [];
  const [used] = parseEventLogs({ abi: [event], logs, args: { sender, nonce } }).filter(
    ({ args }) => args.nonce === nonce,
  );
  if (!receipt || !used) return undefined;
  if (!(await isConfirmed(wallet, receipt))) return { is: 'unclear' };
  const ours = [attempt.operation, ...(attempt.rivals ?? [])];
  const operation = ours.find((signed) => hashOf(wallet, signed) === used.args.userOpHash);
  if (!operation) return { is: 'lost' };
  // A call that fails is still mined, in a transaction that succeeds.
  if (!used.args.success) return { is: 'reverted', transaction };
  return { is: 'ran', operation, transaction, block: receipt.blockNumber };
}

async function findTaker(wallet: Wallet, attempt: Attempt, head: bigint): Promise<Hex | undefined> {
  const { sender, nonce } = attempt.operation;
  const filter = { address: entryPoint.address, event, args: { sender }, strict: true } as const;
  const free = await lastFree(wallet, attempt);
  const spans = [
    [free, head],
    [attempt.first - deepestFork, free < head ? free : head],
  ] as const;
  for (const span of spans) {
    for await (const { args, transactionHash } of logsIn(span, (range) =>
      wallet.client.getLogs({ ...filter, ...range }),
    )) {
      if (args.nonce === nonce) return transactionHash;
      if (args.nonce > nonce && args.nonce >> 64n === nonce >> 64n) break;
    }
  }
  return undefined;
}

/** `likely` is a transaction that is said to hold the operation, which saves a search. */
export async function fateOf(wallet: Wallet, attempt: Attempt, likely?: Hex): Promise<Fate> {
  const { operation, validUntil } = attempt;
  const known = likely && (await fateIn(wallet, attempt, likely));
  if (known) return known;
  const isFree = async (at: At) => (await nonceOf(wallet, operation.sender, at)) <= operation.nonce;
  const head = await wallet.client.getBlock();
  if (!(await isFree({ blockNumber: head.number }))) {
    const taker = await findTaker(wallet, attempt, head.number);
    return (taker && (await fateIn(wallet, attempt, taker))) || { is: 'unclear' };
  }
  // An idle chain's last block is old.
  if (Math.max(Number(head.timestamp), Date.now() / 1000) <= validUntil) return { is: 'waiting' };
  const expired = await isConfirmedFact(
    wallet,
    async ({ time, hash }) => time > validUntil && isFree({ blockHash: hash }),
  );
  return { is: expired ? 'expired' : 'late' };
}
