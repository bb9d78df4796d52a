import {
  isJsonObject,
  type JsonObject,
  messageOf,
  NotDispatched,
  stringifyJson,
} from '../../../core/operation/index.js';
import type { Session } from '../../../core/pure.js';
import { toolResult } from '../results.js';
import { completed } from '../revision.js';
import { ErrorCode, errorFor, type Request, type Response, RpcError } from '../wire/message.js';

export function errorResponse(request: Request, error: unknown): Response {
  return errorFor(request.id, error instanceof RpcError ? error.code : ErrorCode.internal, messageOf(error));
}

export interface Settlement {
  readonly session: Pick<Session, 'settle'>;
  readonly request: Request;
  readonly receipt: number;
}

/** Records the server's answer, and returns it as the guard lets the agent read it. */
export async function settleAnswer(settlement: Settlement, response: Response, handOver?: string): Promise<Response> {
  const { result, error } = response;
  const status = error || result?.isError === true ? 'failed' : 'done';
  const readable = await settlement.session
    .settle(settlement.receipt, { status, result: result ?? error, handOver }, { behind: true })
    .catch((failure) => {
      // The guard throws a `Refusal` here, which must not be reported as a call that never ran.
      throw new Error(messageOf(failure));
    });
  if (error) {
    if (isJsonObject(readable) && typeof readable.message === 'string') return { ...response, error: readable };
    const message = typeof readable === 'string' ? readable : stringifyJson(readable);
    return { ...response, error: { code: error.code ?? ErrorCode.internal, message } };
  }
  const shown: JsonObject = isJsonObject(readable) ? readable : completed(settlement.request, toolResult(readable));
  return { ...response, result: shown };
}

/** Records that no answer came. Only a request that provably never left gives its money back. */
export async function settleSilence(settlement: Settlement, error: unknown): Promise<Response> {
  const unsent = error instanceof NotDispatched;
  // If even this fails the call stays on record as unsettled, and the client still needs to hear the first cause.
  await settlement.session
    .settle(settlement.receipt, { status: unsent ? 'not_dispatched' : 'unknown' })
    .catch(() => {});
  const fate = unsent
    ? 'The call was not sent.'
    : 'It may have run, so check before you repeat it. The call counts as made, and the gateway will not send it again.';
  const code = error instanceof RpcError ? error.code : ErrorCode.internal;
  return errorFor(settlement.request.id, code, `${messageOf(error)} ${fate}`);
}
