import { createHash, generateKeyPairSync, sign } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { isEndorsed, passkeyId, passkeySignature } from '../../../src/core/keys/passkey.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import {
  countQuorum,
  newStatement,
  readEnrolment,
  signedBytes,
  signersOf,
  signStatement,
  verifyStatement,
} from '../../../src/core/keys/statement.js';

const [kim, lee, link] = [signerFromSeed(), signerFromSeed(), signerFromSeed()];
const expected = { type: 'vote', mandate: 'm1', signers: [kim.did], now: 999 };
const vote = (signer = kim) => signStatement(newStatement('vote', 'm1', { action: 'freeze' }, 1000), signer);
const problemOf = (value, more = {}) => (verifyStatement(value, { ...expected, ...more }) as any).problem;

describe('a statement', () => {
  test('is signed over its five fields, behind a prefix that no receipt has', () => {
    const statement = { ...newStatement('vote', 'm1', { b: 1, a: 2 }, 1000), nonce: 'n' };
    expect(statement.signatures).toEqual([]);
    expect(Buffer.from(signedBytes(statement)).toString()).toBe(
      'proof-of-mandate/statement/v1\n{"expires":"1970-01-01T00:00:01.000Z","mandate":"m1","nonce":"n","subject":{"a":2,"b":1},"type":"vote"}',
    );
  });

  test('counts for each key that may sign it, once', async () => {
    const statement = await signStatement(await signStatement(await vote(), lee), kim);
    expect(verifyStatement(statement, expected)).toEqual({ ok: true, statement, signers: [kim.did] });
    expect(signersOf(statement)).toEqual([kim.did, lee.did]);
  });

  test.each([
    [{ type: 'lease' }, 'other', 'The lease is a statement of another type.'],
    [{ mandate: 'm2' }, 'other', 'The vote is for another mandate, or an earlier issue of it.'],
    [{ signers: [] }, 'forged', 'The vote has no valid signature by a key that may sign it.'],
    [{ now: 1000 }, 'expired', 'The vote expired at 1970-01-01T00:00:01.000Z.'],
  ])('is refused where %j is expected', async (more, problem, reason) =>
    expect(verifyStatement(await vote(), { ...expected, ...more })).toEqual({ ok: false, problem, reason }),
  );

  test('of the past can be audited', async () => expect(problemOf(await vote(), { now: undefined })).toBeUndefined());

  test('that is malformed is refused as such, with up to 64 signatures', async () => {
    const sound = await vote();
    const padded = (count) => ({ signatures: [...sound.signatures, ...Array(count - 1).fill({})] });
    const changes = [{ more: 1 }, { type: 1 }, { mandate: 1 }, { nonce: 1 }, { expires: 2030 }, { expires: 'soon' }];
    for (const change of [...changes, { subject: [] }, { signatures: {} }, { signatures: [{}, null] }, padded(65)])
      expect(problemOf({ ...sound, ...change })).toBe('malformed');
    expect(verifyStatement(null, expected)).toMatchObject({ reason: 'The vote is malformed or cut short.' });
    expect(problemOf({ ...sound, ...padded(64) })).toBeUndefined();
  });

  test('that was changed, or signed in another way or by another key, is forged', async () => {
    const sound = await vote();
    const [signature] = sound.signatures;
    const signatures = [{ algorithm: 'none' }, { value: signature.value.toUpperCase() }, { signer: lee.did }];
    for (const change of [
      { subject: { action: 'revoke' } },
      { subject: { action: Number.NaN } },
      { nonce: 'other' },
      { expires: '2099-01-01T00:00:00Z' },
      ...signatures.map((other) => ({ signatures: [{ ...signature, ...other }] })),
    ]) {
      expect(problemOf({ ...sound, ...change }, { signers: [kim.did, lee.did] })).toBe('forged');
      expect(signersOf({ ...sound, ...change })).toEqual([]);
    }
  });
});

test('a quorum counts each member once, no stranger, and is never met by nobody', () => {
  const members = ['a', 'b', 'c'];
  expect(countQuorum(['a', 'a', 'x'], { quorum: 2, members })).toEqual({ voters: ['a'], met: false });
  expect(countQuorum(['a', 'c'], { quorum: 2, members })).toEqual({ voters: ['a', 'c'], met: true });
  expect(countQuorum([], { quorum: 0, members }).met).toBe(false);
});

