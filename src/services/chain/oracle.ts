import { setTimeout as sleep } from 'node:timers/promises';
import { type Hex, isAddressEqual, type TransactionReceipt } from 'viem';
import type { PackedUserOperation } from 'viem/account-abstraction';
import { countAttempt, standingOf } from '../../core/index.js';
import { deny } from '../../core/operation/index.js';
import { table } from '../../core/pure.js';
import { guardState } from '../guard.js';
import { isStopped, sightings } from '../guardians/account.js';
import { operationsIn, refusalOf } from './account/attempts.js';
import { entryPoint } from './account/operations.js';
import type { ChainRefusal } from './account/refusals.js';
import { receiptOf } from './blocks.js';
import { halt } from './guardians.js';
import { keyFor } from './keys.js';
import { explain, says } from './network.js';
import { noteSighting, sight } from './sighting.js';
import { act, type Wallet } from './wallet.js';

// A refusal reverts, so the account can neither log nor count it. The oracle does both from outside. It can only
// stop the agent sooner: the funds are safe without it.

export interface SeenAttempt extends ChainRefusal {
  readonly transaction: Hex;
  readonly receipt: number;
}

export interface Watch {
  readonly signal: AbortSignal;
  /** The first block to read. */
  readonly from: bigint;
  onAttempt(attempt: SeenAttempt): void;
  onTrip(transaction: Hex): void;
  /** The node failed. The same block is read again. */
  onError(error: unknown): void;
}

/** Where the next start begins. */
const places = table<string>({ name: 'chain-watch', retention: 'until it is replaced' });

/** So many blocks are read again after a restart, since they may have been replaced. */
const overlap = 64n;
const blocksBetweenSaves = 32n;
const mostRemembered = 1024n;

/** Where the oracle left off, so that nothing is missed while it is down; else the next block. */
export async function resumePoint({ home, mandate, account, client }: Wallet): Promise<bigint> {
  const saved = await home.journal(mandate.name).read((view) => view.get(places, account.address));
  const next = (await client.getBlockNumber()) + 1n;
  return saved !== undefined && BigInt(saved) < next ? BigInt(saved) : next;
}

function record(
  { home, mandate }: Wallet,
  { code, reason, error }: ChainRefusal,
  args: { hash: Hex; transaction: Hex; call_data: Hex },
): ReturnType<typeof countAttempt> {
  const verdict = deny(code, reason, { layer: 'chain', rule: error });
  return countAttempt(
    guardState(home, mandate.name),
    args.hash,
    { tool: 'user_operation', args, context: {} },
    verdict,
  );
}

/**
 * Reads each block for refused attempts, and trips the account once the mandate's breaker has. It also keeps the two
 * freezes one: a stop of either the guard or the account is carried to the other.
 */
export async function watchAttempts(
  wallet: Wallet,
  { signal, from, onAttempt, onTrip, onError }: Watch,
): Promise<void> {
  const { client, account, home, chain, mandate } = wallet;
  const journal = home.journal(mandate.name);
  const breaker = await keyFor(home, 'breaker', [chain.breaker]);
  const hashes = new Map<bigint, Hex>();
  let evidence: Hex | undefined;
  let [next, saveAt, sightedAt, sighted] = [from, from, -1n, ''];

  async function judge(operation: PackedUserOperation, transaction: Hex, block: bigint): Promise<void> {
    const hash = await client.readContract({ ...entryPoint, functionName: 'getUserOpHash', args: [operation] });
    const refusal = await refusalOf(wallet, operation, hash, block).catch((error) => {
      if (!says(error, /missing trie node|historical state|state.*(pruned|not available)|archive/i)) throw error;
      return refusalOf(wallet, operation, hash);
    });
    const recorded = refusal && (await record(wallet, refusal, { hash, transaction, call_data: operation.callData }));
    if (!refusal || !recorded) return;
    onAttempt({ ...refusal, transaction, receipt: recorded.receipt });
    if (recorded.stopped) evidence = hash;
  }

  /** Resolves to the block to read next, which is the one before if that has been replaced. */
  async function readBlock(blockNumber: bigint): Promise<bigint> {
    const { hash, parentHash, transactions } = await client.getBlock({ blockNumber, includeTransactions: true });
    if ((hashes.get(blockNumber - 1n) ?? parentHash) !== parentHash) return blockNumber - 1n;
    for (const { to, input, hash: transaction } of transactions) {
      if (!to || !isAddressEqual(to, entryPoint.address)) continue;
      // The account has no use for init code, and the EntryPoint cannot hash some of it.
      const ours = operationsIn(input).filter(
        ({ sender, initCode }) => isAddressEqual(sender, account.address) && initCode === '0x',
      );
      const receipt = ours.length > 0 ? await receiptOf(wallet, transaction) : undefined;
      if (receipt?.blockHash === hash && receipt.status === 'success') continue;
      for (const operation of ours) await judge(operation, transaction, blockNumber);
    }
    hashes.set(blockNumber, hash).delete(blockNumber - mostRemembered);
    return blockNumber + 1n;
  }

  async function stopped(receipt: TransactionReceipt | undefined): Promise<void> {
    await noteSighting(wallet, await sight(wallet, receipt), { transaction: receipt?.transactionHash });
    if (receipt) onTrip(receipt.transactionHash);
  }

  const isLive = async (): Promise<boolean> => !isStopped((await sight(wallet)).state);

  async function trip(hash: Hex): Promise<void> {
    await stopped((await isLive()) ? await act(wallet, breaker, 'trip', [hash], { overtakes: true }) : undefined);
    evidence = undefined;
  }

  async function keepInStep(head: bigint): Promise<void> {
    if (head !== sightedAt) {
      const seen = await sight(wallet);
      const facts = `${seen.epoch} ${seen.liveUntil}`;
      if (facts !== sighted) await noteSighting(wallet, seen);
      [sightedAt, sighted] = [head, facts];
    }
    const isAlone = await journal.read(async (view) => {
      const { status, stoppedBy } = standingOf(view, mandate.name);
      return status !== 'active' && (await view.get(sightings, mandate.name))?.stoppedWith !== stoppedBy;
    });
    // Release 1 would retire a session key that nothing shows to be stolen.
    if (isAlone && chain.contracts !== 1) await stopped((await isLive()) ? await halt(wallet) : undefined);
  }

  async function savePlace(): Promise<void> {
    if (next < saveAt) return;
    const place = String(next - overlap > from ? next - overlap : from);
    await journal.write(async (draft) => draft.put(places, account.address, place));
    saveAt = next + blocksBetweenSaves;
  }

  for (; !signal.aborted; await sleep(client.pollingInterval)) {
    try {
      if (evidence) await trip(evidence);
      const head = await client.getBlockNumber();
      for (await savePlace(); next <= head && !signal.aborted; await savePlace()) {
        next = await readBlock(next);
        if (evidence) await trip(evidence);
      }
      await keepInStep(head);
    } catch (error) {
      onError(explain(error));
    }
  }
}
