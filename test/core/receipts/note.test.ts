import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { keyFromDid } from '../../../src/core/keys/did.js';
import { checkpointText, signCheckpoint } from '../../../src/core/receipts/checkpoint.js';
import { formatNote, signNote } from '../../../src/core/receipts/note.js';
import {
  formatVerifierKey,
  isSignedBy,
  parseCheckpoint,
  parseNote,
  verifyCheckpoint,
} from '../../../src/verify/checkpoint.js';
import { log, notary, stranger } from './support.js';

const key = { name: 'example', did: notary.did };
const line = '— a AAAAAAA=\n';
const root = new Uint8Array(32);
const encodedRoot = Buffer.from(root).toString('base64');

test('a verifier key is its name, its id and its typed key', () => {
  const typed = Buffer.of(1, ...keyFromDid(notary.did));
  const id = createHash('sha256').update('example\n').update(typed).digest('hex').slice(0, 8);
  const text = `example+${id}+${typed.toString('base64')}`;
  expect(formatVerifierKey(key)).toBe(text);
});

test('a note is its text up to the last blank line, and up to 100 signatures', () => {
  const text = `one\n\ntwo\x7f\x9f\n\n${line}${line}`;
  const signature = { name: 'a', bytes: new Uint8Array(5) };
  expect(parseNote(text)).toEqual({ text: 'one\n\ntwo\x7f\x9f\n', signatures: [signature, signature] });
  expect(formatNote(parseNote(text))).toBe(text);
  expect(parseNote(`\n\n${line.repeat(100)}`).signatures).toHaveLength(100);
  expect(parseNote(`\n\n${line.repeat(101)}`)).toBeUndefined();
});

test.each([
  `x${line}`,
  `a\n\n${line.trim()}x`,
  `a\tb\n\n${line}`,
  `\ud800\n\n${line}`,
  `a\n\n ${line}`,
  'a\n\n— a AAAAAAA= x\n',
  'a\n\n— a+b AAAAAAA=\n',
  'a\n\n— a AAAAAA==\n',
  'a\n\n— a !\n',
])('%j is not a note', (text) => expect(parseNote(text)).toBeUndefined());

test("others' signatures are ignored, and a false one in the key's name spoils the note", async () => {
  const unsigned = { text: 'text\n', signatures: [] };
  const note = await signNote(await signNote(unsigned, 'example', stranger), 'example', notary);
  const [theirs, ours] = note.signatures;
  const forged = { ...ours, bytes: ours.bytes.with(10, ours.bytes[10] ^ 1) };
  const holds = (...signatures) => isSignedBy({ ...note, signatures }, key);
  expect([holds(theirs, ours), holds(ours, { ...forged, name: 'another' })]).toEqual([true, true]);
  expect([holds(), holds(theirs), holds(ours, forged)]).toEqual([false, false, false]);
});

test('a checkpoint is three lines, and counts only from its notary', async () => {
  expect(checkpointText({ log, size: 12, root })).toBe(`proof-of-mandate/${log}\n12\n${encodedRoot}\n`);
  for (const size of [0, 999_999_999_999_999]) {
    const text = await signCheckpoint({ log, size, root }, notary);
    expect(verifyCheckpoint(text, notary.did)).toMatchObject({ log, size, root });
    expect(verifyCheckpoint(text, stranger.did)).toBeUndefined();
  }
  expect(verifyCheckpoint('', notary.did)).toBeUndefined();
});

test.each([
  `x/proof-of-mandate/${log}\n1\n${encodedRoot}\n`,
  `proof-of-mandate/${log}\n01\n${encodedRoot}\n`,
  `proof-of-mandate/${log}\n${10 ** 15}\n${encodedRoot}\n`,
  `proof-of-mandate/${log}\n1\nAAAA\n`,
  `proof-of-mandate/${log}\n1\n!\n`,
  `proof-of-mandate/${log}\n1\n${encodedRoot}\nmore\n`,
])('%j is not a checkpoint', (text) => expect(parseCheckpoint(`${text}\n${line}`)).toBeUndefined());
