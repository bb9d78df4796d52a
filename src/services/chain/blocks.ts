// Reading a chain through providers that lag, disagree and limit. What they leave out proves nothing.
import { type Hex, type TransactionReceipt, TransactionReceiptNotFoundError, toHex } from 'viem';
import type { Network } from './network.js';

export async function receiptOf({ client }: Network, hash: Hex): Promise<TransactionReceipt | undefined> {
  try {
    return await client.getTransactionReceipt({ hash });
  } catch (error) {
    if (error instanceof TransactionReceiptNotFoundError) return undefined;
    throw error;
  }
}

export interface Block {
  readonly number: bigint;
  readonly hash: Hex;
  readonly time: number;
}

/** The latest block that is deep enough to have its confirmations. */
export async function confirmedBlock({ client, confirmations }: Network): Promise<Block> {
  const head = await client.getBlock();
  const number = head.number >= confirmations ? head.number - BigInt(confirmations - 1) : 0n;
  const { timestamp, hash } = number === head.number ? head : await client.getBlock({ blockNumber: number });
  return { number, hash, time: Number(timestamp) };
}

/** It follows the blocks' parents, since each answer may come from a node on another fork. */
export async function isConfirmed(
  { client, confirmations }: Network,
  { blockNumber, blockHash }: Pick<TransactionReceipt, 'blockNumber' | 'blockHash'>,
): Promise<boolean> {
  const last = blockNumber + BigInt(confirmations - 1);
  if ((await client.getBlockNumber()) < last) return false;
  let expected = blockHash;
  for (let number = blockNumber; number <= last; number++) {
    const block = await client.request({ method: 'eth_getBlockByNumber', params: [toHex(number), false] });
    if (!block?.hash || (number === blockNumber ? block.hash : block.parentHash) !== expected) return false;
    expected = block.hash;
  }
  return true;
}

/**
 * Whether a fact is so in a confirmed block. `isSo` must ask by the block's hash: asked by its number, a node that is
 * behind may answer from a block of that height that was replaced.
 */
export async function isConfirmedFact(network: Network, isSo: (block: Block) => Promise<boolean>): Promise<boolean> {
  const block = await confirmedBlock(network);
  return (await isSo(block)) && isConfirmed(network, { blockNumber: block.number, blockHash: block.hash });
}

/** One block to read the state of. Default: the latest. */
export type At = { readonly blockNumber?: bigint } | { readonly blockHash: Hex };

/** Yields the logs of a span of blocks. Providers word their limits on a range freely, so any refusal narrows it. */
export async function* logsIn<Log>(
  [first, last]: readonly [bigint, bigint],
  read: (range: { fromBlock: bigint; toBlock: bigint }) => Promise<Log[]>,
): AsyncGenerator<Log> {
  for (let fromBlock = first < 0n ? 0n : first, most = 2000n; fromBlock <= last; ) {
    const size = last - fromBlock < most ? last - fromBlock + 1n : most;
    try {
      yield* await read({ fromBlock, toBlock: fromBlock + size - 1n });
      fromBlock += size;
    } catch (error) {
      if (size === 1n) throw error;
      most = size / 2n;
    }
  }
}
