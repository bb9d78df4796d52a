import { ethAddress, type Hex, type PrivateKeyAccount } from 'viem';
import { Failure } from '../../../core/operation/index.js';
import { isStopped } from '../../guardians/account.js';
import { type AccountOperation, draftOperation, estimate, mostFee, nonceOf, sign } from '../account/operations.js';
import { stateNamed, stateRefusal } from '../account/refusals.js';
import { claimedTime, timeSlack } from '../account/smart-account.js';
import { needsGas, outbid } from '../fees.js';
import { keyFor } from '../keys.js';
import { balanceOf, explained } from '../network.js';
import { requireBalance } from '../principal.js';
import { noteSighting, sight } from '../sighting.js';
import { gasMoney } from '../status.js';
import { describeAmount, nativeCoin, toUnits } from '../terms/assets.js';
import type { PricedCall } from '../terms/tools.js';
import type { Wallet } from '../wallet.js';
import { type Attempt, noteFreeNonce } from './ledger.js';

export interface Plan {
  readonly callData: Hex;
  readonly spent: PricedCall['spent'];
}

/** The operation takes `nonce` if that is given, and else the first free one from `least` on. */
export interface Slot {
  readonly nonce?: bigint;
  readonly least?: bigint;
  /** An operation that a bundler may still hold, and must drop for this one. */
  readonly outbids?: AccountOperation;
}

export const sessionKey = ({ home, chain }: Wallet): Promise<PrivateKeyAccount> => keyFor(home, 'agent', [chain.agent]);

/** Finds every reason that the chain would refuse, and only then signs. */
export async function prepare(
  wallet: Wallet,
  plan: (time: number) => Plan,
  { nonce, least = 0n, outbids }: Slot,
): Promise<Pick<Attempt, 'operation' | 'first' | 'validUntil'>> {
  const { client, account, chain } = wallet;
  const key = await sessionKey(wallet);
  const [first, time] = await Promise.all([client.getBlockNumber(), claimedTime(client)]);
  const state = stateNamed(await client.readContract({ ...account, functionName: 'state', blockTag: 'pending' }));
  if (isStopped(state)) await noteSighting(wallet, await sight(wallet));
  if (state !== 'live') throw new Failure(stateRefusal(state).code, stateRefusal(state).reason);
  if ((await client.readContract({ ...account, functionName: 'agent' })) !== key.address) {
    throw new Failure('chain_refused', 'The account has another session key. Run `mandate chain deploy`.');
  }
  const { callData, spent } = plan(time);
  if (spent) await requireBalance(wallet, wallet.treasury, spent.asset, spent.amount);
  const free = await nonceOf(wallet, account.address, { blockNumber: first });
  await noteFreeNonce(wallet, free, first);
  const draft = { ...(await draftOperation(wallet, account.address, callData)), nonce: free };
  const needs = spent?.asset.address === ethAddress && !chain.safe ? spent.amount : 0n;
  const requireGas = async (fee: bigint): Promise<void> => {
    if ((await gasMoney(wallet)) >= needs + fee) return;
    const advice = `Run \`mandate chain fund ${wallet.mandate.name} AMOUNT native\`.`;
    throw new Failure('chain_refused', `The account has too little of the native coin for gas. ${advice}`);
  };
  await requireGas(1n);
  const estimated = await explained(estimate(wallet, draft, key), spent?.asset);
  const operation = { ...estimated, ...outbid(estimated, outbids), nonce: nonce ?? (free > least ? free : least) };
  const fee = mostFee(operation);
  if (fee > toUnits(chain.fees.cap, nativeCoin)) {
    const cost = describeAmount(fee, nativeCoin);
    throw new Failure(
      'over_cap',
      `Gas could cost ${cost}, and chain.fees.cap is ${chain.fees.cap}. Wait, or raise it.`,
    );
  }
  await requireGas(fee);
  if (!wallet.bundler && (await balanceOf(wallet, nativeCoin, key.address)) < 2n * fee) throw needsGas(key.address);
  return { operation: await sign(wallet, operation, key), first, validUntil: time + timeSlack };
}

/** The same operation at fees that outbid it, or undefined if the mandate does not allow so much. */
export async function reprice(wallet: Wallet, stuck: AccountOperation): Promise<AccountOperation | undefined> {
  const raised = { ...stuck, ...outbid(await wallet.client.estimateFeesPerGas(), stuck) };
  if (mostFee(raised) > toUnits(wallet.chain.fees.cap, nativeCoin)) return undefined;
  return sign(wallet, raised, await sessionKey(wallet));
}
