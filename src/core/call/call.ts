// What every kind of session shares, whether its guard is in this process or behind the HTTP API.

import { Failure, InputError, messageOf, NotDispatched, Paused, Refusal } from '../operation/errors.js';
import { isJsonObject } from '../operation/json.js';
import type { Operation } from '../operation/operation.js';
import { deny, type Verdict } from '../operation/verdict.js';
import type { CallOptions, Dispatch, Finished, Outcome, Release, Session } from './api.js';

/** Any failure of ours is a deny that says why. */
export function verdictFor(error: unknown): Verdict {
  if (error instanceof Refusal) return error.verdict;
  if (error instanceof Failure) return deny(error.code, error.message);
  if (error instanceof InputError) return deny('invalid_operation', error.message);
  return deny('internal_error', `The guard failed, so the call is refused: ${messageOf(error)}`);
}

const brokenOff =
  /abort|interrupt|time(d ?)?out|deadline.exceeded|ECONNRESET|EPIPE|UND_ERR_SOCKET|socket hang up|connection (closed|error|lost|reset|terminated)/i;

/** How a call ended that gave this error. A wait that was broken off says nothing of what the tool did. */
export function statusAfter(error: unknown, signal?: AbortSignal): Outcome['status'] {
  if (error instanceof NotDispatched) return 'not_dispatched';
  const causes = new Set([error]);
  for (const cause of causes) {
    const { name, code, message = cause, cause: next } = Object(cause);
    const [firstLine] = typeof message === 'string' ? message.split('\n', 1) : [];
    if (brokenOff.test(`${name} ${code} ${firstLine}`)) return 'unknown';
    if (next) causes.add(next);
  }
  return signal?.aborted ? 'unknown' : 'failed';
}

/** The refusal to release a finished call again, with what it gave. */
export class Repeated extends Refusal {
  constructor(
    verdict: Verdict,
    readonly earlier: Finished,
  ) {
    super(verdict);
  }
}

const textOf = (readable: unknown): string => (typeof readable === 'string' ? readable : JSON.stringify(readable));

/** Under this key, an error result holds the error that a framework made it from. */
export const causeKey = Symbol('cause');

let dispatches = 0;
/** The dispatch that each `NotDispatched` spoke of. It proves nothing of an earlier one, inside which that was made. */
const spokeOf = new WeakMap<object, number>();

/** Dispatches a released operation once, and settles it whatever happens. A finished call ends as it did before. */
export async function dispatchAndSettle<Result, Args>(
  session: Pick<Session, 'settle'>,
  releasing: Release | Promise<Release>,
  dispatch: Dispatch<Result, Args>,
  options: CallOptions = {},
): Promise<Result> {
  let release: Release;
  try {
    release = await releasing;
  } catch (error) {
    if (!(error instanceof Repeated)) throw error;
    const { status, result } = error.earlier;
    if (status === 'failed' && !isErrorResult(result)) throw new Error(textOf(result ?? error.message));
    return result as Result;
  }
  const { operation, verdict } = release;
  const { receipt } = verdict;
  const { callId } = options;
  try {
    if (options.signal?.aborted)
      throw new Refusal(deny('cancelled', 'The call was cancelled before it ran.', { receipt }));
    options.onRelease?.(verdict);
  } catch (error) {
    await session.settle(receipt, { status: 'not_dispatched' }).catch(() => undefined);
    throw error;
  }
  const turn = ++dispatches;
  const statusFor = (error: unknown): Outcome['status'] => {
    if (error instanceof NotDispatched) {
      if ((spokeOf.get(error) ?? 0) > turn) return 'failed';
      spokeOf.set(error, turn);
    }
    return statusAfter(error, options.signal);
  };
  let result: Result;
  try {
    result = await dispatch(operation as Operation<Args>);
  } catch (error) {
    if (error instanceof Paused) {
      await session.settle(receipt, { status: 'paused' });
      throw error;
    }
    const [message, status] = [messageOf(error), statusFor(error)];
    const readable = await session.settle(receipt, { status, result: message, callId });
    const unsent = status === 'not_dispatched';
    if (readable === message && unsent === error instanceof NotDispatched) throw error;
    // The agent reads an error as it reads a result, so the original may not travel on, even as a cause.
    const reworded = new (unsent ? NotDispatched : Error)(textOf(readable));
    spokeOf.set(reworded, turn);
    throw reworded;
  }
  const cause = Object(result)[causeKey];
  const status = cause ? statusFor(cause) : isErrorResult(result) ? 'failed' : 'done';
  return (await session.settle(receipt, { status, result, callId }, { behind: true })) as Result;
}

export function isErrorResult(result: unknown): boolean {
  return isJsonObject(result) && result.isError === true;
}
