import { expect, test } from 'vitest';
import { sha256Hex } from '../../../src/core/keys/bytes.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { newStatement, signStatement } from '../../../src/core/keys/statement.js';
import { assetKey, lineage, rootName } from '../../../src/core/mandate/mandate.js';
import { matchesPattern } from '../../../src/core/mandate/pattern.js';
import { provenanceModes } from '../../../src/core/mandate/sections/provenance.js';
import { logId, mandateId, signMandate } from '../../../src/core/mandate/sign.js';
import { newLease, newVote } from '../../../src/core/mandate/statements.js';
import { verifySignedMandate } from '../../../src/core/mandate/verify.js';
import { whyNotBallot } from '../../../src/services/guardians/ballot.js';
import { mandateWith } from '../../support/policy.js';

const principal = signerFromSeed();
const terms: any = { format: 1, name: 'm', principal: principal.did, scope: { valid_until: '2030-01-01T00:00:00Z' } };

test('a mandate is what its own principal signed, under the hash of its terms, until it ends', async () => {
  const signed = await signMandate(terms, principal);
  expect(signed).toMatchObject({ type: 'mandate', expires: '2030-01-01T00:00:00.000Z' });
  expect(verifySignedMandate(signed)).toEqual({ ok: true, mandate: { ...terms, id: mandateId(terms), signed } });
  for (const [other, reason] of [
    [{}, 'is malformed'],
    [await signMandate(terms, signerFromSeed()), 'has no valid signature'],
    [await signStatement(newStatement('mandate', 'other', terms, 0), principal), 'does not hash to its id'],
    [await signMandate({ ...terms, format: 2 }, principal), 'has a newer format'],
  ] as const)
    expect(verifySignedMandate(other)).toMatchObject({ ok: false, reason: expect.stringContaining(reason) });
});

test('a log is named by its first principal and its root mandate', () => {
  expect(logId('did', 'm')).toBe(sha256Hex('proof-of-mandate/log/v1\ndid\nm'));
  expect([rootName('ab/c/d'), lineage('ab/c/d'), assetKey('usd')]).toEqual(['ab', ['ab', 'ab/c', 'ab/c/d'], 'USD']);
});

test('a mandate file can name each mode of provenance, each trait and each list of arguments', () => {
  const traits = ['untrusted', 'sensitive', 'changes', 'sends', 'destroys', 'credentials'];
  const lists = { destinations: ['a'], user_words: ['b'], not_copied: ['c'], reads: ['d'], writes: ['e'] };
  expect(provenanceModes).toEqual(['off', 'values', 'rule-of-two']);
  const more = { provenance: 'values', tools: [{ tool: 't', traits, ...lists }] };
  expect(mandateWith({ allow_calls: [{ tool: 't' }] }, more)).toMatchObject(more);
});

test.each([
  ['ab', 'ab', 'abc b'],
  ['a*', 'a abc', 'ba'],
  ['*c', 'c abc', 'cb'],
  ['ab*ba', 'abba abxba', 'aba'],
  ['*b*b*', 'bb abxbc', 'b a'],
  ['a*bc*c', 'abcc', 'abc'],
])('the pattern %s covers %s, and not %s', (pattern, covered, others) =>
  expect(`${covered} ${others}`.split(' ').filter((name) => matchesPattern(pattern, name))).toEqual(covered.split(' ')),
);

const vote = () => newVote({ id: 'id', epoch: 3 }, { action: 'freeze' }, 0);
const lease = () => newLease({ id: 'id', name: 'm', heartbeat: 1000 }, 1000);

test('a vote lasts a day, and a lease one heartbeat', () => {
  const [subject, issued] = [{ action: 'freeze', epoch: 3 }, '1970-01-01T00:00:01.000Z'];
  expect(vote()).toMatchObject({ type: 'vote', mandate: 'id', subject, expires: '1970-01-02T00:00:00.000Z' });
  expect(lease()).toMatchObject({ type: 'lease', subject: { issued }, expires: '1970-01-01T00:00:02.000Z' });
  expect(() => newLease({ id: 'id', name: 'm' }, 0)).toThrow('m has no heartbeat');
});

test('a guardian hears before signing why a vote or a lease could not count', () => {
  const why = (statement, change) => whyNotBallot({ ...statement, ...change });
  for (const expires of ['2030-01-01T00:00Z', '2030-01-01T00:00+09:00', '2030-01-01T00:00-0900'])
    expect([why(vote(), { expires }), why(lease(), { expires })]).toEqual([undefined, undefined]);
  for (const expires of ['2030-01-01T00:00', '2030-13-01T00:00Z', '1 Jan 2030 00:00Z (x)', ['2030-01-01T00:00Z']])
    expect(why(vote(), { expires })).toContain('"expires" is not a time');
  expect([whyNotBallot(null), why(vote(), { type: 'grant' })]).toEqual(Array(2).fill(expect.stringMatching('"type"')));
  expect(why(vote(), { more: 1 })).toContain('and nothing else');
  expect(why(lease(), { subject: { issued: '2030-01-01' } })).toContain('"issued" is not a time');
  for (const action of ['refreeze', 'freezer']) expect(why(vote(), { subject: { action } })).toContain('"action"');
  expect(why(vote(), { subject: { action: 'revoke', epoch: '3' } })).toContain('"epoch"');
});
