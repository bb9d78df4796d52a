import { isUtf8 } from 'node:buffer';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { finished } from 'node:stream/promises';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Verdict } from '../../../core/operation/index.js';
import type { Outcome } from '../../../core/pure.js';
import type { Withholder } from '../withhold.js';
import type { Reply, Watcher } from './dialect.js';
import { ofConnection } from './headers.js';

const decoders: Readonly<Record<string, () => Transform>> = {
  gzip: createUnzip,
  'x-gzip': createUnzip,
  deflate: createUnzip,
  br: createBrotliDecompress,
};

export const wordsOf = ({ code, reason }: Verdict): string => `Refused (${code}): ${reason}`;

const statuses: Partial<Record<Verdict['code'], number>> = {
  invalid_operation: 400,
  too_large: 413,
  server_unreachable: 502,
};

export const statusFor = ({ code }: Verdict): number => statuses[code] ?? 403;

/** The verdict, with its words also where the common SDKs look for an error's. */
export function refusalAsJson(verdict: Verdict, status = 403): Reply {
  const message = wordsOf(verdict);
  const body = { ...verdict, message, error: { type: 'mandate_refusal', code: verdict.code, message } };
  return { status, headers: { 'content-type': 'application/json' }, body: `${JSON.stringify(body)}\n` };
}

export interface Relaying {
  readonly withholder: Withholder;
  /** Whether the service was given one. */
  readonly hasCredential: boolean;
  readonly watcher: Watcher | undefined;
  readonly signal: AbortSignal;
  /** Rewrites a header that holds an address. */
  readdress(value: string): string;
  settle(outcome: Outcome): Promise<void>;
}

function headersFor({ headersDistinct }: IncomingMessage, { withholder, readdress }: Relaying): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = Object.create(null);
  for (const [name, values = []] of Object.entries(headersDistinct)) {
    // A cookie that the credential has earned is a credential too.
    if (ofConnection.test(name) || name === 'set-cookie' || name === 'alt-svc' || withholder.reveals(name)) continue;
    const addressed = name === 'location' || name === 'link' ? values.map(readdress) : values;
    headers[name] = addressed.map((value) => withholder.text(value, 'latin1'));
  }
  return headers;
}

function decoded(answer: IncomingMessage, headers: OutgoingHttpHeaders, hasBody: boolean): Readable {
  const { 'content-encoding': encoding = 'identity', 'transfer-encoding': framing = 'chunked' } = answer.headers;
  const name = encoding.toLowerCase();
  if (!hasBody || (name === 'identity' && /^chunked$/i.test(framing))) return answer;
  const decoder = Object.hasOwn(decoders, name) && /^chunked$/i.test(framing) ? decoders[name] : undefined;
  if (!decoder)
    throw new Error('The request ran, but its answer is in an encoding that cannot be searched for credentials.');
  delete headers['content-encoding'];
  delete headers['content-length'];
  return pipeline(answer, decoder(), () => undefined);
}

/** More than provenance reads of any result, so it knows of a longer answer that it has not seen it all. */
const mostKept = 1 << 20;

const resultOf = (kept: Buffer, bytes: number): unknown =>
  kept.length === bytes && isUtf8(kept) ? kept.toString() : { bytes, start: kept.toString() };

/** Streams an answer to the client, and settles the call before the client has the end of it. */
export async function relay(answer: IncomingMessage, response: ServerResponse, relaying: Relaying): Promise<void> {
  const { withholder, watcher, signal } = relaying;
  const { statusCode: status = 502 } = answer;
  const headers = headersFor(answer, relaying);
  const sieve = relaying.hasCredential ? withholder.sieve() : withholder.hastySieve();
  const kept: Buffer[] = [];
  let [size, whole] = [0, false];
  const last: Buffer[] = [];
  const note = (chunk: Buffer): Buffer => {
    if (size <= mostKept) kept.push(chunk);
    size += chunk.length;
    watcher?.see(chunk);
    return chunk;
  };
  try {
    const hasBody = response.req.method !== 'HEAD' && status !== 204 && status !== 304;
    const source = decoded(answer, headers, hasBody && answer.headers['content-length'] !== '0');
    const length = headers['content-length'] === undefined ? undefined : Number(headers['content-length']);
    // A stream of events may be silent for long, and its client waits for the head.
    if (length === undefined && hasBody && !answer.complete) response.writeHead(status, headers).flushHeaders();
    response.on('drain', () => source.resume());
    source.on('data', (piece: Buffer) => {
      try {
        const chunk = note(sieve.pass(piece));
        if (size === length || (source === answer && answer.complete)) last.push(chunk);
        else if (!(response.headersSent ? response : response.writeHead(status, headers)).write(chunk)) source.pause();
      } catch (error) {
        source.destroy(error as Error);
      }
    });
    await finished(source, { signal });
    last.push(note(sieve.rest()));
    whole = true;
  } finally {
    if (!whole) answer.destroy();
    const result = resultOf(Buffer.concat(kept), size);
    await relaying.settle({ status: status < 400 ? 'done' : 'failed', result, ...watcher?.outcome(whole) });
  }
  (response.headersSent ? response : response.writeHead(status, headers)).end(Buffer.concat(last));
}
