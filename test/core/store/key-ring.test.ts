import { generateKeyPairSync } from 'node:crypto';
import { chmodSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { toHex } from '../../../src/core/keys/bytes.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { KeyRing, signerFromFile } from '../../../src/services/home/key-ring.js';
import { failureOf, scratchFolder, withLimits } from '../journal/support.js';

const newRing = () => new KeyRing(join(scratchFolder(), 'home/keys'));

test('a key is made once, privately, and is never replaced', async () => {
  const ring = newRing();
  expect([ring.names(), ring.has('a'), await ring.didOf('a')]).toEqual([[], false, undefined]);
  const [b, a] = [await ring.create('b'), await ring.ensure('a')];
  await expect(ring.create('a')).rejects.toThrow('The key a exists already.');
  expect([ring.folder, ring.fileOf('a')].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(readdirSync(ring.folder)).toEqual(['a.key', 'b.key']);
  for (const other of ['.hidden.key', 'a.key.old']) writeFileSync(join(ring.folder, other), '');
  const again = new KeyRing(ring.folder);
  expect([(await again.ensure('a')).did, await again.didOf('b')]).toEqual([a.did, b.did]);
  expect(await again.list()).toEqual([
    { name: 'a', did: a.did },
    { name: 'b', did: b.did },
  ]);
});

test('a name cannot lead out of the folder', async () => {
  const ring = newRing();
  for (const name of ['../a', 'a/b', '.a', '']) {
    expect(() => ring.has(name)).toThrow('is not a key name');
    expect(await ring.didOf(name)).toBeUndefined();
  }
});

test('a key is found by its DID, without reading the others where its name is known', async () => {
  const ring = newRing();
  const [, principal, z] = [await ring.create('a'), await ring.create('principal'), await ring.create('z.1')];
  const find = async (did, likely?) => (await new KeyRing(ring.folder).signerFor(did, likely))?.did;
  expect([await find(z.did), await find('did:key:other')]).toEqual([z.did, undefined]);
  writeFileSync(ring.fileOf('a'), 'damaged');
  expect([await find(principal.did), await find(z.did, 'z.1')]).toEqual([principal.did, z.did]);
  ring.delete('z.1');
  expect(await ring.signerFor(z.did)).toBe(z);
});

test("a successor takes a key's name and the old key is kept; a delegation's key is read anew", async () => {
  const ring = newRing();
  const [old, next] = [await ring.create('a'), await ring.create('next')];
  ring.succeed('a', 'next', 'retired');
  expect((await ring.list()).map(({ did }) => did)).toEqual([next.did, old.did]);
  const first = await ring.create('a+child');
  for (const _ of [1, 2]) ring.delete('a+child');
  expect((await ring.ensure('a+child')).did).not.toBe(first.did);
});

test('a key that is missing, exposed, of another kind or not writable says what to do', async () => {
  const ring = newRing();
  for (const name of ['notary', 'principal'])
    expect(await failureOf(ring.signer(name))).toMatch(/^key_unavailable: .* is not in .*mandate key restore/);
  expect(await failureOf(ring.signer('a'))).toMatch('mandate key list');
  const other = generateKeyPairSync('x25519').privateKey.export({ format: 'pem', type: 'pkcs8' }).toString();
  expect(await failureOf(ring.create('a', other))).toMatch('cannot be read: it is not an Ed25519 key');
  chmodSync(ring.fileOf('a'), 0o640);
  expect(await failureOf(ring.signer('a'))).toMatch('can be read by other users. Run: chmod 600');
  expect(await failureOf(new KeyRing(ring.fileOf('a')).create('b'))).toMatch(/^key_unavailable: .*not be written/);
});

describe('an outside signer', () => {
  const { did, sign } = signerFromSeed();
  const message = Uint8Array.of(0xab);
  const signature = toHex(sign(message) as Uint8Array);
  const running = (...command: string[]) => signerFromFile(JSON.stringify({ did, command }));
  const signed = async (signer, bytes = message) => toHex(await signer.sign(bytes));

  test('keeps running, is believed only for valid signatures, and is started again after a failure', async () => {
    const answers = `read a; [ $a = ab ] && echo " ${signature.toUpperCase()}"; read b; echo ${signature}; echo; read c`;
    const signer = await running('sh', '-c', answers);
    expect([signer.did, await signed(signer)]).toEqual([did, signature]);
    expect(await failureOf(signed(signer, Uint8Array.of(1)))).toBe(
      `key_unavailable: The outside signer sh gave no valid signature by ${did}.`,
    );
    expect(await signed(signer)).toBe(signature);
    expect(await failureOf(signed(await running('sh', '-c', 'read a; echo xyz; read b')))).toMatch('gave no valid');
  });

  test('that is missing, ends or hangs is a failure', async () => {
    for (const command of [[join(scratchFolder(), 'missing')], ['sh', '-c', 'read a']])
      expect(await failureOf(signed(await running(...command)))).toMatch('ended or did not answer in time');
    withLimits({ store_wait_ms: 10 });
    expect(await failureOf(signed(await running('sh', '-c', 'read a; read b')))).toMatch('did not answer in time');
  });
});