describe('a passkey', () => {
  const origin = 'https://console.test';
  const sha256 = (data) => createHash('sha256').update(data).digest();
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const public_key = publicKey.export({ type: 'spki', format: 'der' }).subarray(-65).toString('hex');
  const signed = (type, subject, signer) => signStatement(newStatement(type, '', subject, 0), signer);

  async function enrolled({ invited = {}, given = {}, types = ['invitation', 'enrolment'], by = link }: any = {}) {
    const invitation = await signed(types[0], { member: kim.did, origin, logs: ['m'], key: link.did, ...invited }, lee);
    return signed(types[1], { invitation, credential: 'id', public_key, ...given }, by);
  }

  async function asserted({ type = 'vote', said = {}, host = 'console.test', flags = [0b101], changed = {} } = {}) {
    const statement = newStatement(type, 'm1', {}, 1000);
    const challenge = sha256(signedBytes(statement)).toString('base64url');
    const client = Buffer.from(JSON.stringify({ type: 'webauthn.get', challenge, origin, ...said }));
    const authenticator = Buffer.concat([sha256(host), Buffer.from(flags)]);
    const signature = passkeySignature(await enrolled(), {
      authenticator_data: authenticator.toString('hex'),
      client_data: client.toString('hex'),
      value: sign('sha256', Buffer.concat([authenticator, sha256(client)]), privateKey).toString('hex'),
    });
    return { ...statement, signatures: [{ ...signature, ...changed }] };
  }

  test('signs for its member only where it is admitted', async () => {
    const statement = await asserted({ flags: [0xff, 1] });
    expect([() => true, () => false, undefined].map((admit) => signersOf(statement, admit))).toEqual([
      [kim.did],
      [],
      [],
    ]);
    expect(problemOf(statement, { passkeys: () => true })).toBeUndefined();
    expect(signersOf(await signStatement(statement, lee))).toEqual([lee.did]);
  });

  test('signs decisions, and never a mandate or an invitation', async () => {
    const decisions = ['approval', 'grant', 'rejection', 'vote', 'lease', 'promotion', 'sign-in'];
    for (const type of [...decisions, 'mandate', 'invitation', ''])
      expect(signersOf(await asserted({ type }), () => true).length).toBe(Number(decisions.includes(type)));
  });

  test.each([
    ['for a registration', { said: { type: 'webauthn.create' } }],
    ['for another challenge', { said: { challenge: 'other' } }],
    ['on another port', { said: { origin: `${origin}:8443` } }],
    ['in a frame', { said: { crossOrigin: true } }],
    ['for another site', { host: 'other.test' }],
    ['with nobody present', { flags: [0b100] }],
    ['by an unverified user', { flags: [0b001] }],
    ['with no flags', { flags: [] }],
    ["in another member's name", { changed: { signer: 'person:lee' } }],
    ['with a false signature', { changed: { value: '3006020101020101' } }],
    ['with no enrolment', { changed: { enrolment: {} } }],
  ])('does not sign %s', async (_, how) =>
    expect(signersOf(await signStatement(await asserted(how), lee), () => true)).toEqual([lee.did]),
  );

  test('is named by its invitation, and endorsed only when its own member signed that', async () => {
    const enrolment: any = await enrolled();
    const { invitation } = enrolment.subject;
    const passkey = readEnrolment(enrolment)!;
    expect(passkey).toEqual({ ...invitation.subject, id: passkeyId(invitation), enrolment, inviters: [lee.did] });
    expect(passkey.id).toMatch(/^[0-9a-f]{16}$/);
    expect(passkeyId({ ...invitation, nonce: 'other' })).not.toBe(passkey.id);
    const own = readEnrolment(await enrolled({ invited: { member: lee.did } }))!;
    expect([passkey, own].map(isEndorsed)).toEqual([false, true]);
  });

  test('is not enrolled by anything but a sound chain of signatures', async () => {
    const { invitation } = (await enrolled()).subject as any;
    for (const how of [
      { by: lee },
      { types: ['vote', 'enrolment'] },
      { types: ['invitation', 'vote'] },
      { given: { invitation: { ...invitation, signatures: [] } } },
      { given: { invitation: null } },
      ...[{ member: 1 }, { origin: 1 }, { logs: 'm' }].map((invited) => ({ invited })),
      ...[1, '', '<id', 'id>', 'a'.repeat(1401)].map((credential) => ({ given: { credential } })),
      { given: { public_key: public_key.slice(2) } },
    ])
      expect(readEnrolment(await enrolled(how))).toBeUndefined();
  });
});
