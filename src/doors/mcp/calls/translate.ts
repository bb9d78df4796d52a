import { isJsonObject, type JsonObject, type Operation, quoted } from '../../../core/operation/index.js';
import { methodPrefix } from '../methods.js';
import { ErrorCode, lookAlikeKey, type Request, RpcError } from '../wire/message.js';

/** What a request asks for, in the guard's terms. */
export interface Call {
  readonly tool: string;
  readonly args: JsonObject;
}

/** Parameters that steer the exchange and are not part of the operation. */
const steering = ['_meta', 'inputResponses', 'requestState'];

function invalid(message: string): RpcError {
  return new RpcError(ErrorCode.invalidParams, message);
}

function parameters(request: Request, steers: boolean): JsonObject {
  return Object.fromEntries(Object.entries(request.params ?? {}).filter(([key]) => steering.includes(key) === steers));
}

export function callOf(request: Request): Call {
  const { method, params = {} } = request;
  const lookAlike = lookAlikeKey(params, [...steering, 'name', 'arguments', 'uri', 'taskId']);
  if (lookAlike) throw invalid(`The parameter ${quoted(lookAlike)} differs from one of MCP's only by letter case.`);
  if (method !== 'tools/call') return { tool: methodPrefix + method, args: parameters(request, false) };
  const args = params.arguments ?? {};
  if (typeof params.name !== 'string') throw invalid('"name" must be the name of a tool.');
  if (params.name.startsWith(methodPrefix)) throw invalid(`Names that start with ${methodPrefix} are not tools.`);
  if (!isJsonObject(args)) throw invalid('"arguments" must be an object.');
  return { tool: params.name, args };
}

/** The request as it goes to the server: its tool and arguments are those of the released operation. */
export function dispatched(request: Request, { tool, args }: Operation): Request {
  if (request.method !== 'tools/call') return { ...request, params: { ...args, ...parameters(request, true) } };
  const omitted = request.params?.arguments === undefined && Object.keys(args).length === 0;
  return { ...request, params: { ...request.params, name: tool, ...(!omitted && { arguments: args }) } };
}
