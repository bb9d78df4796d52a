import { exactEncoding, type Json, type JsonObject } from '../../../core/operation/index.js';
import { randomHex, sha256Hex } from '../../../core/pure.js';
import { Recent } from '../recent.js';
import { ErrorCode, type Request, RpcError } from '../wire/message.js';
import type { Call } from './translate.js';

const digestOf = ({ tool, args }: Call): string => sha256Hex(exactEncoding([tool, args]));

/**
 * Calls that take several round trips. A retry is not charged again, so it must really continue its call: the client
 * gets a single-use token in place of the server's `requestState`, and cannot drop, edit or replay that state.
 */
export class Rounds {
  private readonly open = new Recent<{ readonly call: string; readonly state: Json | undefined }>(1000);

  /** The token that stands for the state in a result which asks for more input. */
  pause(call: Call, result: JsonObject): string {
    const token = randomHex(16);
    this.open.set(token, { call: digestOf(call), state: result.requestState });
    return token;
  }

  /** For a retry, its token and the request with the server's own state put back. */
  resume(request: Request, call: Call): { readonly request: Request; readonly token?: string } {
    const { requestState: token, ...params } = request.params ?? {};
    if (token === undefined) return { request };
    const round = typeof token === 'string' ? this.open.get(token) : undefined;
    if (typeof token !== 'string' || round?.call !== digestOf(call)) {
      const reason = 'This requestState is unknown, used up or from another call. Start the call again without it.';
      throw new RpcError(ErrorCode.invalidParams, reason);
    }
    this.open.delete(token);
    const { state } = round;
    return {
      token,
      request: { ...request, params: { ...params, ...(state !== undefined && { requestState: state }) } },
    };
  }
}
