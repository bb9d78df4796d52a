import { describe, expect, test } from 'vitest';
import { decideWith, mandateWith } from '../../support/policy.js';

const paths = {
  in: ['/project/out/a'],
  root: ['/project/out'],
  sibling: ['/project/output'],
  both: ['/project/out/a', '/etc/a'],
  upper: ['/project/OUT/a'],
  unknown: [],
};
const allowing = (args: object, more = {}) => mandateWith({ allow_calls: [{ tool: 't', args, ...more }] });
const denying = (args: object) => mandateWith({ allow_calls: [{ tool: 't' }], deny_calls: [{ tool: 't', args }] });
const passes = (mandate: any, args: object | string) => decideWith(mandate, 't', args, { paths }).decision === 'allow';

// For each test: values that pass it, values that fail it, and values that it cannot be sure of, as JSON.
const table: [test: object, pass: string[], fail: string[], unsure: string[]][] = [
  [{ equals: 'alice' }, ['"alice"'], ['"bob"', '""'], ['"Alice"', '" alice"', '1', 'true', '{}']],
  [{ in: [1, 2.5] }, ['1', '1.0', '2.50', '25e-1'], ['3', '1.0000000000000000001'], ['"1"', 'true', '1e999']],
  [{ equals: true }, ['true'], ['false'], ['"true"', '1']],
  [{ in: ['a', 1, false] }, ['"a"', '1', 'false'], ['"2"', '0', 'true'], ['{}', '"1"', '"false"']],
  [{ in: ['12', 5] }, ['"12"', '5'], ['13'], ['12', '"5"']],
  [
    { equals: 'boss@a.example' },
    ['"boss@a.example"'],
    ['"Boss <vice.boss@a.example>"'],
    ['"B <Boss@a.example>"', '"x@a.example, boss@a.example"', '"mailto:boss@a.example"'],
  ],
  [{ min: -1, max: 10 }, ['-1', '0', '10'], ['-1.01', '10.000000000000000001'], ['"5"', 'true', '1e-999']],
  [{ matches: 'a.c' }, ['"abc"'], ['"xabc"', '"abcd"', '"abc\\n"'], ['"a\\nc"', '5']],
  [
    { under: ['./out', '/var/none'] },
    ['"in"', '"root"'],
    ['"sibling"'],
    ['"both"', '"upper"', '"unknown"', '"unresolved"', '"toString"', '5'],
  ],
  [
    { host: ['example.com', '*.api.example', 'localhost:8080', 'bücher.example'] },
    [
      'https://example.com/a?b#c',
      'HTTP://EXAMPLE.com.:81',
      'example.com',
      'example.com/a@b',
      'wss://a.b.api.example',
      'localhost:8080/x',
      'https://xn--bcher-kva.example',
    ].map((url) => JSON.stringify(url)),
    [
      'https://app.example.com',
      'https://example.com.evil.test',
      'https://evil.test/example.com',
      'https://api.example',
      'https://evilapi.example',
      'http://localhost',
      'https://exаmple.com',
    ].map((url) => JSON.stringify(url)),
    [
      'https://www.example.com',
      'https://example.com@evil.test',
      'https://evil.test@example.com',
      'https://example.com\\@evil.test',
      'https://exam\tple.com',
      'file://example.com/etc',
      'https:example.com',
      'https:/example.com',
      'https:///example.com',
      'https://%65xample.com',
      'https://example.com/\r\nHost: x',
      '',
      5,
    ].map((url) => JSON.stringify(url)),
  ],
  [
    { email_domain: 'example.com' },
    ['"a.b+c@example.com"', '"A@EXAMPLE.COM"', '"Ann Lee <a@example.com>"'],
    ['"a@evil.test"', '"a@sub.example.com"', '"a@example.com.evil.test"'],
    [
      '"a@evil.test,b@example.com"',
      '"a@evil.test@example.com"',
      '"a%evil.test@example.com"',
      '"a@evil.test <b@example.com>"',
      '"a@example.com\\nBcc: e@evil.test"',
      '"example.com"',
      '5',
    ],
  ],
];

