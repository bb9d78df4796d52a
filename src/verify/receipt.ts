import { digestOperation, isJsonObject, type Operation, parseJson } from '../core/operation/index.js';
import {
  type ChainedReceipt,
  canonical,
  commit,
  type Did,
  fromHex,
  isHex,
  isStatement,
  leafHash,
  type Receipt,
  receiptType,
  saltBytes,
  signersOf,
  toHex,
  utf8,
  verifyInclusion,
  verifySignature,
} from '../core/pure.js';
import { parsePublicKey } from './public-key.js';

export interface ReceiptChecks {
  readonly schema: boolean;
  /** The body hashes to the leaf, and disclosed values to the body's commitment. */
  readonly leaf: boolean;
  readonly proof: boolean;
  readonly signature: boolean;
  /** Only for a call that people approved: what was released is what they signed. */
  readonly approval?: boolean;
}

export interface ReceiptReport {
  readonly ok: boolean;
  readonly checks: ReceiptChecks;
  /** The receipt, when it has the right shape. Trust it only when `ok`. */
  readonly receipt?: Receipt;
}

const topKeys = new Set(['type', 'body', 'leaf', 'proof', 'notary', 'disclosure', 'spending', 'earlier', 'signature']);
const chainedKeys = new Set(['body', 'disclosure', 'spending']);
const isHash = (value: unknown): boolean => isHex(value, 32);
const isIndex = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;

const isDisclosure = (shown: unknown): boolean =>
  shown === undefined || (isJsonObject(shown) && isHex(shown.salt, saltBytes) && typeof shown.values === 'string');

/** Its `log` and `prev` are left to the chain, which compares them with those of a signed receipt. */
export function isChained(value: unknown): value is ChainedReceipt {
  if (!isJsonObject(value) || !isJsonObject(value.body)) return false;
  const { index, kind, time, mandate } = value.body;
  return (
    Object.keys(value).every((key) => chainedKeys.has(key)) &&
    isIndex(index) &&
    typeof kind === 'string' &&
    typeof time === 'string' &&
    typeof mandate === 'string' &&
    isDisclosure(value.disclosure) &&
    isDisclosure(value.spending)
  );
}

function isReceipt(value: unknown): value is Receipt {
  if (!isJsonObject(value) || !isJsonObject(value.body) || !isJsonObject(value.proof)) return false;
  const { body, proof, disclosure, spending } = value;
  return (
    value.type === receiptType &&
    Object.keys(value).every((key) => topKeys.has(key)) &&
    [value.leaf, proof.root, body.log, body.mandate].every(isHash) &&
    [value.notary, body.kind, body.time].every((field) => typeof field === 'string') &&
    [body.index, proof.size].every(isIndex) &&
    (body.index === 0 ? body.prev === null : isHash(body.prev)) &&
    Array.isArray(proof.path) &&
    proof.path.every(isHash) &&
    isHex(value.signature, 64) &&
    [disclosure, spending].every(isDisclosure)
  );
}

function holds(check: () => boolean): boolean {
  try {
    return check();
  } catch {
    return false;
  }
}

function releasedAsApproved({ body: { release, log }, disclosure }: ChainedReceipt): boolean {
  if (!release || release.approved !== release.released || release.statements.length === 0) return false;
  const signed = release.statements.every(
    (statement) =>
      isStatement(statement) &&
      statement.type === 'approval' &&
      statement.subject.operation === release.approved &&
      signersOf(statement, ({ logs }) => logs.includes(log)).length > 0,
  );
  if (!signed || !disclosure) return signed;
  const { operation, approval_salt, masked } = parseJson(disclosure.values) as unknown as {
    operation: Operation;
    approval_salt: string;
    masked?: boolean;
  };
  // A masked operation cannot be digested again, so it is checked as one that is not disclosed.
  return masked === true || commit(approval_salt, digestOperation(operation)) === release.released;
}

function opensCommitments({ body, disclosure, spending }: ChainedReceipt): boolean {
  return (
    (!disclosure || commit(disclosure.salt, disclosure.values) === body.commitment) &&
    (!spending || !body.spending || commit(spending.salt, spending.values) === body.spending)
  );
}

/** What a line shows by itself, with no proof or signature. */
export function checkContents(line: ChainedReceipt): Pick<ReceiptChecks, 'leaf' | 'approval'> {
  const leaf = opensCommitments(line);
  return line.body.release === undefined ? { leaf } : { leaf, approval: holds(() => releasedAsApproved(line)) };
}

/** Checks one receipt against the notary's key, given as a DID or in hexadecimal. Only a malformed key throws. */
export function verifyReceipt(value: unknown, key: Did): ReceiptReport {
  const notary = key.startsWith('did:') ? key : parsePublicKey(key);
  if (!isReceipt(value)) return { ok: false, checks: { schema: false, leaf: false, proof: false, signature: false } };
  const { signature, ...unsigned } = value;
  const { body, leaf, proof } = value;
  const { leaf: opened, ...approval } = checkContents(value);
  const checks: ReceiptChecks = {
    schema: true,
    leaf: opened && holds(() => toHex(leafHash(canonical(body))) === leaf),
    proof: verifyInclusion({
      index: body.index,
      size: proof.size,
      leaf: fromHex(leaf),
      path: proof.path.map((hash) => fromHex(hash)),
      root: fromHex(proof.root),
    }),
    signature: holds(
      () => value.notary === notary && verifySignature(notary, utf8(canonical(unsigned)), fromHex(signature)),
    ),
    ...approval,
  };
  return { ok: Object.values(checks).every(Boolean), checks, receipt: value };
}
