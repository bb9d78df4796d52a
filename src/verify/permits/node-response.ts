import { concatBytes } from '@noble/hashes/utils.js';
import { limit } from '../../core/operation/index.js';
import type { Answering } from './answer.js';

type Method = (...args: unknown[]) => unknown;

/** The members of Node's `ServerResponse` that are used. */
export interface NodeResponse extends Record<'writeHead' | 'flushHeaders' | 'write' | 'end', Method> {
  statusCode: number;
  statusMessage: string;
  getHeaders(): Record<string, unknown>;
  setHeader(name: string, value: unknown): unknown;
  appendHeader(name: string, value: unknown): unknown;
  removeHeader(name: string): void;
  destroy(error: unknown): unknown;
}

function bytesOf([chunk, encoding]: unknown[]): Uint8Array {
  if (typeof chunk !== 'string') return chunk instanceof Uint8Array ? chunk : new Uint8Array();
  return Buffer.from(chunk, typeof encoding === 'string' ? (encoding as BufferEncoding) : 'utf8');
}

/** What `writeHead` does, short of sending. Its headers come as an object, as pairs or as one flat list. */
function noteHead(response: NodeResponse, [status, ...rest]: unknown[]): void {
  response.statusCode = Number(status);
  if (typeof rest[0] === 'string') response.statusMessage = rest[0];
  const given = rest.find((part) => typeof part === 'object') ?? {};
  const flat = Array.isArray(given) && !Array.isArray(given[0]) ? given : undefined;
  const listed = flat?.flatMap((name, at) => (at % 2 ? [] : [[name, flat[at + 1]]]));
  const pairs: [string, unknown][] = listed ?? (Array.isArray(given) ? given : Object.entries(given));
  for (const [name] of pairs) response.removeHeader(name);
  for (const [name, value] of pairs) response.appendHeader(name, value);
}

/** The signature goes in the head and covers the body, so what a handler writes waits until it is signed. */
export function holdUntilSigned(response: NodeResponse, answering: Answering): void {
  const { writeHead, flushHeaders, write, end } = response;
  const held: [Method, unknown[]][] = [];
  const chunks: Uint8Array[] = [];
  let size = 0;
  let stage: 'holding' | 'signing' | 'sent' = 'holding';

  async function release(headers: Headers, body?: Uint8Array): Promise<void> {
    const { statusCode } = response;
    stage = 'signing';
    const signed = await answering.sign(statusCode, headers, body);
    for (const [name, value] of Object.entries(signed)) response.setHeader(name, value);
    response.statusCode = statusCode;
    stage = 'sent';
    for (const [method, args] of held) method.apply(response, args);
  }

  function hold(method: Method, args: unknown[]): void {
    if (held.at(-1)?.[0] === end) return;
    held.push([method, args]);
    if (stage !== 'holding') return;
    const chunk = bytesOf(args);
    chunks.push(chunk);
    size += chunk.length;
    const headers = new Headers(
      Object.entries(response.getHeaders()).map(([name, value]): [string, string] => [name, String(value)]),
    );
    // A writer that waits to hear that its chunk has left would wait for ever.
    const waits = method === write && typeof args.at(-1) === 'function';
    const covered = answering.coversBody(headers) && size <= limit('permit_body_bytes') && !waits;
    if (covered && method !== end) return;
    release(headers, covered ? concatBytes(...chunks) : undefined).catch((error) => response.destroy(error));
  }

  // They stay in place once all is sent, since later middleware may have wrapped them in turn.
  const until =
    (method: Method, result: unknown, instead = (args: unknown[]) => hold(method, args)): Method =>
    (...args) => {
      if (stage === 'sent') return method.apply(response, args);
      instead(args);
      return result;
    };
  response.writeHead = until(writeHead, response, (args) => noteHead(response, args));
  response.flushHeaders = until(flushHeaders, undefined);
  response.write = until(write, true);
  response.end = until(end, response);
}
