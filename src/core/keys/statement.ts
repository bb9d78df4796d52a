import { isJsonObject } from '../operation/json.js';
import { canonical, fromHex, isHex, randomHex, toHex, utf8 } from './bytes.js';
import type { Did } from './did.js';
import {
  algorithmOf,
  assertionHolds,
  type Enrolment,
  type Passkey,
  type PasskeySignature,
  passkeyId,
  passkeyTypes,
} from './passkey.js';
import { type Signer, verifySignature } from './signer.js';

export interface Signature {
  readonly signer: Did;
  readonly algorithm: string;
  readonly value: string;
}

/** The one shape of everything that is signed: mandate, lease, vote, approval, grant, promotion, attestation. */
export interface Statement<Subject = unknown> {
  readonly type: string;
  /** The id of the mandate that it concerns. */
  readonly mandate: string;
  readonly subject: Subject;
  readonly nonce: string;
  /** An RFC 3339 time in UTC. */
  readonly expires: string;
  readonly signatures: readonly Signature[];
}

const mostSignatures = 64;

/** Says whether a passkey counts here. Wherever none is given, no passkey does. */
export type AdmitPasskey = (passkey: Passkey) => boolean;

function holds(signature: Signature, message: Uint8Array, admit?: AdmitPasskey): boolean {
  const { signer, algorithm, value } = signature;
  if (algorithm === 'ed25519') return isHex(value, 64) && verifySignature(signer, message, fromHex(value));
  const assertion = signature as PasskeySignature;
  const passkey = admit && readEnrolment(assertion.enrolment);
  if (!passkey || passkey.member !== signer || algorithm !== algorithmOf(passkey.enrolment.subject.public_key))
    return false;
  return admit(passkey) && assertionHolds(passkey, assertion, message);
}

export function timestamp(milliseconds: number): string {
  return new Date(milliseconds).toISOString();
}

/** An unsigned statement. `expires` is in milliseconds since 1970. */
export function newStatement<Subject>(
  type: string,
  mandate: string,
  subject: Subject,
  expires: number,
): Statement<Subject> {
  return { type, mandate, subject, nonce: randomHex(16), expires: timestamp(expires), signatures: [] };
}

/** The bytes that a signature covers. The prefix keeps them apart from receipts and checkpoints. */
export function signedBytes({ type, mandate, subject, nonce, expires }: Statement): Uint8Array {
  return utf8(`proof-of-mandate/statement/v1\n${canonical({ type, mandate, subject, nonce, expires })}`);
}

export async function signStatement<Subject>(
  statement: Statement<Subject>,
  signer: Signer,
): Promise<Statement<Subject>> {
  const value = toHex(await signer.sign(signedBytes(statement)));
  return { ...statement, signatures: [...statement.signatures, { signer: signer.did, algorithm: 'ed25519', value }] };
}

export function isStatement(value: unknown): value is Statement {
  return (
    isJsonObject(value) &&
    Object.keys(value).length === 6 &&
    [value.type, value.mandate, value.nonce, value.expires].every((field) => typeof field === 'string') &&
    isJsonObject(value.subject) &&
    !Number.isNaN(Date.parse(value.expires as string)) &&
    Array.isArray(value.signatures) &&
    value.signatures.length <= mostSignatures &&
    value.signatures.every(isJsonObject)
  );
}

/** The distinct keys with a valid signature on the statement. Malformed input yields none; it never throws. */
export function signersOf(statement: Statement, passkeys?: AdmitPasskey): Did[] {
  try {
    const message = signedBytes(statement);
    const admit = passkeyTypes.includes(statement.type) ? passkeys : undefined;
    const valid = statement.signatures.filter((one) => holds(one, message, admit));
    return [...new Set(valid.map(({ signer }) => signer))];
  } catch {
    return [];
  }
}

/** The passkey in an enrolment that its invitation's key has signed. The caller judges who signed the invitation. */
export function readEnrolment(value: unknown): Passkey | undefined {
  if (!isStatement(value) || value.type !== 'enrolment') return undefined;
  const enrolment = value as Enrolment;
  const { invitation, credential, public_key } = enrolment.subject;
  if (!isStatement(invitation) || invitation.type !== 'invitation') return undefined;
  const { member, origin, logs, key } = invitation.subject;
  const inviters = signersOf(invitation);
  const sound =
    [member, origin, credential].every((field) => typeof field === 'string') &&
    /^[\w-]{1,1400}$/.test(credential) &&
    algorithmOf(public_key) !== undefined &&
    Array.isArray(logs) &&
    inviters.length > 0 &&
    signersOf(enrolment).includes(key);
  return sound ? { id: passkeyId(invitation), member, origin, logs, key, enrolment, inviters } : undefined;
}

export interface Expectation {
  readonly type: string;
  /** The mandate id that the statement must name. */
  readonly mandate: string;
  /** Those who may sign it. */
  readonly signers: readonly Did[];
  readonly passkeys?: AdmitPasskey;
  /** Leave it out to accept a statement that has expired, as when auditing the past. */
  readonly now?: number;
}

export type StatementCheck<Subject> =
  | { readonly ok: true; readonly statement: Statement<Subject>; readonly signers: readonly Did[] }
  | { readonly ok: false; readonly problem: 'malformed' | 'other' | 'forged' | 'expired'; readonly reason: string };

/** The one verifier. It never throws. The subject is the signer's word: the caller still checks its fields. */
export function verifyStatement<Subject>(value: unknown, expected: Expectation): StatementCheck<Subject> {
  const refuse = (problem: 'malformed' | 'other' | 'forged' | 'expired', what: string): StatementCheck<Subject> => ({
    ok: false,
    problem,
    reason: `The ${expected.type} ${what}.`,
  });
  if (!isStatement(value)) return refuse('malformed', 'is malformed or cut short');
  if (value.type !== expected.type) return refuse('other', 'is a statement of another type');
  if (value.mandate !== expected.mandate) return refuse('other', 'is for another mandate, or an earlier issue of it');
  const signers = signersOf(value, expected.passkeys).filter((signer) => expected.signers.includes(signer));
  if (signers.length === 0) return refuse('forged', 'has no valid signature by a key that may sign it');
  const expires = Date.parse(value.expires);
  if (expected.now !== undefined && expected.now >= expires)
    return refuse('expired', `expired at ${timestamp(expires)}`);
  return { ok: true, statement: value as Statement<Subject>, signers };
}

export interface Quorum {
  readonly quorum: number;
  readonly members: readonly Did[];
}

/** The one quorum function: a member counts once, however often it signed. */
export function countQuorum(signers: Iterable<Did>, { quorum, members }: Quorum): { voters: Did[]; met: boolean } {
  const voters = [...new Set(signers)].filter((signer) => members.includes(signer));
  return { voters, met: voters.length >= Math.max(quorum, 1) };
}
