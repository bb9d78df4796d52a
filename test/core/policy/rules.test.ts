import { describe, expect, test } from 'vitest';
import { compile } from '../../../src/core/policy/decide.js';
import { indexRules, mightName } from '../../../src/core/policy/rules.js';

const scopeWith = (allow_calls: object[], more = {}): any => ({ allow_calls, deny_calls: [], spend: [], ...more });
const assess = (scope, tool: string, args = {}, context = {}) =>
  compile({ scope } as any).assess({ tool, args, context });

test('a name that a host may have flattened meets its signs as any other, and no other name does', () => {
  const names = ['a_b', 'A-B', 'ab', 'a b', 'a.b!'];
  expect(names.filter((name) => mightName('a.b', name))).toEqual(['a_b', 'A-B']);
  expect([mightName('a!*', 'a.b'), mightName('*_a', '.a'), mightName('a_', 'a.')]).toEqual([false, false, false]);
});

test.each([
  [{ tool: 'c', server: 'a__b' }, 'mcp__a__b__c', {}, true],
  [{ tool: 'b__c', server: 'a' }, 'c', { server: 'a__b' }, true],
  [{ tool: 'c', server: 'a' }, 'mcp__b__c', { builtin: true }, false],
  [{ tool: 'c' }, 'other__a__c', {}, false],
  [{ tool: 'c' }, 'mcp____c', {}, false],
  [{ tool: 'c', server: 'a' }, 'c', { server: 'unknown' }, true],
  [{ tool: 'GET /a/b' }, 'GET /a%2Fb/', {}, true],
  [{ tool: 'GET /a', server: 'a' }, 'GET /a', { server: 'b' }, false],
  [{ tool: 'GET ' }, 'GET /', {}, false],
  [{ tool: 'a/b' }, 'a/b/', {}, false],
  [{ tool: 'aGET /b' }, 'aGET /b/', {}, false],
])('a deny of %j holds for %s at %j: %s', (rule, tool, at, holds) =>
  expect(indexRules(scopeWith([], { deny_calls: [rule] }))(tool, at).deny.length > 0).toBe(holds),
);

test('a call meets the rules of all that it might be, and only its own allow it', () => {
  const rules = [
    { tool: 'p*' },
    { tool: 'pay', server: 'a' },
    { tool: 'p*', server: 'b' },
    { tool: 'put' },
    { tool: 'PUT' },
  ];
  const scope = scopeWith([...rules, { tool: 'p.x' }]);
  const met = (tool, at = {}) => {
    const { allow, readings } = indexRules(scope)(tool, at);
    return [allow, ...readings].map((some) => some.map(({ place }) => place.at(-2)).join('')).join(' ');
  };
  expect([met('pay'), met('pay', { server: 'a' }), met('pay', { builtin: true })]).toEqual(['0 1 02', '1', '0']);
  expect([met('put'), met('p_x', { builtin: true })]).toEqual(['3', '0 5']);
  expect(compile({ scope } as any).rulesFor('pay', undefined).readings).toEqual([]);
  expect(compile({ scope } as any).rulesFor('pay', 'a').allow).toHaveLength(1);
  expect(assess(scope, 'pay').rules).toEqual([rules[0]]);
});

test('a refusal names a server only where the call does not, and the probe is never in scope', () => {
  const scope = scopeWith([{ tool: '*' }], { deny_calls: [{ tool: 'pay', server: 'a' }] });
  expect([{}, { server: 'a' }].map((context) => assess(scope, 'pay', {}, context).verdict.reason)).toEqual([
    'The mandate forbids "pay" on the server "a", which this call might reach.',
    'The mandate forbids "pay".',
  ]);
  expect(assess(scope, 'mandate_probe').verdict).toMatchObject({
    code: 'probe',
    reason: expect.stringMatching('only tests'),
  });
  expect(compile({ scope } as any).inScope('mandate_probe', undefined)).toBe(false);
});

