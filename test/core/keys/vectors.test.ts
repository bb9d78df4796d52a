import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { canonical, fromHex, toHex } from '../../../src/core/keys/bytes.js';
import { keyFromDid } from '../../../src/core/keys/did.js';
import * as browser from '../../../src/core/keys/primitives.browser.js';
import * as node from '../../../src/core/keys/primitives.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { verifyConsistency, verifyInclusion } from '../../../src/core/receipts/merkle.js';
import { hasShared, shared } from '../../support/outside.js';

const read = (...path: string[]) => readFileSync(shared('vectors', ...path), 'utf8');
const filesIn = (folder: string) => readdirSync(shared('vectors', folder), { recursive: true }).map(String);
const casesIn = (folder: string) =>
  filesIn(folder)
    .filter((file) => file.endsWith('.json'))
    .map((file) => ({ file, ...JSON.parse(read(folder, file)) }));
const bytes = (text: string | null) => Buffer.from(text ?? '', 'base64');

describe.skipIf(!hasShared)('public test vectors', () => {
  test('RFC 6962 inclusion proofs', () => {
    const cases = casesIn('rfc6962/inclusion');
    expect(cases).toHaveLength(74);
    for (const { file, leafIdx, treeSize, leafHash, proof, root, wantErr } of cases) {
      const inclusion = {
        index: leafIdx,
        size: treeSize,
        leaf: bytes(leafHash),
        path: (proof ?? []).map(bytes),
        root: bytes(root),
      };
      expect(verifyInclusion(inclusion), file).toBe(!wantErr);
    }
  });

  test('RFC 6962 consistency proofs', () => {
    const cases = casesIn('rfc6962/consistency');
    expect(cases).toHaveLength(74);
    for (const { file, size1, size2, root1, root2, proof, wantErr } of cases) {
      const [older, newer] = [
        { size: size1, root: bytes(root1) },
        { size: size2, root: bytes(root2) },
      ];
      expect(verifyConsistency(older, newer, (proof ?? []).map(bytes)), file).toBe(!wantErr);
    }
  });

  test('RFC 8785 canonical JSON', () => {
    const files = filesIn('rfc8785/input');
    expect(files.length).toBeGreaterThan(0);
    for (const file of files)
      expect(canonical(JSON.parse(read('rfc8785/input', file))), file).toBe(read('rfc8785/output', file));
  });

  test.each([
    ['Node', node],
    ['a browser', browser],
  ])('RFC 8032 signatures, as made in %s', (_, { ed25519Signer, ed25519Verifier }) => {
    const lines = filesIn('rfc8032').flatMap((file) => read('rfc8032', file).trim().split('\n'));
    expect(lines.length).toBeGreaterThan(0);
    for (const line of lines) {
      const [secret, publicKey, message, signed] = line.split(':').map((hex) => fromHex(hex));
      const signer = ed25519Signer(secret!.subarray(0, 32));
      const signature = signed!.subarray(0, 64);
      expect([toHex(signer.publicKey), toHex(signer.sign(message!))]).toEqual([toHex(publicKey!), toHex(signature)]);
      const verify = ed25519Verifier(publicKey!);
      expect([verify(message!, signature), verify(Uint8Array.of(...message!, 0), signature)]).toEqual([true, false]);
    }
  });

  test('did:key', () => {
    const cases = Object.entries<{ seed: string }>(JSON.parse(read('did-key/ed25519-x25519.json')));
    expect(cases.length).toBeGreaterThan(0);
    for (const [did, { seed }] of cases) {
      expect(signerFromSeed(fromHex(seed)).did).toBe(did);
      expect(toHex(keyFromDid(did)!)).toBe(toHex(node.ed25519Signer(fromHex(seed)).publicKey));
    }
  });
});
