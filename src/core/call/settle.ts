import { hashedKey } from '../journal/keys.js';
import type { Draft } from '../journal/view.js';
import { sha256Hex } from '../keys/bytes.js';
import { Failure } from '../operation/errors.js';
import { exactEncoding, frozenJson } from '../operation/json.js';
import { limit } from '../operation/limits.js';
import type { Operation } from '../operation/operation.js';
import { chainOf, standingOf } from '../standing/chain.js';
import type { Origin } from './admit.js';
import type { Outcome } from './api.js';
import { layersFor } from './defence.js';
import { keep, lifeOf, secretOf, setLife } from './entries.js';
import { handOver } from './hand-over.js';
import { refund } from './ledger.js';
import { closeCall, findOpenCall, type OpenCall, openCall } from './open-calls.js';
import type { GuardState } from './session.js';

/** Results can be huge and private, so only their hash is kept. One that is not JSON, such as a stream, has none. */
export function hashResult(result: unknown): string | undefined {
  if (typeof result === 'string' || result instanceof Uint8Array) return sha256Hex(result);
  try {
    return result === undefined ? undefined : sha256Hex(exactEncoding(frozenJson(result)));
  } catch {
    return undefined;
  }
}

export interface Settlement {
  readonly receipt: number;
  readonly outcome: Outcome;
  readonly resultHash: string | undefined;
  /** The released operation, when this process still has it. */
  readonly operation: Operation | undefined;
}

/** How long an approval still covers the retry of a call that never left. */
const retryWindow = 5 * 60_000;

/** Keeps the result of a finished call, and frees one that paused or never left. */
async function leave(draft: Draft, { entry, door, receipt, approved }: OpenCall, outcome: Outcome): Promise<void> {
  const life = entry && (await lifeOf(draft, entry));
  if (!life) return;
  const { callId, claimed } = outcome;
  const { status, result } = claimed ?? outcome;
  if (status === 'done' || status === 'failed' || status === 'unknown') {
    if (callId !== undefined && hashedKey(door, callId) === entry)
      await keep(draft, receipt, secretOf(door, callId), {
        outcome: { status: status === 'done' ? status : 'failed', result },
      });
  } else if (claimed || (status === 'not_dispatched' && !approved)) {
    setLife(draft, entry, { ...life, stage: 'free' });
  } else {
    const until = draft.now + (status === 'paused' ? limit('kept_ms') : retryWindow);
    setLife(draft, entry, { ...life, stage: status, until });
  }
}

/** Records a call's outcome, and returns its result as the agent may read it. */
export async function settle(
  draft: Draft,
  guard: GuardState,
  origin: Origin,
  settlement: Settlement,
): Promise<unknown> {
  const { receipt, outcome } = settlement;
  const call = Number.isSafeInteger(receipt) ? await findOpenCall(draft, receipt) : undefined;
  if (call?.name !== guard.name || call.unanswered || call.door !== origin.session || call.caller !== origin.caller) {
    throw new Failure('invalid_operation', `Receipt ${receipt} is not a call of this session that awaits its outcome.`);
  }
  const { mandate, payment } = call;
  if (outcome.status === 'unknown') openCall(draft, { ...call, unanswered: true });
  else closeCall(draft, receipt);
  if (outcome.status === 'not_dispatched' && payment) await refund(draft, receipt, payment);
  const detail = settlement.resultHash === undefined ? undefined : { result_sha256: settlement.resultHash };
  draft.append({ mandate, kind: 'outcome', call: receipt, status: outcome.status }, detail);
  const result = outcome.status === 'paused' ? undefined : await screen(draft, guard, call, settlement);
  await leave(draft, call, { ...outcome, result });
  return result;
}

/** A result that is fetched again meets the layers again: the session may have been reset, or the result changed. */
export async function readAgain(
  draft: Draft,
  guard: GuardState,
  { name, session, receipt }: Pick<OpenCall, 'name' | 'session' | 'receipt'>,
  outcome: Outcome,
): Promise<{ result: unknown } | undefined> {
  if (await findOpenCall(draft, receipt)) return undefined;
  // After a take-over, the call belongs to the first door's session.
  const owner = (await draft.detail<{ session: string }>(receipt))?.session ?? session;
  const call = { name, mandate: standingOf(draft, name).id, session: owner, approved: false };
  return {
    result: await screen(draft, guard, call, { receipt, outcome, resultHash: undefined, operation: undefined }),
  };
}

/** Shows the result to the layers, which may replace it. */
async function screen(
  draft: Draft,
  guard: GuardState,
  call: Pick<OpenCall, 'name' | 'mandate' | 'session' | 'approved'>,
  settlement: Settlement,
): Promise<unknown> {
  const { name, mandate, session, approved } = call;
  const { receipt, outcome } = settlement;
  const layers = layersFor(guard, await chainOf(draft, name), session).filter(({ layer }) => layer.settled);
  if (layers.length === 0 && outcome.handOver === undefined) return outcome.result;
  const operation = settlement.operation ?? (await draft.detail<{ operation: Operation }>(receipt))?.operation;
  if (!operation)
    throw new Failure('invalid_operation', `The values of receipt ${receipt} were erased before its outcome came.`);
  if (outcome.handOver !== undefined && outcome.status !== 'not_dispatched') {
    await handOver(draft, mandate, outcome.handOver, operation, { receipt, session, approved, whileOpen: false });
  }
  let { result } = outcome;
  for (const { layer, scope } of layers) {
    const replaced = await layer.settled?.(
      { operation, receipt, approved, outcome: { ...outcome, result } },
      scope,
      draft,
    );
    if (replaced) result = replaced.result;
  }
  return result;
}
