import { readFile, stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { realPath } from '../../../core/index.js';
import { InputError, limit, quoted } from '../../../core/operation/index.js';
import { endpointOf } from '../../../core/pure.js';
import type { Fetcher } from '../../fetch/exits.js';
import { isWebAddress, travel } from '../../fetch/hops.js';
import type { Reply } from '../../fetch/http.js';
import type { Document } from './document.js';

/** What a server needs in order to answer "not modified". */
export type Validators = Readonly<Record<string, string>>;

/** The server answered, but not with the document. */
export class StatusError extends Error {
  constructor(
    status: number,
    readonly retryAfter: string | undefined,
  ) {
    super(`the server answers with status ${status}`);
  }
}

/** The one spelling of a source: a URL or a real path. `github:OWNER/REPO` is that project's release feed. */
export function sourceNamed(given: string): string {
  const project = /^github:([\w.-]+\/[\w.-]+)$/i.exec(given)?.[1];
  if (project) return `https://github.com/${project}/releases.atom`;
  if (!given.includes('://')) return realPath(given);
  if (isWebAddress(given) && endpointOf(given)) return new URL(given).href;
  throw new InputError(`${quoted(given)} is not an http or https address without a user name or password.`);
}

export async function documentIn({ url, status, headers, body }: Reply): Promise<Document> {
  if (status !== 200) throw new StatusError(status, headers['retry-after']);
  return { place: url.href, bytes: await buffer(body), contentType: headers['content-type'] };
}

export async function readLocal(path: string): Promise<Document> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) throw new InputError(found ? 'It is not a regular file.' : 'There is no such file.');
  if (found.size > limit('feed_bytes'))
    throw new InputError(`It is larger than the limit of ${limit('feed_bytes')} bytes.`);
  return { place: path, bytes: await readFile(path) };
}

export interface Fetched {
  /** Undefined when it has not changed. */
  readonly document?: Document;
  readonly validators: Validators;
}

export async function readRemote(
  fetcher: Fetcher,
  url: string,
  known: Validators,
  signal?: AbortSignal,
): Promise<Fetched> {
  const { value } = await travel<Fetched>(fetcher, {
    tool: 'fetch',
    url,
    signal,
    most: limit('feed_bytes'),
    headers: known,
    async arrive(reply) {
      if (reply.status === 304) return { value: { validators: known } };
      const { etag, 'last-modified': modified } = reply.headers;
      const validators = { ...(etag && { 'if-none-match': etag }), ...(modified && { 'if-modified-since': modified }) };
      return { value: { document: await documentIn(reply), validators } };
    },
  });
  return value;
}
