import { generateKeyPairSync, sign } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { canonical, fromHex, isHex, randomHex } from '../../../src/core/keys/bytes.js';
import { didFromKey, keyFromDid } from '../../../src/core/keys/did.js';
import * as browser from '../../../src/core/keys/primitives.browser.js';
import * as node from '../../../src/core/keys/primitives.js';
import { signerFromSeed, verifySignature } from '../../../src/core/keys/signer.js';
import { parsePublicKey } from '../../../src/verify/public-key.js';

// RFC 8032, section 7.1, test 2.
const seed = fromHex('4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb');
const key = '3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c';
const message = Uint8Array.of(0x72);
const signature =
  '92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00';

describe.each([
  ['Node', node],
  ['a browser', browser],
])('in %s', (_, primitives) => {
  test('text and bytes hash alike', () => {
    const abc = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad';
    expect(primitives.sha256Hex('abc')).toBe(abc);
    expect(primitives.toHex(primitives.sha256(primitives.utf8('abc')))).toBe(abc);
  });

  test('Ed25519 signs as its RFC does, and takes no other message and no cut signature', () => {
    const signer = primitives.ed25519Signer(seed);
    expect([signer.publicKey, signer.sign(message)].map(primitives.toHex)).toEqual([key, signature]);
    const [verify, whole] = [primitives.ed25519Verifier(fromHex(key)), fromHex(signature)];
    expect([verify(message, whole), verify(seed, whole), verify(message, whole.slice(1))]).toEqual([
      true,
      false,
      false,
    ]);
  });

  test('a P-256 signature counts with a high S as with a low one, and for its own message alone', () => {
    const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const point = publicKey.export({ type: 'spki', format: 'der' }).subarray(-65);
    let high = sign('sha256', message, privateKey);
    while (high[5 + high[3]] !== 33) high = sign('sha256', message, privateKey);
    expect([message, seed].map((one) => primitives.verifyP256(point, one, high))).toEqual([true, false]);
  });
});

test('hexadecimal has its exact length, in lower case', () => {
  const values = ['00ff', '00f', '00ff00', '00FF', 'x0ff', '00fx', ['0', '0', 'f', 'f'], undefined];
  expect(values.filter((value) => isHex(value, 2))).toEqual(['00ff']);
});

test('random values have their length and never repeat, however many are drawn', () => {
  const drawn = Array.from({ length: 400 }, () => randomHex(24));
  expect(new Set(drawn.filter((value) => isHex(value, 24))).size).toBe(400);
});

test('canonical JSON sorts its keys', () => expect(canonical({ b: 1, a: [] })).toBe('{"a":[],"b":1}'));

describe('a public key', () => {
  const did = 'did:key:z6MkiaMbhXHNA4eJVCCj8dbzKzTgYDKf6crKgHVHid1F1WCT';

  test('is read as a DID or as hexadecimal, however it was pasted', () => {
    expect([didFromKey(fromHex(key)), signerFromSeed(seed).did]).toEqual([did, did]);
    expect(node.toHex(keyFromDid(did)!)).toBe(key);
    for (const text of [` ${did}\n`, key, `0x${key.toUpperCase()}`]) expect(parsePublicKey(text)).toBe(did);
  });

  test('of another length or kind is refused, and verifies nothing', () => {
    const others = [`x${did}`, `${did}1`, did.slice(0, -1), `${did.slice(0, -1)}0`, `did:key:z6Mk${'z'.repeat(44)}`];
    for (const text of [...others, key.slice(2), `${key.slice(0, 2)}0x${key.slice(2)}`]) {
      expect(keyFromDid(text)).toBeUndefined();
      expect(() => parsePublicKey(text)).toThrow('is not a public key');
      expect(verifySignature(text, message, fromHex(signature))).toBe(false);
    }
    expect(verifySignature(did, message, fromHex(signature))).toBe(true);
  });
});
