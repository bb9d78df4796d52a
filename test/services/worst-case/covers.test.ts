import { expect, test } from 'vitest';
import { allowsAllOf, canCarry, deniesAllOf, overlap } from '../../../src/services/worst-case/covers.js';
import { areNear, common, routesThrough, rulesTouching } from '../../../src/services/worst-case/routes.js';
import { allowing, ruleOf, termsWith } from './support.js';

const on = (x, more = {}) => ruleOf({ args: { x }, ...more });

test.each([
  ['a*', 'ab', 'ab'],
  ['a*', 'ab*', 'ab*'],
  ['a*', '*z', 'a*z'],
  ['ab*z', 'a*yz', 'ab*yz'],
  ['a*', 'b*', undefined],
  ['a*', 'b', undefined],
  ['ab*', 'a', undefined],
  ['a', 'b', undefined],
])('the tools of both %s and %s are %s', (a, b, both) => expect([overlap(a, b), overlap(b, a)]).toEqual([both, both]));

test('the middles of two patterns follow one another', () => expect(overlap('*a*', '*b*')).toBe('*a*b*'));

test('two rules share tools only on one server, and are near in any letter case', () => {
  const servers = [
    ['s', 's'],
    ['s', undefined],
    [undefined, 's'],
    ['s', 'other'],
  ];

  expect(servers.map(([a, b]) => common({ tool: 't', server: a }, { tool: '*', server: b })?.server)).toEqual([
    's',
    's',
    's',
    undefined,
  ]);
  expect([areNear({ tool: 'T' }, { tool: 't*' }), areNear({ tool: 'u' }, { tool: 't*' })]).toEqual([true, false]);
});

test('a route through a chain has a rule of each mandate, and skips a pattern that an exact rule shadows', () => {
  const chain = [
    allowing({ tool: 'a*', server: 's' }, { tool: 'ab' }, { tool: 'c' }),
    allowing({ tool: '*z' }, { tool: 'ab' }),
  ];

  const routes = routesThrough(chain.map(termsWith));

  expect(routes.map(({ rules, ...route }) => ({ ...route, rules: rules.map(({ tool }) => tool) }))).toEqual([
    { tool: 'a*z', server: 's', place: 'allow_calls[0]', rules: ['*z', 'a*'] },
    { tool: 'ab', place: 'allow_calls[1]', rules: ['ab', 'ab'] },
  ]);
  expect(routesThrough([])).toEqual([]);
});

test.each([
  ['any', { max: 5 }],
  [{ in: ['a', 'b'] }, { in: ['a'] }],
  [{ in: ['a', null] }, { in: ['a'] }],
  [{ in: ['a', 'b', null] }, { in: ['a', null] }],
  [{ max: 5, optional: true }, { in: [5, null] }],
  [{ max: 5, optional: true }, { max: 5 }],
  [{ min: 1, max: 5 }, { in: [1, 5] }],
  [{ min: 1 }, { min: 2 }],
  [{ max: 5 }, { max: 4 }],
  [{ min: 1 }, { min: 1, max: 5 }],
  [{ max: 5 }, { min: 1, max: 5 }],
  [{ matches: 'h.*' }, { matches: 'h.*', host: 'a.test' }],
  [{ host: 'a.test' }, { matches: 'h.*', host: 'a.test' }],
  [{ under: ['/a', '/b'] }, { under: '/a/c' }],
  [{ host: '*.a.test' }, { host: 'b.a.test' }],
  [{ email_domain: ['a.test', 'b.test'] }, { email_domain: 'a.test' }],
])('%j takes in all of %j, and not the other way', (wide, narrow) =>
  expect([allowsAllOf(on(wide), on(narrow)), allowsAllOf(on(narrow), on(wide))]).toEqual([true, false]),
);

test.each([
  [{ min: 1, max: 5 }, { in: [1, 6] }],
  [{ max: 5 }, { in: [null] }],
  [{ max: 5 }, { in: ['5'] }],
  [{ matches: 'a+' }, { matches: 'b+' }],
  [{ under: '/a' }, { host: 'a.test' }],
])('neither of %j and %j takes in the other', (a, b) =>
  expect([allowsAllOf(on(a), on(b)), allowsAllOf(on(b), on(a))]).toEqual([false, false]),
);

test('a rule that closes its arguments takes in only one that is closed to no more of them', () => {
  const [open, closed, none] = [ruleOf({}), on('any'), ruleOf({ other_args: 'deny' })];
  const more = ruleOf({ args: { x: 'any', y: 'any' } });

  expect(
    [open, on('any', { other_args: 'allow' }), more].map((wide) => [
      allowsAllOf(wide, closed),
      allowsAllOf(closed, wide),
    ]),
  ).toEqual([
    [true, false],
    [true, false],
    [true, false],
  ]);
  expect([allowsAllOf(closed, none), allowsAllOf(none, closed)]).toEqual([true, false]);
  expect(['x', 'x.y', 'xy'].map((argument) => canCarry(closed, argument))).toEqual([true, true, false]);
});

test('an argument that is only optional has no test', () =>
  expect(allowsAllOf(on({ optional: true }), on('any'))).toBe(true));

test('an amount may be a string, which only a rule that reads it as an amount can judge', () => {
  const paying = (x) => ({ ...on(x), spend: { asset: 'USD', arg: 'x', decimals: 0 } });

  expect([paying({ max: 5 }), paying({ in: ['5'] })].map((inner) => allowsAllOf(paying({ max: 5 }), inner))).toEqual([
    true,
    true,
  ]);
  expect([paying({ max: 5 }), paying({ in: [5] })].map((inner) => allowsAllOf(on({ max: 5 }), inner))).toEqual([
    false,
    true,
  ]);
});

test('a deny rule takes in an allow rule when each of its tests is sure to match', () => {
  const denial = ruleOf({ args: { x: { max: 5 }, y: { in: ['a'] } } });
  const both = ruleOf({ args: { x: { max: 4 }, y: { in: ['a'] } } });

  expect([both, on({ max: 4 }), ruleOf({})].map((rule) => deniesAllOf(denial, rule))).toEqual([true, false, false]);
  expect([{ max: 4 }, { max: 6 }, { in: ['4'] }].map((x) => deniesAllOf(denial, on(x), 'y'))).toEqual([
    true,
    false,
    false,
  ]);
  expect(deniesAllOf(on('any'), on('any'))).toBe(false);
});

test('a rule with a test never takes in one with no arguments', () =>
  expect(allowsAllOf(on({ max: 5 }, { other_args: 'allow' }), ruleOf({}))).toBe(false));

test('the rules that touch a name are those that apply to it, and those that touch a pattern all that are near', () => {
  const mandate = termsWith({
    ...allowing({ tool: 'a*' }, { tool: 'ab' }, { tool: 'c' }),
    deny_calls: [{ tool: 'AC' }],
  });

  expect(['ab', 'a*'].map((tool) => rulesTouching(mandate, { tool }).map((rule) => rule.tool))).toEqual([
    ['ab'],
    ['a*', 'ab', 'AC'],
  ]);
});
