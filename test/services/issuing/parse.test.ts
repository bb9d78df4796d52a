import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { didFromKey } from '../../../src/core/keys/did.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { formatDuration } from '../../../src/core/mandate/time.js';
import { InputError } from '../../../src/core/operation/errors.js';
import { parseDuration, parseMoment } from '../../../src/services/issuing/file/time.js';
import { issuedAt, termsOf } from '../../support/policy.js';

const clean = `name: payouts
heartbeat: 5m
scope:
  valid_until: 30d
  spend:
    - asset: USD
      cap: 50
      rate_limit: { amount: 500, per: 24h }
  allow_calls:
    - tool: pay
      args: { to: { in: [alice, bob] }, memo: any }
      spend: { asset: USD, arg: amount }
      approval: { above: 25 }
    - tool: write_file
      args: { path: { under: ./out } }
      approval: required
`;
const edited = (from: string, to: string) => {
  expect(clean).toContain(from);
  return () => termsOf(clean.replace(from, to));
};

test('defaults, durations, amounts and paths are resolved', () => {
  expect(termsOf(clean)).toMatchObject({
    heartbeat: 300_000,
    scope: {
      valid_until: '2030-01-31T00:00:00.000Z',
      spend: [{ asset: 'USD', cap: '50', rate_limit: { amount: '500', per: 86_400_000 } }],
      allow_calls: [
        {
          args: { to: { in: ['alice', 'bob'] }, memo: {} },
          spend: { decimals: 0 },
          approval: { above: '25', approvers: 1 },
        },
        { args: { path: { under: ['/project/out'] } }, approval: { approvers: 1 } },
      ],
      deny_calls: [],
      otherwise: 'deny',
    },
  });
});

test.each([
  ['CRLF', clean.replaceAll('\n', '\r\n')],
  ['a byte-order mark', `\ufeff${clean}`],
  ['blank lines and comments', `\n# A note\n\n${clean.replaceAll('\n', '\n\n')}`],
  ['JSON', JSON.stringify(parse(clean), null, '\t')],
  [
    'other spellings',
    clean.replace('required', 'Required').replace('30d', '30 Days').replace('cap: 50', 'cap: "50.00"'),
  ],
])('a file with %s reads the same', (_, text) => {
  expect(termsOf(text)).toEqual(termsOf(clean));
});

test('numbers are never rounded, and what only looks like a number stays text', () => {
  const { scope } = termsOf(
    clean
      .replace('cap: 50', 'cap: 9007199254740993.000000000000000001')
      .replace('alice, bob', '0x12ab, 007, +4912, 9007199254740993'),
  );
  expect(scope.spend[0]?.cap).toBe('9007199254740993.000000000000000001');
  expect(scope.allow_calls[0]?.args?.to?.in).toEqual(['0x12ab', '007', '+4912', { number: '9007199254740993' }]);
});

