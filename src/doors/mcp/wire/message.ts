import { ExactNumber, isJsonObject, type Json, type JsonObject, stringifyJson } from '../../../core/operation/index.js';
import { randomHex } from '../../../core/pure.js';

// JSON-RPC 2.0 messages. They stay plain JSON objects, so fields that we do not know travel with them.

export type Id = string | number | ExactNumber;
export type Notification = JsonObject & { readonly method: string; readonly params?: JsonObject };
export type Request = Notification & { readonly id: Id };
export type Response = JsonObject & {
  readonly id: Id | null;
  readonly result?: JsonObject;
  readonly error?: JsonObject;
};
export type Message = Request | Notification | Response;

export const ErrorCode = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  connectionClosed: -32000,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedRevision: -32022,
} as const;

/** Thrown to answer a request with this JSON-RPC error. */
export class RpcError extends Error {
  override readonly name = 'RpcError';

  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export function isId(value: unknown): value is Id {
  return typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber;
}

export function isResponse(message: Message): message is Response {
  return message.method === undefined;
}

export function isRequest(message: Message): message is Request {
  return message.method !== undefined && message.id !== undefined;
}

/** A map key for an id. 1 and "1" differ; 1 and 1.0 do not, because most peers echo a number as a double. */
export function idKey(id: Json | undefined): string {
  return stringifyJson(id instanceof ExactNumber ? Number(id.text) : id);
}

export function resultFor(id: Id, result: JsonObject): Response {
  return { jsonrpc: '2.0', id, result };
}

export function errorFor(id: Id | null, code: number, message: string, data?: Json): Response {
  return { jsonrpc: '2.0', id, error: { code, message, ...(data !== undefined && { data }) } };
}

/** The object under a key, or an empty one. */
export function objectAt(parent: JsonObject | undefined, key: string): JsonObject {
  const value = parent?.[key];
  return isJsonObject(value) ? value : {};
}

/** A key that differs from a reserved one only by case. Go's JSON decoder, for one, would take it for that key. */
export function lookAlikeKey(object: JsonObject, reserved: readonly string[]): string | undefined {
  const fold = (key: string): string => key.toUpperCase().toLowerCase();
  return Object.keys(object).find((key) => !reserved.includes(key) && reserved.some((own) => fold(own) === fold(key)));
}

/** Why a value is not a JSON-RPC message, or undefined when it is one. */
export function whyNotMessage(value: Json): string | undefined {
  if (!isJsonObject(value) || value.jsonrpc !== '2.0') return 'A message must be an object with "jsonrpc": "2.0".';
  const lookAlike = lookAlikeKey(value, ['jsonrpc', 'id', 'method', 'params', 'result', 'error']);
  if (lookAlike) return `The key "${lookAlike}" must be written in lower case.`;
  if (value.method === undefined) {
    if (isJsonObject(value.error) && value.result === undefined) return undefined;
    if (isJsonObject(value.result) && value.error === undefined && isId(value.id)) return undefined;
    return 'A message needs a "method", or an "id" with either a "result" or an "error" object.';
  }
  if (typeof value.method !== 'string') return '"method" must be a string.';
  if (value.result !== undefined || value.error !== undefined) return 'A request cannot also be an answer.';
  if (value.id !== undefined && !isId(value.id)) return '"id" must be a string or a number.';
  if (value.params !== undefined && !isJsonObject(value.params)) return '"params" must be an object.';
  return undefined;
}

/** An id for a request of our own, which no client can have used. */
export function ownId(): string {
  return `proof-of-mandate:${randomHex(8)}`;
}

export function progressTokenOf(request: Message): Json | undefined {
  return objectAt(objectAt(request, 'params'), '_meta').progressToken;
}
