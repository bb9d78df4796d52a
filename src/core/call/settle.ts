import { hashedKey } from '../journal/keys.js';
import type { Draft, View } from '../journal/view.js';
import { sha256Hex } from '../keys/bytes.js';
import { Failure } from '../operation/errors.js';
import { exactEncoding, frozenJson } from '../operation/json.js';
import { limit } from '../operation/limits.js';
import type { Operation } from '../operation/operation.js';
import type { Chain } from '../standing/chain.js';
import type { Origin } from './admit.js';
import type { Outcome } from './api.js';
import { keep, lifeOf, secretOf, setLife } from './entries.js';
import { handOver } from './hand-over.js';
import { refund } from './ledger.js';
import { closeCall, findOpenCall, type OpenCall, openCall } from './open-calls.js';
import type { GuardState } from './session.js';
import { defencesFor, inTime, load, observe, record } from './steps.js';
import { settleToUsage } from './usage.js';

/** Results can be huge and private, so only their hash is kept. One that is not JSON, such as a stream, has none. */
export function hashResult(result: unknown): string | undefined {
  if (typeof result === 'string' || result instanceof Uint8Array) return sha256Hex(result);
  try {
    return result === undefined ? undefined : sha256Hex(exactEncoding(frozenJson(result)));
  } catch {
    return undefined;
  }
}

/** How long an approval still covers the retry of a call that never left. */
const retryWindow = 5 * 60_000;

/** Keeps the result of a finished call, and frees one that paused or never left. */
async function leave(draft: Draft, { entry, door, receipt, approved }: OpenCall, outcome: Outcome): Promise<void> {
  const life = entry && (await lifeOf(draft, entry));
  if (!life) return;
  const { callId, claimed } = outcome;
  const { status, result } = claimed ?? outcome;
  if (status === 'done' || status === 'failed' || status === 'unknown' || status === 'permitted') {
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

async function ownCall(view: View, name: string, origin: Origin, receipt: number): Promise<OpenCall> {
  const call = Number.isSafeInteger(receipt) ? await findOpenCall(view, receipt) : undefined;
  if (call?.name === name && !call.unanswered && call.door === origin.session && call.caller === origin.caller)
    return call;
  throw new Failure('invalid_operation', `Receipt ${receipt} is not a call of this session that awaits its outcome.`);
}

/** Whether some defence has to see a result before the agent does. */
export const isScreened = (guard: GuardState, chain: Chain, operation?: Operation): boolean =>
  guard.defences.some(
    (one) =>
      (one.outcome ?? one.withhold) &&
      chain.some((mandate) => one.appliesTo(mandate) && (!operation || (one.awaits?.(operation, mandate) ?? true))),
  );

/** Whether an outcome adds its receipt and nothing that a later decision reads: no mark, money, hand-over or kept result. */
export const onlyRecords = (guard: GuardState, chain: Chain, outcome: Outcome, operation: Operation): boolean =>
  (outcome.status === 'done' || outcome.status === 'failed') &&
  (outcome.callId ?? outcome.handOver ?? outcome.usage ?? outcome.claimed) === undefined &&
  !isScreened(guard, chain, operation);

/** A call as it was released. After a take-over, it belongs to the first door's session. */
export interface Released {
  readonly operation: Operation;
  readonly session: string;
}

export async function releasedAt(view: View, receipt: number): Promise<Released> {
  const released = await view.detail<Released>(receipt);
  if (released?.operation) return released;
  throw new Failure('invalid_operation', `The values of receipt ${receipt} were erased before its outcome came.`);
}

/** Has the defences observe a result. Returns the task that lets them judge and record it, and gives what is left to read. */
export async function screen(
  guard: Omit<GuardState, 'decided'>,
  chain: Chain,
  { operation, session }: Released,
  receipt: number,
  outcome: Outcome,
): Promise<((draft: Draft) => Promise<unknown>) & { readonly kept?: object }> {
  const active = defencesFor(guard, chain, session);
  let shown = outcome.result;
  for (const { defence, scope } of active) if (defence.withhold) shown = defence.withhold(shown, scope);
  const call = { operation, receipt, outcome: { ...outcome, result: shown } };
  const observers = await inTime(guard.home, guard.name, (outside) =>
    observe(active, (defence) => defence.outcome, call, outside),
  );
  const kept = observers.flatMap(({ steps, event }) => steps.kept?.(event) ?? []);
  const task = async (draft: Draft): Promise<unknown> => {
    let result = shown;
    const loaded = new Map<unknown, unknown>();
    for (const observer of observers) {
      loaded.set(observer, await load(draft, observer));
      const event = { ...observer.event, outcome: { ...outcome, result } };
      ({ result } = observer.steps.judge?.(event, loaded.get(observer), observer.scope) ?? { result });
    }
    await record(draft, observers, receipt, loaded);
    return result;
  };
  return Object.assign(task, { kept: kept.length > 0 ? Object.assign({}, ...kept) : undefined });
}

/**
 * Returns the task that records a call's outcome, and gives its result as the agent may read it. `known` is the
 * release, when this process still has it.
 */
export async function settling(
  guard: GuardState,
  chain: Chain,
  origin: Origin,
  { receipt, outcome, known }: { receipt: number; outcome: Outcome; known: Released | undefined },
): Promise<(draft: Draft) => Promise<unknown>> {
  const { home, name } = guard;
  const { status, handOver: token } = outcome;
  const hash = hashResult(outcome.result);
  const released =
    status !== 'paused' && (token !== undefined || isScreened(guard, chain, known?.operation))
      ? (known ??
        (await home.journal(name).read(async (view) => {
          await ownCall(view, name, origin, receipt);
          return releasedAt(view, receipt);
        })))
      : undefined;
  const screened = released && (await screen(guard, chain, released, receipt, outcome));
  return async (draft) => {
    const call = await ownCall(draft, name, origin, receipt);
    const { mandate, payment, session, approved } = call;
    if (status === 'unknown') openCall(draft, { ...call, unanswered: true });
    else closeCall(draft, receipt);
    if (status === 'not_dispatched' && payment) await refund(draft, receipt, payment);
    const used = outcome.usage && (await settleToUsage(draft, call, outcome.usage));
    const kept = screened?.kept;
    const detail = hash || used || kept ? { result_sha256: hash, kept, ...used?.detail } : undefined;
    const confirmed = call.prompted && (status === 'done' || status === 'failed') ? 'host' : undefined;
    draft.append({ mandate, kind: 'outcome', call: receipt, status, confirmed, spending: used?.spending }, detail);
    if (released && token !== undefined && status !== 'not_dispatched')
      await handOver(draft, mandate, token, released.operation, { receipt, session, approved, whileOpen: false });
    const unread = status === 'paused' ? undefined : outcome.result;
    const result = screened ? await screened(draft) : unread;
    await leave(draft, call, { ...outcome, result });
    return result;
  };
}
