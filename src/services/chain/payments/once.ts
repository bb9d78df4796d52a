// An id moves to another nonce only on evidence of what took its nonce. So whatever a node leaves out, it is paid once.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Hex } from 'viem';
import { exactEncoding, Failure, InputError, messageOf, quoted, Refusal } from '../../../core/operation/index.js';
import { type CallOptions, type Session, sha256Hex } from '../../../core/pure.js';
import { submit } from '../account/operations.js';
import { explain, explained } from '../network.js';
import type { Wallet } from '../wallet.js';
import { type Fate, fateOf } from './fate.js';
import { type Done, type Job, refOf, sameId } from './job.js';
import { type Attempt, attemptsElsewhere, conclude, findAttempt, recordAttempt } from './ledger.js';
import { prepare, reprice, type Slot, sessionKey } from './prepare.js';
import { takeTurn } from './turn.js';

const mostFailures = 5;
const mostNonces = 4;

type Call = Pick<Attempt, 'receipt' | 'request'> & Pick<Job, 'args'>;

/** One run of a job. `attempt` is the id's record as this run last read or wrote it. */
interface Run {
  readonly wallet: Wallet;
  readonly session: Session;
  readonly job: Job;
  readonly ref: Hex;
  attempt: Attempt;
  sent: boolean;
}

async function update(run: Run, change: Partial<Attempt>): Promise<void> {
  run.attempt = await recordAttempt(run.wallet, run.ref, { ...run.attempt, ...change }, run.attempt);
}

/** A stopped mandate sends nothing again, and its refusal has a receipt like any other. */
async function requireLive({ session, job: { tool, args } }: Pick<Run, 'session' | 'job'>): Promise<void> {
  const { code } = await session.check({ tool, args });
  if (!/^(frozen|revoked|suspended|expired|store_.*)$/.test(code)) return;
  const { verdict } = await session.begin({ tool, args });
  await session.settle(verdict.receipt, { status: 'not_dispatched' });
}

async function offer(run: Run, again: boolean): Promise<Hex> {
  const { wallet, attempt } = run;
  if (again) await requireLive(run);
  const raised = again && wallet.bundler && (await reprice(wallet, attempt.operation));
  if (raised) await update(run, { operation: raised, rivals: [...(attempt.rivals ?? []), attempt.operation] });
  run.sent = true;
  return submit(wallet, run.attempt.operation, await sessionKey(wallet));
}

/** Offers the operation until its nonce has a fate. Only the chain knows: a request that failed may have arrived. */
async function follow(run: Run, fresh: boolean): Promise<Fate> {
  const { wallet } = run;
  const deadline = performance.now() + wallet.timeout;
  let [failures, problem] = [0, 'The node does not show what became of it yet.'];
  const tried = <Result>(step: Promise<Result>): Promise<Result | undefined> =>
    step.catch((error) => {
      if (error instanceof Refusal || error?.code === 'duplicate_call') throw error;
      [failures, problem] = [failures + 1, messageOf(explain(error))];
      return undefined;
    });
  for (let likely = fresh ? await tried(offer(run, false)) : undefined; ; await sleep(wallet.client.pollingInterval)) {
    const fate = await tried(fateOf(wallet, run.attempt, likely));
    if (fate && fate.is !== 'waiting' && fate.is !== 'unclear') return fate;
    if (failures >= mostFailures || performance.now() > deadline) {
      throw new Failure('chain_unavailable', `The payment is not confirmed. ${problem} ${sameId}`);
    }
    if (fate?.is === 'waiting') likely = (await tried(offer(run, true))) ?? likely;
  }
}

async function finish(run: Run, { transaction, block, operation }: Extract<Fate, { is: 'ran' }>): Promise<Done> {
  if (!run.attempt.ran) await update(run, { operation, rivals: undefined, ran: { transaction, block } });
  const { wallet, job, attempt, sent } = run;
  if (!job.reservation) await conclude(wallet, attempt.receipt, { status: 'done', result: { transaction } });
  return { attempt, transaction, receipt: attempt.receipt, repeated: !sent };
}

/** Ends a call that is proved to have paid nothing. */
async function abandon(run: Run, fate: Fate): Promise<void> {
  // The record changes first, so that no other process signs again under a call whose money has gone back.
  await update(run, {});
  // The account counts a call that reverted, so the guard does too.
  await conclude(run.wallet, run.attempt.receipt, { status: fate.is === 'reverted' ? 'failed' : 'not_dispatched' });
}