describe.each(table)('%j', (rule, pass, fail, unsure) => {
  const outcomes = (value: string) => ({
    allowed: passes(allowing({ x: rule }), `{"x":${value}}`),
    denied: !passes(denying({ x: rule }), `{"x":${value}}`),
  });
  test.each(pass)('%s passes', (value) => expect(outcomes(value)).toEqual({ allowed: true, denied: true }));
  test.each(fail)('%s fails', (value) => expect(outcomes(value)).toEqual({ allowed: false, denied: false }));
  test.each(unsure)('%s is refused either way', (value) =>
    expect(outcomes(value)).toEqual({ allowed: false, denied: true }),
  );

  test('a list is allowed when all of it passes, and denied when any of it does', () => {
    expect(outcomes(`[${pass[0]},[${pass[0]}]]`)).toEqual({ allowed: true, denied: true });
    expect(outcomes(`[${pass[0]},${fail[0]}]`)).toEqual({ allowed: false, denied: true });
  });

  test.each(['{}', '{"x":null}', '{"x":[]}'])('%s satisfies it only when it is optional', (args) => {
    const optional = { x: { ...rule, optional: true } };
    expect([passes(allowing({ x: rule }), args), passes(allowing(optional), args)]).toEqual([false, true]);
    expect([passes(denying({ x: rule }), args), passes(denying(optional), args)]).toEqual([true, false]);
  });

  test('optional does not excuse a wrong value', () => {
    expect(passes(allowing({ x: { ...rule, optional: true } }), `{"x":${unsure.at(-1)}}`)).toBe(false);
  });
});

test('null can be asked for by name', () => {
  expect([
    passes(allowing({ x: { equals: null } }), { x: null }),
    passes(allowing({ x: { equals: null } }), {}),
  ]).toEqual([true, false]);
  expect([passes(denying({ x: { equals: null } }), { x: null }), passes(denying({ x: { equals: null } }), {})]).toEqual(
    [false, true],
  );
});

test('a rule on one argument does not leave the others free', () => {
  const rule = { to: { equals: 'a' }, body: 'any' };
  expect(passes(allowing(rule), { to: 'a', body: { any: ['thing'] } })).toBe(true);
  expect(passes(allowing(rule), { to: 'a' })).toBe(true);
  expect(decideWith(allowing(rule), 't', { to: 'a', bcc: 'e' })).toMatchObject({
    code: 'argument_refused',
    reason: expect.stringMatching(/"bcc" is not one/),
  });
  expect(passes(allowing(rule, { other_args: 'allow' }), { to: 'a', bcc: 'e' })).toBe(true);
  expect([passes(allowing({}), {}), passes(allowing({}), { a: 1 })]).toEqual([true, false]);
  const closed = mandateWith({ allow_calls: [{ tool: 't', other_args: 'deny' }] });
  expect([passes(closed, {}), passes(closed, { a: 1 })]).toEqual([true, false]);
});

test('dotted paths go through objects and lists, and close what they pass', () => {
  const mandate = allowing({ 'mail.to.address': { equals: 'a' }, 'mail.subject': 'any', 'extra.note': 'any' });
  expect(passes(mandate, { mail: { to: [{ address: 'a' }, { address: 'a' }], subject: 's' }, extra: null })).toBe(true);
  for (const args of [
    { mail: { to: [{ address: 'a' }, { address: 'e' }] } },
    { mail: { to: [{ address: 'a' }, {}] } },
    { mail: { to: [{ address: 'a' }, null] } },
    { mail: { to: [{ address: 'a' }, 'e'] } },
    { mail: { to: [{ address: 'a' }, { address: 'a', bcc: 'e' }] } },
    { mail: { to: { address: 'a' }, cc: 'e' } },
    { mail: { to: { address: 'a' } }, extra: 'text' },
    { mail: { to: { address: 'a' } }, 'extra.note': 'text' },
  ]) {
    expect(passes(mandate, args), JSON.stringify(args)).toBe(false);
  }
  expect(decideWith(mandate, 't', { mail: { to: { address: 'a' } }, extra: 'x' }).reason).toContain('"extra"');
});

