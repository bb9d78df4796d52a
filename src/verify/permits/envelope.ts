import { base64 } from '@scure/base';
import { exactEncoding, InputError, limit, parseJson } from '../../core/operation/index.js';
import { type EvmAddress, type Statement, sha256Hex, signedBytes } from '../../core/pure.js';
import type { Evidence } from '../presentation.js';
import type { Call } from './routes.js';
import type { Voucher } from './voucher.js';

/** The one HTTP request that a permit is for. */
export interface CoveredRequest {
  readonly method: string;
  /** Its origin is the permit's audience. */
  readonly url: string;
  /** The value of its `Content-Digest` header. */
  readonly digest: string;
}

/** The subject of the notary's `permit` statement. */
export interface Permit {
  readonly issued: string;
  readonly audience: string;
  readonly request: CoveredRequest;
  /** The digest of the call that the guard released. */
  readonly call: string;
  /** The index of the receipt that released it. */
  readonly receipt: number;
  /** The seller's address, which may claim from the bond. */
  readonly claimant?: EvmAddress;
}

/** What travels in the `Mandate-Permit` header. The request's signature is the agent's proof of its key. */
export interface Envelope extends Evidence {
  readonly permit: Statement<Permit>;
  readonly voucher?: Voucher;
}

const receiptDigits = 10;

/** What a permit's voucher must say. Its `evidence` starts with the receipt, so that a claim on chain names its call. */
export function voucherTerms(
  root: string,
  permit: Statement<Permit>,
  claimant: EvmAddress,
): Omit<Voucher, 'signature'> {
  const { receipt, issued } = permit.subject;
  const evidence =
    receipt.toString(16).padStart(receiptDigits, '0') + sha256Hex(signedBytes(permit)).slice(receiptDigits);
  return { mandate: root, evidence, claimant, issued: Math.floor(Date.parse(issued) / 1000) };
}

export const receiptIn = (evidence: string): number => Number.parseInt(evidence.slice(0, receiptDigits), 16);

export function digestCall({ tool, args }: Call): string {
  return sha256Hex(`proof-of-mandate/permitted-call/v1\n${exactEncoding({ tool, args })}`);
}

/** An audience is an origin, such as `https://pay.example.com`. */
export function parseAudience(audience: string): URL {
  const url = URL.canParse(audience) ? new URL(audience) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    throw new InputError('The audience must be an origin with no path, such as https://pay.example.com.');
  }
  return url;
}

/** All the bytes of a stream, or undefined as soon as there are more than `most`. */
export async function readAtMost(
  stream: AsyncIterable<Uint8Array> | null,
  most: number,
): Promise<Uint8Array<ArrayBuffer> | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream ?? []) {
    size += chunk.length;
    if (size > most) return undefined;
    chunks.push(chunk);
  }
  return new Uint8Array(await new Blob(chunks as BlobPart[]).arrayBuffer());
}

/** Compressed, because proxies commonly stop at 8 KiB a header and a delegation chain repeats itself. */
export async function packEnvelope(envelope: Envelope): Promise<string> {
  const packed = new Blob([JSON.stringify(envelope)]).stream().pipeThrough(new CompressionStream('deflate'));
  return `:${base64.encode(new Uint8Array(await new Response(packed).arrayBuffer()))}:`;
}

/** Undefined for a header that is damaged, or that unpacks to more than a mandate file may hold. */
export async function unpackEnvelope(header: string): Promise<unknown> {
  try {
    const packed = base64.decode(/^:(.*):$/.exec(header)?.[1] ?? '') as BlobPart;
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('deflate'));
    const bytes = await readAtMost(stream, limit('mandate_bytes'));
    return bytes && parseJson(new TextDecoder().decode(bytes));
  } catch {
    return undefined;
  }
}
