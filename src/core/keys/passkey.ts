// A passkey is another way for a member to sign. Three signatures lead from the principal to a statement, and all
// travel with it: the principal's on an invitation, the invitation's one-time key's on the enrolment of a passkey,
// and the passkey's own.
import { base64urlnopad } from '@scure/base';
import { canonical, fromHex, isHex, sha256, sha256Hex, toHex } from './bytes.js';
import type { Did } from './did.js';
import { verifyP256, verifyRsa } from './primitives.js';
import type { Signature, Statement } from './statement.js';

export interface InvitationSubject {
  /** Whom the passkey stands for: a key's DID, or `person:NAME` for an approver who has no key. */
  readonly member: string;
  /** The one origin whose pages may ask for its signature. Its host is the relying party. */
  readonly origin: string;
  /** An invitation outlasts every reissue, so it names logs and no mandate. */
  readonly logs: readonly string[];
  /** The key whose secret is in the invitation's link, and nowhere else. */
  readonly key: Did;
}

export type Invitation = Statement<InvitationSubject>;

export type Enrolment = Statement<{
  readonly invitation: Invitation;
  /** The WebAuthn credential id, in base64url. */
  readonly credential: string;
  /** In hexadecimal: an uncompressed P-256 point, or an RSA modulus whose exponent is 65537. */
  readonly public_key: string;
}>;

/** What an authenticator answers, in hexadecimal. */
export interface Assertion {
  readonly authenticator_data: string;
  readonly client_data: string;
  /** ECDSA in DER, or RSASSA-PKCS1-v1_5. */
  readonly value: string;
}

export interface PasskeySignature extends Signature, Assertion {
  readonly enrolment: Enrolment;
}

/** An enrolment whose signatures hold. It may have been revoked since. */
export interface Passkey extends InvitationSubject {
  readonly id: string;
  readonly enrolment: Enrolment;
  /** The keys that signed its invitation. */
  readonly inviters: readonly Did[];
}

/** What a passkey can sign. It never issues a mandate or invites another, even when it stands for the principal. */
export const passkeyTypes: readonly string[] = [
  'approval',
  'grant',
  'rejection',
  'vote',
  'lease',
  'promotion',
  'sign-in',
];

export const personPrefix = 'person:';

export function passkeyId({ subject, nonce, expires }: Invitation): string {
  return sha256Hex(canonical({ subject, nonce, expires })).slice(0, 16);
}

/** Whether the member's own key signed the invitation. Without that, a principal could be all of its guardians. */
export function isEndorsed({ member, inviters }: Passkey): boolean {
  return inviters.includes(member);
}

export function algorithmOf(key: unknown): 'webauthn-es256' | 'webauthn-rs256' | undefined {
  if (isHex(key, 65)) return 'webauthn-es256';
  return [256, 384, 512].some((bytes) => isHex(key, bytes)) && /^[89a-f]/.test(`${key}`) ? 'webauthn-rs256' : undefined;
}

export function passkeySignature(enrolment: Enrolment, assertion: Assertion): PasskeySignature {
  const algorithm = algorithmOf(enrolment.subject.public_key) ?? '';
  return { ...assertion, signer: enrolment.subject.invitation.subject.member, algorithm, enrolment };
}

const flagsAt = 32;
const presentAndVerified = 0b101;

/** WebAuthn's "verifying an authentication assertion", for the challenge SHA-256(message). Malformed input throws. */
export function assertionHolds({ origin, enrolment }: Passkey, assertion: Assertion, message: Uint8Array): boolean {
  const [authenticator, client] = [fromHex(assertion.authenticator_data), fromHex(assertion.client_data)];
  const said = JSON.parse(new TextDecoder().decode(client)) as Record<string, unknown>;
  const { public_key } = enrolment.subject;
  const verify = algorithmOf(public_key) === 'webauthn-rs256' ? verifyRsa : verifyP256;
  return (
    said.type === 'webauthn.get' &&
    said.challenge === base64urlnopad.encode(sha256(message)) &&
    // A relying party has no port, so any other server on localhost can ask for this passkey. Its origin differs.
    said.origin === origin &&
    said.crossOrigin !== true &&
    toHex(authenticator.subarray(0, flagsAt)) === sha256Hex(new URL(origin).hostname) &&
    ((authenticator[flagsAt] ?? 0) & presentAndVerified) === presentAndVerified &&
    verify(fromHex(public_key), Uint8Array.from([...authenticator, ...sha256(client)]), fromHex(assertion.value))
  );
}
