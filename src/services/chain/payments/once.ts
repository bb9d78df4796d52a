import { ethAddress, type Hex, keccak256, type LocalAccount, stringToHex } from 'viem';
import type { CallOptions, Session } from '../../../core/call/api.js';
import { sha256Hex } from '../../../core/keys/bytes.js';
import { Failure, InputError, messageOf, Refusal } from '../../../core/operation/errors.js';
import { exactEncoding, type JsonObject } from '../../../core/operation/json.js';
import { quoted } from '../../../core/operation/text.js';
import { deny } from '../../../core/operation/verdict.js';
import { statusOf } from '../../status/status.js';
import { type AccountOperation, draftOperation, estimate, mostFee, sign, submit } from '../account/operations.js';
import { stateNamed, stateRefusal } from '../account/refusals.js';
import { claimedTime, timeSlack } from '../account/smart-account.js';
import { keyFor } from '../keys.js';
import { balanceOf, explain, explained, needsGas } from '../network.js';
import { requireBalance } from '../principal.js';
import { gasMoney } from '../status.js';
import { describeAmount, nativeCoin, toUnits } from '../terms/assets.js';
import type { PricedCall } from '../terms/tools.js';
import type { Wallet } from '../wallet.js';
import { type Attempt, fateOf, findAttempt, recordAttempt } from './ledger.js';

export interface Job {
  /** The caller's name for this payment, such as an invoice number. Each is paid at most once. */
  readonly id: string;
  readonly tool: string;
  readonly args: JsonObject;
  /** Anything else that makes this a different payment. */
  readonly subject?: string;
  /** Builds the operation from the arguments that the guard released. */
  plan(args: JsonObject, time: number, ref: Hex): { readonly callData: Hex; readonly spent: PricedCall['spent'] };
}

export interface Done {
  readonly operation: AccountOperation;
  readonly transaction: Hex;
  readonly receipt: number;
  /** It had been done before, and nothing moved this time. */
  readonly repeated: boolean;
}

const sessionKey = ({ home, chain }: Wallet): Promise<LocalAccount> => keyFor(home, 'agent', [chain.agent]);

/** Finds every reason that the chain would refuse, and only then signs. */
async function prepare(
  wallet: Wallet,
  job: Job,
  args: JsonObject,
  ref: Hex,
): Promise<Omit<Attempt, 'request' | 'receipt'>> {
  const { client, account, chain } = wallet;
  const key = await sessionKey(wallet);
  const [first, time] = await Promise.all([client.getBlockNumber(), claimedTime(client)]);
  const state = stateNamed(await client.readContract({ ...account, functionName: 'state', blockTag: 'pending' }));
  if (state !== 'live') throw new Failure(stateRefusal(state).code, stateRefusal(state).reason);
  if ((await client.readContract({ ...account, functionName: 'agent' })) !== key.address) {
    throw new Failure('chain_refused', 'The account has another session key. Run `mandate chain deploy`.');
  }
  const { callData, spent } = job.plan(args, time, ref);
  if (spent) await requireBalance(wallet, wallet.treasury, spent.asset, spent.amount);
  const draft = await draftOperation(wallet, account.address, callData);
  const needs = spent?.asset.address === ethAddress && !chain.safe ? spent.amount : 0n;
  const requireGas = async (fee: bigint): Promise<void> => {
    if ((await gasMoney(wallet)) >= needs + fee) return;
    const advice = `Run \`mandate chain fund ${wallet.mandate.name} AMOUNT native\`.`;
    throw new Failure('chain_refused', `The account has too little of the native coin for gas. ${advice}`);
  };
  await requireGas(1n);
  const operation = await explained(estimate(wallet, draft, key), spent?.asset);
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

async function deliver(wallet: Wallet, attempt: Attempt): Promise<Done> {
  const { operation, receipt } = attempt;
  const advice = 'Repeat it with the same id: it will not be paid twice.';
  let problem: unknown = 'It is not mined yet.';
  try {
    await submit(wallet, operation, await sessionKey(wallet));
  } catch (error) {
    problem = explain(error);
  }
  // Only the chain knows: a request that failed may have arrived, and anyone may have submitted the operation.
  const fate = await fateOf(wallet, attempt).catch(() => 'pending' as const);
  if (typeof fate === 'string') {
    throw new Failure('chain_unavailable', `The payment is not confirmed. ${messageOf(problem)} ${advice}`);
  }
  if (!fate.success) throw new Failure('chain_refused', `The call reverted in ${fate.transaction}. Nothing was paid.`);
  return { operation, transaction: fate.transaction, receipt, repeated: false };
}

async function finish(wallet: Wallet, earlier: Attempt): Promise<Done | undefined> {
  const fate = await explained(fateOf(wallet, earlier));
  if (fate === 'lost') return undefined;
  if (fate !== 'pending') {
    const { operation, receipt } = earlier;
    return fate.success ? { operation, transaction: fate.transaction, receipt, repeated: true } : undefined;
  }
  const { state } = await statusOf(wallet.home, wallet.mandate.name);
  if (state !== 'live') throw new Refusal(deny(state, `The mandate is ${state}, so the payment is not sent again.`));
  return deliver(wallet, earlier);
}

/** Takes an operation through the guard to the chain, at most once for each id. */
export async function runOnce(wallet: Wallet, session: Session, job: Job, options?: CallOptions): Promise<Done> {
  const { tool, args } = job;
  const id = job.id.trim();
  if (!id) throw new InputError('A payment needs an id, such as its invoice number, so that a retry is safe.');
  const ref = keccak256(stringToHex(id));
  const request = sha256Hex(exactEncoding([tool, args, job.subject]));
  const earlier = await findAttempt(wallet, ref);
  if (earlier && earlier.request !== request) throw new InputError(`The id ${quoted(id)} names another payment.`);
  const finished = earlier && (await finish(wallet, earlier));
  if (finished) return finished;

  const { operation, verdict } = await session.begin({ tool, args }, options);
  const { receipt } = verdict;
  let attempt: Attempt;
  try {
    attempt = { ...(await explained(prepare(wallet, job, operation.args, ref))), request, receipt };
    if (!(await recordAttempt(wallet, ref, attempt, earlier))) {
      throw new Failure('duplicate_call', `Another process is paying ${quoted(id)}. Repeat it to learn the outcome.`);
    }
  } catch (error) {
    await session.settle(receipt, { status: 'not_dispatched', result: messageOf(error) });
    throw error;
  }
  const done = await deliver(wallet, attempt).catch(async (error) => {
    const reverted = error instanceof Failure && error.code === 'chain_refused';
    await session.settle(receipt, { status: reverted ? 'failed' : 'unknown', result: messageOf(error) });
    throw error;
  });
  await session.settle(receipt, { status: 'done', result: { transaction: done.transaction } });
  return done;
}