test('a plain value where a path goes on is not taken for a missing one', () => {
  const optional = allowing({ 'to.address': { equals: 'a', optional: true } }, { other_args: 'allow' });
  expect([passes(optional, { to: null }), passes(optional, { to: 'e' })]).toEqual([true, false]);
  expect([
    passes(denying({ 'to.address': { equals: 'e' } }), {}),
    passes(denying({ 'to.address': { equals: 'e' } }), { to: 'x' }),
  ]).toEqual([true, false]);
});

test.each([{ To: 'e' }, { TO: 'e' }, { taſk: { id: 'e' } }, { 'task.id': 'e' }, { task: { id: 'a', ID: 'e' } }])(
  '%j could be read in place of a constrained key',
  (extra) => {
    const given = { to: 'a', task: { id: 'a' }, 'to.x': 1, tasks: 1 };
    const open = allowing({ to: { equals: 'a' }, 'task.id': { equals: 'a' } }, { other_args: 'allow' });
    expect(passes(open, given)).toBe(true);
    expect(decideWith(open, 't', { ...given, ...extra })).toMatchObject({
      decision: 'deny',
      reason: expect.stringContaining('could be taken for'),
    });
    expect(
      passes(denying({ to: { equals: 'e' } }), { ...given, ...extra }) &&
        passes(denying({ 'task.id': { equals: 'e' } }), { ...given, ...extra }),
    ).toBe(false);
  },
);

test('inherited properties are not arguments', () => {
  expect(passes(denying({ constructor: 'any' }), {})).toBe(true);
});

test('a deny rule needs all its arguments to match, and ignores the rest', () => {
  const mandate = denying({ branch: { equals: 'main' }, force: 'any' });
  expect(
    [{ branch: 'main' }, { branch: 'dev', force: 1 }, { branch: 'main', force: 1, more: 1 }].map((args) =>
      passes(mandate, args),
    ),
  ).toEqual([true, true, false]);
});

test('an expression that backtracks without end elsewhere is decided', () => {
  expect(passes(allowing({ x: { matches: '(a+)+' } }), { x: `${'a'.repeat(5000)}!` })).toBe(false);
});

test('folders end at a separator, on Windows and at the root too', () => {
  const inside = (folder: string, path: string) =>
    decideWith(allowing({ x: { under: folder } }), 't', { x: 'p' }, { paths: { p: [path] } }).decision;
  expect([
    inside('/', '/a'),
    inside('C:\\out', 'C:\\out\\a'),
    inside('C:\\out', 'C:\\output'),
    inside('/out', '/out\\a'),
  ]).toEqual(['allow', 'allow', 'deny', 'deny']);
});

test.each([
  [{ equals: 'a' }, 'b\u202e', 'is "b\\u{202e}", but must be "a".'],
  [{ in: [1, 2, 3, 4, 5, 6, 7, 8] }, 0, 'is 0, but must be one of 1, 2, 3, 4, 5, 6, 7, 8.'],
  [{ in: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10] }, 0, 'is 0, but must be one of 1, 2, 3, 4, 5, 6, 7, 8 or 2 more.'],
  [{ min: 1 }, 0, 'is 0, but must be a number of at least 1.'],
  [{ max: 1 }, { k: 'v'.repeat(200) }, `is {"k":"${'v'.repeat(114)}, but must be a number of at most 1.`],
  [{ matches: 'a' }, undefined, 'is missing, and must be text that matches "a".'],
  [{ under: './out' }, 'sibling', 'is "sibling", but must be a path that really is inside "/project/out".'],
  [{ host: 'a.test' }, 'b.test', 'is "b.test", but must be a plain web address on a.test.'],
  [{ email_domain: 'a.test' }, 'b', 'is "b", but must be one mail address at a.test.'],
])('a refusal by %j says what would pass', (rule, x, sentence) => {
  expect(decideWith(allowing({ x: rule }), 't', { x }, { paths }).reason).toBe(`The argument "x" ${sentence}`);
});