test.each([
  ['cap: 50', 'capp: 50', /^m\.yaml:7: scope\.spend\[0\]\.capp: unknown key\. Did you mean "cap"\?/],
  ['heartbeat', 'Heartbeat', /^m\.yaml:2: Heartbeat: unknown key\. Did you mean "heartbeat"/],
  ['{ under:', '{ undr:', /^m\.yaml:15: .*path\.undr: unknown key\. Did you mean "under"/],
  ['{ above', '{ abov', /^m\.yaml:13: .*Did you mean "above"/],
  ['valid_until', 'valid_untill', /^m\.yaml:4: .*Did you mean "valid_until"/],
  ['  valid_until: 30d\n', '', /^m\.yaml:3: scope\.valid_until: is required/],
  ['cap: 50', 'cap: 1,000', /:7: .*comma/],
  ['amount: 500', 'amount: 1,500', /:8: .*comma/],
  ['cap: 50', 'cap: $50', /:7: .*currency sign/],
  ['cap: 50', 'cap: -1', /:7: .*negative/],
  ['cap: 50', 'cap: .inf', /:7: .*not a plain decimal/],
  ['cap: 50', 'cap:', /:7: .*has no value/],
  ['cap: 50', 'cap: 50\n      cap: 5000', /:8: .*unique/],
  ['5m', '300', /:2: .*has no unit/],
  ['5m', '0s', /:2: .*longer than zero/],
  ['30d', '1M', /:4: .*minutes or months/],
  ['30d', '2020-01-01', /:4: .*in the past/],
  ['30d', '03/04/2031', /:4: .*day or its month first/],
  ['30d', '2031-01-01T09:00', /:4: .*no time zone/],
  ['30d', '2031-02-30', /:4: .*not a day/],
  ['memo: any', 'memo: alice', /:11: .*takes `any` or a test/],
  ['memo: any', 'memo: {}', /:11: .*has no test/],
  ['memo: any', 'memo: { min: 5, max: 1 }', /:11: .*`min` above/],
  ['memo: any', 'memo: { min: x, max: 1 }', /:11: .*not a plain number/],
  ['memo: any', 'memo: { matches: "(?=a)" }', /:11: .*RE2/],
  ['memo: any', 'memo: { host: "https://a.example/x" }', /:11: .*not a host/],
  ['memo: any', '__proto__: any', /:11: __proto__/],
  ['./out', '"./out/**"', /:15: .*wildcard/],
  ['{ asset: USD, arg', '{ asset: EUR, arg', /:12: .*EUR has no limit/],
  ['approval: required', 'approval: { above: 1 }', /:16: .*needs `spend`/],
  ['approval: required', 'approval: false', /:16: .*approval/],
  ['tool: pay', 'tool: *', /:10: /],
  ['tool: pay', 'tool: *_file', /:10: .*quotes/],
  ['name: payouts', 'name: ../x', /:1: name/],
  ['name: payouts', 'name: payouts\nagent: did:key:zNope', /:2: agent: .*did:key/],
  ['name: payouts', `name: payouts\nagent: ${didFromKey(new Uint8Array(32))}`, /:2: agent: .*not a usable/],
  [
    'name: payouts',
    `name: payouts\nguardians: { quorum: 2, members: [${signerFromSeed().did}] }`,
    /:2: guardians: .*quorum larger/,
  ],
  ['  allow_calls:', '  deny_calls:', /:1[236]: .*unknown key/],
  [clean, '', /^m\.yaml:1: the mandate/],
  [clean, `${clean}---\nname: other\n`, /a second document/],
])('%j written as %j names its line and cause', (from, to, message) => {
  expect(edited(from, to)).toThrow(InputError);
  expect(edited(from, to)).toThrow(message);
});

test('however a file is damaged, it is read or refused with a line', () => {
  const junk = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 3 }),
    fc.constantFrom(': ', '- ', '[', '{', '*a', '&a ', '!!set ', '\t', '\n', '? ', '<<: ', '"'),
  );
  fc.assert(
    fc.property(fc.nat(clean.length), fc.nat(12), junk, (at, cut, inserted) => {
      try {
        termsOf(clean.slice(0, at) + inserted + clean.slice(at + cut));
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
        expect((error as Error).message).toMatch(/^m\.yaml:\d+: /);
      }
    }),
    { numRuns: 300 },
  );
});

describe('times', () => {
  test.each([
    ['2030-01-31', '2030-01-31T00:00:00Z'],
    ['2030/1/31', '2030-01-31T00:00:00Z'],
    ['31.01.2030', '2030-01-31T00:00:00Z'],
    ['1/31/2030', '2030-01-31T00:00:00Z'],
    ['31 January 2030', '2030-01-31T00:00:00Z'],
    ['Jan 31st, 2030', '2030-01-31T00:00:00Z'],
    ['31-Jan-2030 5:30 pm UTC', '2030-01-31T17:30:00Z'],
    ['2030-01-31T09:00:00+09:00', '2030-01-31T00:00:00Z'],
    ['2030-01-31 09:00 -0530', '2030-01-31T14:30:00Z'],
    ['2030-01-31t09:00:00.250z', '2030-01-31T09:00:00.250Z'],
    ['1h30m', '2030-01-01T01:30:00Z'],
  ])('%s is %s', (written, meant) => {
    expect(parseMoment(written, issuedAt)).toBe(Date.parse(meant));
  });

  test('a duration reads back as it is printed', () => {
    fc.assert(
      fc.property(
        fc.integer({ min: 1, max: 1e6 }),
        fc.constantFrom(1, 1000, 60_000),
        (count, unit) => parseDuration(formatDuration(count * unit)) === count * unit,
      ),
    );
  });
});
