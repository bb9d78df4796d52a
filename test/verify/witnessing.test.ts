import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { toHex, utf8 } from '../../src/core/keys/bytes.js';
import { keyFromDid } from '../../src/core/keys/did.js';
import { verifySignature } from '../../src/core/keys/signer.js';
import { signCheckpoint } from '../../src/core/receipts/checkpoint.js';
import { consistencyRanges, leafHash } from '../../src/core/receipts/merkle.js';
import { formatNote } from '../../src/core/receipts/note.js';
import { parseNote, verifyCheckpoint } from '../../src/verify/checkpoint.js';
import { cosign, cosignedAt, witnessKey } from '../../src/verify/cosignature.js';
import { growthOf, verifyFork } from '../../src/verify/growth.js';
import { keyOf, log, notary, stranger, treeHash } from '../core/receipts/support.js';

// A log is written as a word, with a leaf for each letter.
const leavesOf = (word: string) => [...word].map((letter) => leafHash(letter));
const headOf = (word: string) => ({ log, size: word.length, root: treeHash(leavesOf(word)) });
const signed = (word: string, more = {}) => signCheckpoint({ ...headOf(word), ...more }, notary);
const pastOf = (word: string, size: number) => ({
  size,
  root: toHex(headOf(word.slice(0, size)).root),
  path: consistencyRanges(size, word.length).map((range) => toHex(treeHash(leavesOf(word).slice(...range)))),
});

test.each([
  ['abc', undefined, 'grew'],
  ['abX', undefined, 'forked'],
  ['ab', undefined, 'shrank'],
  ['abcde', {}, 'grew'],
  ['abXde', {}, 'forked'],
  ['abcde', undefined, 'unproven'],
  ['abcde', { path: 'ab' }, 'unproven'],
  ['abcde', { path: ['zz'] }, 'unproven'],
  ['abcde', { root: 'zz' }, 'unproven'],
  ['abcde', { root: '0'.repeat(64) }, 'unproven'],
])('from abc to %s, with the proof %j, a log %s', (word, edit, growth) =>
  expect(growthOf(headOf('abc'), headOf(word), edit && { ...pastOf(word, 3), ...edit })).toBe(growth),
);

test('a fork is two histories of one log, both signed by its notary', async () => {
  const fork: any = { seen: await signed('abc'), shown: await signed('abXde'), earlier: pastOf('abXde', 3) };
  const others = [
    { ...fork, shown: await signed('abcde'), earlier: pastOf('abcde', 3) },
    { ...fork, shown: await signed('abX', { log: 'f'.repeat(64) }) },
    { ...fork, shown: 'rubbish' },
    null,
  ];

  expect([verifyFork(fork, notary.did), verifyFork(fork, stranger.did)]).toEqual([true, false]);
  expect(others.map((other) => verifyFork(other, notary.did))).toEqual([false, false, false, false]);
});

describe('a cosignature', () => {
  const witness = keyOf(8);
  const typedKey = Buffer.of(4, ...keyFromDid(witness.did));
  const keyId = createHash('sha256').update(`${witness.did}\n`).update(typedKey).digest('hex').slice(0, 8);

  test("has the form that C2SP defines, and leaves the notary's signature whole", async () => {
    const cosigned = await cosign(await signed('abc'), witness, 258_999);
    const { text, signatures } = parseNote(cosigned);
    const { name, bytes } = signatures[1];

    expect(witnessKey(witness.did)).toBe(`${witness.did}+${keyId}+${typedKey.toString('base64')}`);
    expect([name, toHex(bytes.subarray(0, 12))]).toEqual([witness.did, `${keyId}0000000000000102`]);
    expect(verifySignature(witness.did, utf8(`cosignature/v1\ntime 258\n${text}`), bytes.subarray(12))).toBe(true);
    expect([cosignedAt(cosigned, witness.did), verifyCheckpoint(cosigned, notary.did).size]).toEqual([258_000, 3]);
  });

  test('counts only from that witness, under its key id, for that time and whole', async () => {
    const cosigned = await cosign(await signed('abc'), witness, 258_000);
    const { text, signatures } = parseNote(cosigned);
    const { name, bytes } = signatures[1];
    const damaged = [bytes.with(0, bytes[0] ^ 1), bytes.with(11, 3), bytes.subarray(0, 6)].map((other) =>
      formatNote({ text, signatures: [{ name, bytes: other }] }),
    );

    expect(cosignedAt(cosigned, stranger.did)).toBeUndefined();
    for (const note of [...damaged, 'rubbish']) expect(cosignedAt(note, witness.did)).toBeUndefined();
  });

  test('is given only to a signed note', () =>
    expect(cosign('rubbish', witness, 0)).rejects.toThrow('Only a signed note can be cosigned.'));
});
