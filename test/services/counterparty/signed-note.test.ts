import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { didFromKey } from '../../../src/core/keys/did.js';
import { formatNote } from '../../../src/core/receipts/note.js';
import { formatVerifierKey, isSignedBy, parseNote } from '../../../src/verify/checkpoint.js';
import { hasShared, shared } from '../../support/outside.js';

describe.skipIf(!hasShared).each(['c2sp-example', 'go-two-signers'])('the published note %s', (name) => {
  const read = (extension) => readFileSync(shared('vectors/signed-note', `${name}.${extension}`), 'utf8');
  const key = () => {
    const [name, , ...encoded] = read('vkey').trim().split('+');
    return { name: name!, did: didFromKey(Buffer.from(encoded.join('+'), 'base64').subarray(1)) };
  };

  test('verifies, and is written back byte for byte', () => {
    const note = parseNote(read('note'))!;
    expect(isSignedBy(note, key())).toBe(true);
    expect(formatNote(note)).toBe(read('note'));
    expect(formatVerifierKey(key())).toBe(read('vkey').trim());
  });

  test('fails with its text changed, or under another key name', () => {
    expect(isSignedBy(parseNote(`x${read('note')}`)!, key())).toBe(false);
    expect(isSignedBy(parseNote(read('note'))!, { ...key(), name: 'other' })).toBe(false);
  });
});