/** Finishes what an earlier run began, or says which nonce a new attempt may take. */
async function resume(run: Run): Promise<Done | Slot> {
  const { ran, operation: signed } = run.attempt;
  const fate: Fate = ran ? { is: 'ran', operation: signed, ...ran } : await follow(run, false);
  const { operation } = run.attempt;
  if (fate.is === 'ran') {
    const done = await finish(run, fate);
    const reservation = (await run.job.reservation?.(run.attempt)) ?? 'good';
    if (reservation === 'good') return done;
    if (reservation === 'expired') await abandon(run, fate);
    // The token keeps a second reservation from paying twice, so any nonce will do.
    return {};
  }
  if (fate.is !== 'late') await abandon(run, fate);
  const isFree = fate.is === 'late' || fate.is === 'expired';
  return isFree
    ? { nonce: operation.nonce, outbids: run.wallet.bundler && operation }
    : { least: operation.nonce + 1n };
}

/** A reissue with other parties moves to another account, whose nonces say nothing of what the earlier one paid. */
async function paidElsewhere(run: Run): Promise<Done | undefined> {
  const { wallet, job, attempt } = run;
  const { ran, operation } = attempt;
  const fate: Fate = ran ? { is: 'ran', operation, ...ran } : await fateOf(wallet, attempt);
  if (fate.is === 'ran' && !job.reservation) return finish(run, fate);
  if (fate.is === 'lost' || fate.is === 'expired' || fate.is === 'reverted') return void (await abandon(run, fate));
  const place = `the mandate's earlier account ${operation.sender} (receipt ${attempt.receipt})`;
  if (fate.is !== 'ran') throw new Failure('chain_unavailable', `This id may still be paid from ${place}. ${sameId}`);
  throw new Failure('duplicate_call', `This id is of a purchase from ${place}. A new id could pay again.`);
}

/** Signs under a call that the guard has released, and sees the operation through. */
async function sendNew(start: Omit<Run, 'attempt'>, call: Call, slot: Slot, earlier?: Attempt): Promise<Done> {
  const { wallet, job, ref } = start;
  const { receipt, request, args } = call;
  for (let nonces = 1; ; nonces++) {
    let run: Run;
    try {
      // The release may be minutes old, after other payments' turns or a lost nonce.
      await requireLive(start);
      const signed = await explained(prepare(wallet, (time) => job.plan(args, time, ref), slot));
      const kept = earlier?.operation.nonce === signed.operation.nonce &&
        !earlier.ran && {
          rivals: [...(earlier.rivals ?? []), earlier.operation],
          first: earlier.first,
        };
      run = { ...start, attempt: await recordAttempt(wallet, ref, { ...signed, ...kept, request, receipt }, earlier) };
    } catch (error) {
      await conclude(wallet, receipt, { status: 'not_dispatched', result: messageOf(error) });
      throw error;
    }
    // One at most of the two calls can pay, and the new one's charge stands for both.
    if (earlier && earlier.receipt !== receipt) await conclude(wallet, earlier.receipt, { status: 'not_dispatched' });
    const fate = await follow(run, true);
    if (fate.is === 'ran') return finish(run, fate);
    if (fate.is === 'lost' && nonces < mostNonces) {
      [slot, earlier] = [{ least: run.attempt.operation.nonce + 1n }, run.attempt];
      continue;
    }
    if (fate.is !== 'late') await abandon(run, fate);
    if (fate.is !== 'reverted') throw new Failure('chain_unavailable', `The payment was not mined in time. ${sameId}`);
    throw new Failure('chain_refused', `The call reverted in ${fate.transaction}. Nothing was paid.`);
  }
}

/** Takes an operation through the guard to the chain, at most once for each id. */
export async function runOnce(wallet: Wallet, session: Session, job: Job, options?: CallOptions): Promise<Done> {
  const { tool, args } = job;
  const ref = refOf(job.id);
  const request = sha256Hex(exactEncoding([tool, args, job.subject]));
  const start = { wallet, session, job, ref, sent: false };
  const [found, others] = [await findAttempt(wallet, ref), await attemptsElsewhere(wallet, ref)];
  if ((found ? [found] : others).some((attempt) => attempt.request !== request))
    throw new InputError(`The id ${quoted(job.id)} names another payment.`);
  for (const attempt of found?.ran ? [] : others) {
    const account = { ...wallet.account, address: attempt.operation.sender };
    const done = await explained(paidElsewhere({ ...start, wallet: { ...wallet, account }, attempt }));
    if (done) return done;
  }
  const run = found && { ...start, attempt: found };
  const slot = run ? await explained(resume(run)) : {};
  if ('attempt' in slot) return slot;

  const { operation, verdict } = await session.begin({ tool, args }, options);
  const call = { receipt: verdict.receipt, request, args: operation.args };
  const endTurn = await takeTurn(wallet, options?.signal).catch(async (error) => {
    await conclude(wallet, call.receipt, { status: 'not_dispatched', result: messageOf(error) });
    throw error;
  });
  return sendNew(start, call, slot, run?.attempt).finally(endTurn);
}
