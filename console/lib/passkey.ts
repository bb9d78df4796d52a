import { base64urlnopad } from '@scure/base';
import {
  type Assertion,
  type Enrolment,
  passkeySignature,
  randomHex,
  type Statement,
  sha256,
  signedBytes,
  toHex,
  utf8,
} from '../../src/core/pure.js';
import type { Person } from '../../src/doors/server/console/answers.js';
import { type InvitationLink, newEnrolment } from '../../src/services/sign-in/invitation.js';

const [es256, rs256] = [-7, -257];
const bytes = (source: Uint8Array): Uint8Array<ArrayBuffer> => Uint8Array.from(source);
const hex = (buffer: ArrayBuffer): string => toHex(new Uint8Array(buffer));

async function prompt(ask: () => Promise<Credential | null>): Promise<PublicKeyCredential> {
  if (!window.PublicKeyCredential || /^[\d.]+$|^\[/.test(location.hostname)) {
    throw new Error('Passkeys do not work at this address. Open the console at localhost, or over https.');
  }
  try {
    return (await ask()) as PublicKeyCredential;
  } catch (error) {
    if ((error as Error).name !== 'NotAllowedError') throw error;
    throw new Error('Nothing was signed: the prompt was closed, or this device has no matching passkey.');
  }
}

/** The challenge is the hash of the statement, so the signature is good for that statement alone. */
export async function assert(
  statement: Statement,
  enrolments: readonly Enrolment[] = [],
): Promise<{ credential: string; assertion: Assertion }> {
  const publicKey: PublicKeyCredentialRequestOptions = {
    challenge: bytes(sha256(signedBytes(statement))),
    userVerification: 'required',
    allowCredentials: enrolments.map(({ subject }) => ({
      type: 'public-key',
      id: bytes(base64urlnopad.decode(subject.credential)),
    })),
  };
  const { id, response } = await prompt(() => navigator.credentials.get({ publicKey }));
  const { authenticatorData, clientDataJSON, signature } = response as AuthenticatorAssertionResponse;
  return {
    credential: id,
    assertion: { authenticator_data: hex(authenticatorData), client_data: hex(clientDataJSON), value: hex(signature) },
  };
}

/** The passkeys of these people that work at this address. */
export function passkeysHere(people: readonly Person[]): Enrolment[] {
  return people
    .flatMap(({ passkeys }) => passkeys)
    .filter(({ subject }) => subject.invitation.subject.origin === location.origin);
}

export async function sign(statement: Statement, people: readonly Person[]): Promise<Statement> {
  const enrolments = passkeysHere(people);
  const { credential, assertion } = await assert(statement, enrolments);
  const enrolment = enrolments.find(({ subject }) => subject.credential === credential);
  if (!enrolment) throw new Error('That passkey cannot sign this.');
  return { ...statement, signatures: [passkeySignature(enrolment, assertion)] };
}

async function publicKeyIn(response: AuthenticatorAttestationResponse): Promise<string> {
  const spki = response.getPublicKey() ?? new ArrayBuffer(0);
  const isRsa = response.getPublicKeyAlgorithm() === rs256;
  const algorithm = isRsa ? { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' } : { name: 'ECDSA', namedCurve: 'P-256' };
  const key = await crypto.subtle.importKey('spki', spki, algorithm, true, ['verify']);
  if (!isRsa) return hex(await crypto.subtle.exportKey('raw', key));
  const { n = '', e } = await crypto.subtle.exportKey('jwk', key);
  if (e !== 'AQAB') throw new Error("This device's RSA key has an exponent other than 65537. Use another device.");
  return toHex(base64urlnopad.decode(n));
}

export async function createPasskey(link: InvitationLink, name: string): Promise<Enrolment> {
  const publicKey: PublicKeyCredentialCreationOptions = {
    rp: { name: 'Proof of Mandate' },
    // A device replaces a passkey that has the same id, so no attempt may share one with another.
    user: { id: bytes(utf8(randomHex(16))), name, displayName: name },
    challenge: bytes(sha256(signedBytes(link.invitation))),
    pubKeyCredParams: [es256, rs256].map((alg) => ({ type: 'public-key', alg })),
    authenticatorSelection: { residentKey: 'required', userVerification: 'required' },
  };
  const { id, response } = await prompt(() => navigator.credentials.create({ publicKey }));
  return newEnrolment(link, {
    credential: id,
    public_key: await publicKeyIn(response as AuthenticatorAttestationResponse),
  });
}