test("text is read as a number or a truth only in a request's query, headers or form", () => {
  const form = { facts: { content_type: 'application/x-www-form-urlencoded' } };
  const passes = (terms, args, { tool = 'POST /a', path = 'query.n', context = {} } = {}) =>
    assess(scopeWith([{ tool, args: { [path]: terms } }]), tool, args, context).verdict.decision === 'allow';
  const [most, truth] = [{ max: '200' }, (value) => ({ in: [value] })];
  const texts = ['0', '-120.25', 5, '201', '010', '1e1', ' 1', '1 ', ['1', 'x']];
  expect(texts.filter((n) => passes(most, { query: { n } }))).toEqual(['0', '-120.25', 5]);
  for (const value of [true, false, 'true'])
    expect(['true', 'false', 'no'].filter((n) => passes(truth(value), { query: { n } }))).toEqual([`${value}`]);
  const body = { body: { query: { n: '1' } } };
  expect([
    passes(most, { query: { n: '1' } }, { tool: 'post' }),
    passes(most, body, { path: 'body.query.n' }),
    passes(most, body, { path: 'body.query.n', context: form }),
  ]).toEqual([false, false, true]);
});

test("a deny holds for a request's text that it lists, whatever number that text also spells", () => {
  const denied = (terms) =>
    ['1.10', '7.0', '1.2'].filter((v) => {
      const scope = scopeWith([{ tool: '*' }], { deny_calls: [{ tool: '*', args: { 'query.v': terms } }] });
      return assess(scope, 'GET /a', { query: { v } }).verdict.decision === 'deny';
    });
  expect([denied({ in: ['1.10', { number: '7' }] }), denied({ min: '5' })]).toEqual([['1.10', '7.0'], ['7.0']]);
});

describe('under a budget, a call that no limit counts', () => {
  const spend = [{ asset: 'USD' }];
  const decision = (rules, args, more = { spend }, tool = 'pay') => assess(scopeWith(rules, more), tool, args).verdict;

  test('asks if any of its values could be an amount', () => {
    const amounts = [5, '$ 1,000.50', 'USD5', 'usdc 5', '1e10', '1e+5', '1e5 EUR', '5€'];
    const others = ['a5', '5a', 'five', '$$$5', '5 apples', 'pay it 5', '1e1000'];
    const asked = [...amounts, ...others].filter((a) => decision([{ tool: 'pay' }], { a, b: 'x' }).decision === 'ask');
    expect(asked).toEqual(amounts);
    expect(decision([{ tool: 'pay' }], { a: 5 })).toMatchObject({
      code: 'approval_required',
      rule: 'allow_calls[0]',
      reason: expect.stringMatching('no cap or budget counts it'),
    });
    expect(decision([{ tool: 'pay' }], { a: 5 }, { spend: [] }).decision).toBe('allow');
    expect(decision([{ tool: 'pay' }, { tool: 'pay', spends_nothing: true }], { a: 5 }).decision).toBe('allow');
    expect(decision([], { a: 5 }, { spend, otherwise: 'ask' } as any).reason).toMatch('no cap or budget');
  });

  test('asks, where some rule pays, only if that rule could be its own', () => {
    const rules = [{ tool: 'pay' }, { tool: 'look' }, { tool: 'p*', spend: { asset: 'USD', arg: 'a', decimals: 0 } }];
    const decisions = ['pay', 'look', 'put'].map((tool) => decision(rules, { a: 5 }, { spend }, tool).decision);
    expect(decisions).toEqual(['ask', 'allow', 'allow']);
  });
});

test('a refusal says what the argument is and must be, and shortens a long list', () => {
  const reason = (terms, a) => assess(scopeWith([{ tool: 't', args: { a: terms } }]), 't', { a }).verdict.reason;
  const letters = [...'abcdefghi'];
  expect([reason({ in: ['a'] }, 'x'), reason({ in: letters }, 1), reason({ in: letters.slice(1) }, null)]).toEqual([
    'The argument "a" is "x", but must be "a".',
    'The argument "a" is 1, but must be one of "a", "b", "c", "d", "e", "f", "g", "h" or 1 more.',
    'The argument "a" is null, but must be one of "b", "c", "d", "e", "f", "g", "h", "i".',
  ]);
  expect(reason({ in: ['a'] }, 'x'.repeat(121))).toMatch('x…"');
});
