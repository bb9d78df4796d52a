import { generateKeyPairSync, sign } from 'node:crypto';
import { randomHex, sha256, toHex } from '../../src/core/keys/bytes.js';
import { passkeySignature } from '../../src/core/keys/passkey.js';
import { signedBytes } from '../../src/core/keys/statement.js';
import { newEnrolment, parseInvitation } from '../../src/services/sign-in/invitation.js';

export async function send(url: string, path: string, token = '', body?: object, headers = {}) {
  const response = await fetch(`${url}/console/api/${path}`, {
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
  return { http: response.status, ...((await response.json()) as any) };
}

/** An authenticator in software, which can be made to misbehave. */
export async function enrolled(url: string, invitation: string) {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const public_key = toHex(publicKey.export({ format: 'der', type: 'spki' }).subarray(-65));
  const credential = randomHex(16);
  const enrolment = await newEnrolment(parseInvitation(invitation), { credential, public_key });
  const { http, token } = await send(url, 'enrol', '', enrolment);
  const assertion = (statement, { origin = url, flags = 0b101 } = {}) => {
    const challenge = Buffer.from(sha256(signedBytes(statement))).toString('base64url');
    const client = Buffer.from(JSON.stringify({ type: 'webauthn.get', challenge, origin }));
    const data = Buffer.from([...sha256('localhost'), flags, 0, 0, 0, 1]);
    const value = sign('sha256', Buffer.concat([data, sha256(client)]), privateKey);
    return { authenticator_data: toHex(data), client_data: toHex(client), value: toHex(value) };
  };
  const signed = (statement, quirks?) => ({
    ...statement,
    signatures: [passkeySignature(enrolment, assertion(statement, quirks))],
  });
  const ask = (path: string, body?: object) => send(url, path, token, body);
  return { http, credential, assertion, signed, ask };
}
