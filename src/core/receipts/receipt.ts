import { canonical, sha256Hex, toHex, utf8 } from '../keys/bytes.js';
import type { Did } from '../keys/did.js';
import type { Signer } from '../keys/signer.js';
import type { Statement } from '../keys/statement.js';

export const receiptType = 'proof-of-mandate/receipt/v1';

/** On the receipt of a call that people approved. Both operations are salted digests, and must be the same. */
export interface ApprovedRelease {
  readonly approved: string;
  readonly released: string;
  readonly statements: readonly Statement<{ readonly operation: string }>[];
}

export interface ReceiptBody {
  readonly log: string;
  readonly index: number;
  /** The previous leaf. */
  readonly prev: string | null;
  readonly time: string;
  /** The id of the mandate. */
  readonly mandate: string;
  readonly kind: string;
  /** A salted hash of the values, which are kept beside the log. */
  readonly commitment?: string;
  readonly release?: ApprovedRelease;
  /** A salted hash of what the call spent, so that an export can show that and no other value. */
  readonly spending?: string;
  readonly [field: string]: unknown;
}

/** What opens a commitment. `values` is JSON text, because canonical JSON would round its numbers. */
export interface Disclosure {
  readonly salt: string;
  readonly values: string;
}

export interface Receipt {
  readonly type: typeof receiptType;
  readonly body: ReceiptBody;
  readonly leaf: string;
  readonly proof: { readonly size: number; readonly path: readonly string[]; readonly root: string };
  readonly notary: Did;
  readonly disclosure?: Disclosure;
  /** Opens the body's `spending`. Where the body has none, it is the notary's word at the time of the export. */
  readonly spending?: Disclosure;
  /** The digest of the values that the unsigned lines before it disclose, if they disclose any. */
  readonly earlier?: string;
  readonly signature: string;
}

/** A line of an export that needs no proof or signature, because the next body names its leaf. */
export type ChainedReceipt = Pick<Receipt, 'body' | 'disclosure' | 'spending'>;

/** Adds what a line discloses to `earlier`, so that nobody can take it out unnoticed. */
export function withDisclosed(earlier: string | undefined, line: ChainedReceipt): string | undefined {
  const { body, disclosure, spending } = line;
  if (!disclosure && !spending) return earlier;
  const shown = [disclosure, spending].map((part) => (part ? commit(part.salt, part.values) : ''));
  return sha256Hex(`${earlier ?? ''}\n${body.index}\n${shown.join('\n')}`);
}

export const saltBytes = 16;

/** Hides a value that could be guessed, and still binds to it. The salt's fixed length keeps the two apart. */
export function commit(salt: string, value: string): string {
  return sha256Hex(salt + value);
}

export async function signReceipt(
  parts: Pick<Receipt, 'body' | 'leaf' | 'proof' | 'disclosure' | 'spending' | 'earlier'>,
  notary: Signer,
): Promise<Receipt> {
  const unsigned = { type: receiptType, ...parts, notary: notary.did } as const;
  return { ...unsigned, signature: toHex(await notary.sign(utf8(canonical(unsigned)))) };
}
