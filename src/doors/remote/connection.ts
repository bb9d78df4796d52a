import {
  type Code,
  Failure,
  InputError,
  isJsonObject,
  type Json,
  limit,
  messageOf,
  parseJson,
  quoted,
  stringifyJson,
  visible,
} from '../../core/operation/index.js';
import { isLoopback } from '../../core/pure.js';

export interface RemoteOptions {
  /** The mandate's name. */
  readonly mandate: string;
  /** The address that `mandate serve` printed. */
  readonly url: string;
  /** What `mandate credential issue` printed. */
  readonly token?: string;
  /** How long one request may take, to the last byte of its answer, in milliseconds. Default: 15,000. */
  readonly timeout?: number;
}

/** Requests under one mandate's path. Each rejects with a `Failure`: the server's, or `server_unreachable`. */
export interface Connection {
  /** The query's `wait_ms` is added to the time-out. */
  get<Answer>(path: string, query?: Readonly<Record<string, string | number>>, signal?: AbortSignal): Promise<Answer>;
  post<Answer>(path: string, body: object): Promise<Answer>;
}

function baseOf(url: string): string {
  const address = URL.parse(url);
  if (!address || !/^https?:$/.test(address.protocol) || address.username || address.password) {
    throw new InputError('Give the address that `mandate serve` printed, such as http://127.0.0.1:7420.');
  }
  if (address.protocol === 'http:' && !isLoopback(address.hostname)) {
    throw new InputError(`Use https for ${quoted(address.host)}: over http, anyone on the way could forge a verdict.`);
  }
  return address.origin + address.pathname.replace(/\/$/, '');
}

/** An answer repeats what was sent, with some context. Whatever is much larger is not the guard's. */
async function textOf({ body }: Response): Promise<string> {
  const most = 2 * limit('http_body_bytes');
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > most) throw new Error(`The answer is larger than ${most} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

export function connect({ mandate, url, token = '', timeout = 15_000 }: RemoteOptions): Connection {
  const base = baseOf(url);
  if (!/^[!-~]+$/.test(token.trim())) throw new InputError('Give the token that `mandate credential issue` printed.');
  const headers = { authorization: `Bearer ${token.trim()}`, 'content-type': 'application/json' };
  const unreachable = (cause: string): Failure =>
    new Failure('server_unreachable', `The guard at ${base} gave no usable answer (${visible(cause)}).`);

  // Nothing is sent twice: a request whose answer was lost may already have spent an approval or a budget.
  async function send<Answer>(path: string, init: RequestInit, wait = 0): Promise<Answer> {
    // A timer of our own: Node may collect an `AbortSignal.timeout` that only `AbortSignal.any` holds, and never fire it.
    const deadline = new AbortController();
    const timer = setTimeout(
      () => deadline.abort(new Error(`No whole answer in ${timeout + wait} ms`)),
      timeout + wait,
    );
    const signal = init.signal ? AbortSignal.any([init.signal, deadline.signal]) : deadline.signal;
    let status: number | undefined;
    let answer: Json;
    try {
      const target = `${base}/v1/mandates/${encodeURIComponent(mandate)}${path}`;
      const response = await fetch(target, { ...init, signal, headers, redirect: 'error' });
      status = response.status;
      answer = parseJson(await textOf(response));
    } catch (error) {
      const cause = messageOf(error instanceof Error ? (error.cause ?? error) : error) || messageOf(error);
      throw unreachable(status ? `HTTP ${status}. ${cause}` : cause);
    } finally {
      clearTimeout(timer);
    }
    if (!isJsonObject(answer)) throw unreachable(`HTTP ${status}`);
    const { error } = answer;
    if (isJsonObject(error) && typeof error.code === 'string' && typeof error.message === 'string') {
      throw new Failure(error.code as Code, visible(error.message));
    }
    if (status !== 200) throw unreachable(`HTTP ${status}`);
    return answer as Answer;
  }

  return {
    get(path, query = {}, signal) {
      const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
      return send(`${path}?${search}`, { signal }, Number(query.wait_ms ?? 0));
    },
    post: (path, body) => send(path, { method: 'POST', body: stringifyJson(body) }),
  };
}
