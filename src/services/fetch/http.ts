import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { createGunzip } from 'node:zlib';
import { limit } from '../../core/operation/index.js';
import { formatBytes } from '../../defences/shell/archive/format.js';
import { pinnedLookup } from './addresses.js';

export interface Reply {
  readonly url: URL;
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** The first chunk is long enough to tell the format. */
  readonly body: AsyncIterable<Buffer>;
}

export interface RequestOptions {
  readonly headers?: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
  /** The most bytes to accept, counted after decompression. */
  readonly most: number;
  /** Keep the bytes as they were sent. */
  readonly raw?: boolean;
}

async function* bodyOf(response: IncomingMessage, { most, raw }: RequestOptions): AsyncGenerator<Buffer> {
  const tooLarge = new Error(`it is larger than the limit of ${most} bytes`);
  if (Number(response.headers['content-length']) > most) throw tooLarge;
  const gzipped = !raw && response.headers['content-encoding'] === 'gzip';
  let start: Buffer[] | undefined = [];
  let total = 0;
  for await (const chunk of gzipped ? response.compose(createGunzip()) : response) {
    total += chunk.length;
    if (total > most) throw tooLarge;
    if (!start) yield chunk;
    else if (start.push(chunk) && total >= formatBytes) {
      yield Buffer.concat(start);
      start = undefined;
    }
  }
  if (start) yield Buffer.concat(start);
}

/** The request left and no answer came, so the server may have acted on it. */
export class Unanswered extends Error {}

/** One GET to one of these addresses, with no cookies and no redirects. Aborting `signal` closes it. */
export function get(url: URL, addresses: readonly string[], options: RequestOptions): Promise<Reply> {
  const headers = {
    'user-agent': 'proof-of-mandate',
    accept: '*/*',
    'accept-encoding': options.raw ? 'identity' : 'gzip',
    ...options.headers,
  };
  const settings = { headers, signal: options.signal, lookup: pinnedLookup(addresses), agent: false };
  return new Promise((resolve, reject) => {
    const request = (url.protocol === 'https:' ? https : http).get(url, settings, (response) =>
      resolve({ url, status: response.statusCode ?? 0, headers: response.headers, body: bodyOf(response, options) }),
    );
    let hasLeft = false;
    const fail = (error: Error): void => reject(hasLeft ? new Unanswered(error.message, { cause: error }) : error);
    request.on('socket', (socket) =>
      socket.once(url.protocol === 'https:' ? 'secureConnect' : 'connect', () => {
        hasLeft = true;
      }),
    );
    request.on('error', fail).on('close', () => fail(new Error('the connection closed without an answer')));
    request.setTimeout(limit('fetch_ms'), () => request.destroy(new Error('the server stopped answering')));
  });
}
