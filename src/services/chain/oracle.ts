import { setTimeout as sleep } from 'node:timers/promises';
import { decodeFunctionData, encodeFunctionData, type Hex, isAddressEqual, recoverAddress } from 'viem';
import type { PackedUserOperation } from 'viem/account-abstraction';
import { countAttempt } from '../../core/call/beside.js';
import { deny } from '../../core/operation/verdict.js';
import { guardState } from '../guard.js';
import { entryPoint, nonceOf } from './account/operations.js';
import { type ChainRefusal, decodeRefusal, revertData, stateNamed } from './account/refusals.js';
import { keyFor } from './keys.js';
import { explain } from './network.js';
import { assetsOf } from './terms/assets.js';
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

function operationsIn(data: Hex): readonly PackedUserOperation[] {
  try {
    const call = decodeFunctionData({ abi: entryPoint.abi, data });
    return call.functionName === 'handleOps' ? call.args[0] : [];
  } catch {
    return [];
  }
}

/** Why the account refuses an operation, if the session key signed it. Nobody else may trip the breaker. */
async function refusalOf(wallet: Wallet, operation: PackedUserOperation, hash: Hex): Promise<ChainRefusal | undefined> {
  const { client, account, mandate } = wallet;
  const signer = await recoverAddress({ hash, signature: operation.signature }).catch(() => undefined);
  if (signer !== (await client.readContract({ ...account, functionName: 'agent' }))) return undefined;
  // Anyone can replay an old payment, which today's terms might refuse.
  if (operation.nonce < (await nonceOf(wallet, account.address, undefined, operation.nonce >> 64n))) return undefined;
  try {
    const data = encodeFunctionData({ ...account, functionName: 'validateUserOp', args: [operation, hash, 0n] });
    await client.call({ account: entryPoint.address, to: account.address, data, batch: false });
    return undefined;
  } catch (error) {
    const data = revertData(error);
    if (!data && /revert/i.test(String(error))) return undefined;
    if (!data) throw error;
    const [asset, another] = assetsOf(mandate);
    return decodeRefusal(data, another ? undefined : asset);
  }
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

/** Reads each new block for refused attempts, and trips the account once the mandate's breaker has. */
export async function watchAttempts(
  wallet: Wallet,
  { signal, from, onAttempt, onTrip, onError }: Watch,
): Promise<void> {
  const { client, account, home, chain } = wallet;
  const breaker = await keyFor(home, 'breaker', [chain.breaker]);
  let evidence: Hex | undefined;

  async function readBlock(blockNumber: bigint): Promise<void> {
    const { transactions } = await client.getBlock({ blockNumber, includeTransactions: true });
    for (const { to, input, hash: transaction } of transactions) {
      if (!to || !isAddressEqual(to, entryPoint.address)) continue;
      for (const operation of operationsIn(input).filter(({ sender }) => isAddressEqual(sender, account.address))) {
        // The account has no use for init code, and the EntryPoint cannot hash some of it.
        if (operation.initCode !== '0x') continue;
        const hash = await client.readContract({ ...entryPoint, functionName: 'getUserOpHash', args: [operation] });
        const refusal = await refusalOf(wallet, operation, hash);
        const recorded =
          refusal && (await record(wallet, refusal, { hash, transaction, call_data: operation.callData }));
        if (!refusal || !recorded) continue;
        onAttempt({ ...refusal, transaction, receipt: recorded.receipt });
        if (recorded.stopped) evidence = hash;
      }
    }
  }

  async function trip(hash: Hex): Promise<void> {
    const state = stateNamed(await client.readContract({ ...account, functionName: 'state' }));
    if (state !== 'frozen' && state !== 'revoked') onTrip((await act(wallet, breaker, 'trip', [hash])).transactionHash);
    evidence = undefined;
  }

  for (let next = from; !signal.aborted; await sleep(client.pollingInterval)) {
    try {
      if (evidence) await trip(evidence);
      for (const last = await client.getBlockNumber(); next <= last && !signal.aborted; next++) {
        await readBlock(next);
        if (evidence) await trip(evidence);
      }
    } catch (error) {
      onError(explain(error));
    }
  }
}
