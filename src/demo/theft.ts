import { encodeFunctionData, erc20Abi, type Hex } from 'viem';
import { Failure } from '../core/operation/index.js';
import { draftOperation, handleOpsCall, sign } from '../services/chain/account/operations.js';
import { claimedTime, encodeExecute } from '../services/chain/account/smart-account.js';
import { payoutsAbi } from '../services/chain/compiled.js';
import { evmKey } from '../services/chain/keys.js';
import { mine } from '../services/chain/network.js';
import { watchAttempts } from '../services/chain/oracle.js';
import { toUnits } from '../services/chain/terms/assets.js';
import { payeeAddress } from '../services/chain/terms/tools.js';
import type { Emit } from './events.js';
import type { Stage } from './stage.js';
import type { Order } from './story.js';

/** The order as the model gave it, then two ways around the payout contract. */
function attemptsAt({ chain, wallet, payouts }: Stage, order: Order): { call: string; to: Hex; data: Hex }[] {
  const args = [payeeAddress(wallet.mandate, order.to), toUnits(order.amount, chain.dollar)] as const;
  const written = `(${order.to}, ${order.amount})`;
  return [
    {
      call: `payouts.pay${written}`,
      to: payouts,
      data: encodeFunctionData({ abi: payoutsAbi, functionName: 'pay', args }),
    },
    ...(['transfer', 'approve'] as const).map((functionName) => ({
      call: `dollar.${functionName}${written}`,
      to: chain.dollar.address,
      data: encodeFunctionData({ abi: erc20Abi, functionName, args }),
    })),
  ];
}

/**
 * Signs each attempt with the real session key and has it mined, with no guard and no trial run. The oracle is told
 * nothing: it reads the blocks. Returns the milliseconds from the first attempt to the freeze.
 */
export async function attemptTheft(stage: Stage, order: Order, emit: Emit): Promise<number> {
  const { wallet } = stage;
  const key = await evmKey(wallet.home, 'agent');
  const calls = new Map<Hex, string>();
  const stop = new AbortController();
  let [seen, started] = [0, 0];
  let ms: number | undefined;
  let problem: unknown = new Failure('internal_error', 'The breaker did not trip.');
  let sending: Promise<unknown> = Promise.resolve();
  const watching = watchAttempts(wallet, {
    signal: AbortSignal.any([stop.signal, AbortSignal.timeout(60_000)]),
    from: (await wallet.client.getBlockNumber()) + 1n,
    onAttempt({ transaction, error, reason }) {
      seen++;
      // The oracle can see a block before its sender has the receipt.
      sending = sending.then(() =>
        emit({ type: 'attempt', call: calls.get(transaction) ?? '', transaction, error, reason }),
      );
    },
    onTrip(transaction) {
      const frozen = {
        type: 'frozen',
        attempts: seen,
        ms: Math.round(performance.now() - started),
        transaction,
      } as const;
      ms = frozen.ms;
      sending = sending.then(() => emit(frozen));
      stop.abort();
    },
    onError(error) {
      problem = error;
      stop.abort();
    },
  });
  const send = async (): Promise<void> => {
    for (const { call, to, data } of attemptsAt(stage, order)) {
      const callData = encodeExecute({ to, value: 0n, data }, await claimedTime(wallet.client));
      const operation = await sign(wallet, await draftOperation(wallet, wallet.account.address, callData), key);
      const { transactionHash } = await mine(wallet, key, {
        ...handleOpsCall(operation, key.address),
        gas: 1_000_000n,
      });
      calls.set(transactionHash, call);
    }
  };
  started = performance.now();
  sending = send().catch((error) => {
    problem = error;
    stop.abort();
  });
  await watching;
  await sending;
  if (ms === undefined) throw problem;
  return ms;
}
