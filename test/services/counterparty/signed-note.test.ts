import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  formatNote,
  formatVerifierKey,
  isSignedBy,
  parseNote,
  parseVerifierKey,
} from '../../../src/core/receipts/note.js';
import { hasShared, shared } from '../../support/outside.js';

describe.skipIf(!hasShared).each(['c2sp-example', 'go-two-signers'])('the published note %s', (name) => {
  const read = (extension) => readFileSync(shared('vectors/signed-note', `${name}.${extension}`), 'utf8');
  const key = () => parseVerifierKey(read('vkey').trim())!;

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
