import { createHash, generateKeyPairSync, sign } from 'node:crypto';
import { passkeySignature } from '../../src/core/keys/passkey.js';
import { signerFromSeed } from '../../src/core/keys/signer.js';
import { newStatement, signedBytes, signStatement } from '../../src/core/keys/statement.js';

const origin = 'https://console.test';
const sha256 = (data) => createHash('sha256').update(data).digest();

/** Signs as an authenticator would, with a passkey that `inviter` invited to stand for `member` in these logs. */
export async function signedByPasskey(statement, inviter, member: string, logs: string[]) {
  const link = signerFromSeed();
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signed = (type, subject, signer) => signStatement(newStatement(type, '', subject, 0), signer);
  const invitation = await signed('invitation', { member, origin, logs, key: link.did }, inviter);
  const public_key = publicKey.export({ type: 'spki', format: 'der' }).subarray(-65).toString('hex');
  const enrolment = await signed('enrolment', { invitation, credential: 'id', public_key }, link);

  const challenge = sha256(signedBytes(statement)).toString('base64url');
  const client = Buffer.from(JSON.stringify({ type: 'webauthn.get', challenge, origin }));
  const authenticator = Buffer.concat([sha256(new URL(origin).hostname), Buffer.of(0b101)]);
  const signature = passkeySignature(enrolment, {
    authenticator_data: authenticator.toString('hex'),
    client_data: client.toString('hex'),
    value: sign('sha256', Buffer.concat([authenticator, sha256(client)]), privateKey).toString('hex'),
  });
  return { ...statement, signatures: [signature] };
}
