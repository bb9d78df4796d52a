import { expect, test } from 'vitest';
import { parseJson } from '../../../src/core/operation/json.js';
import { compile } from '../../../src/core/policy/decide.js';
import { stateOf } from '../../../src/core/policy/standing.js';
import { compileTests } from '../../../src/core/policy/value-tests.js';
import { findWidening, hostCovered } from '../../../src/services/issuing/narrower.js';
import { decideWith, issuedAt, mandateWith } from '../../support/policy.js';

const usd = { asset: 'USD', arg: 'amount' };
const rulingOn = (mandate, tool, args = {}) => compile(mandate).assess({ tool, args, context: {} });

test('no mandate allows the probe, not even one that allows every tool', () => {
  const mandate = mandateWith({ allow_calls: [{ tool: '*' }] });

  expect(decideWith(mandate, 'mandate_probe')).toEqual({
    decision: 'deny',
    code: 'probe',
    reason: 'This call only tests that the guard is in the way.',
  });
  expect(compile(mandate).inScope('mandate_probe', undefined)).toBe(false);
});

test('a mandate is compiled once', () => {
  const mandate = mandateWith({});

  expect(compile(mandate)).toBe(compile(mandate));
});

test('a ruling names the rules that match, and a refusal has neither rules nor costs', () => {
  const mandate = mandateWith({ allow_calls: [{ tool: 't' }, { tool: 'u' }] });

  expect(rulingOn(mandate, 'u').rules).toEqual([{ tool: 'u' }]);
  expect(rulingOn(mandate, 'v')).toMatchObject({ rules: [], costs: { spending: [], charges: [], budgets: [] } });
});

test('a required approval is asked for at any amount, and names the tool', () => {
  const mandate = mandateWith({
    spend: [{ asset: 'USD', cap: 5 }],
    allow_calls: [{ tool: 'pay', spend: usd, approval: 'required' }],
  });

  expect(decideWith(mandate, 'pay', { amount: 0 })).toMatchObject({
    decision: 'ask',
    reason: `Each call of "pay" needs a person's approval.`,
  });
});

test('a refusal names its limit or deny rule, also on a server that the rule does not name', () => {
  const mandate = mandateWith({
    spend: [
      { asset: 'EUR', cap: 5 },
      { asset: 'USD', cap: 5 },
    ],
    allow_calls: [{ tool: 'pay', spend: usd }],
    deny_calls: [{ tool: 'wipe' }],
  });

  expect(decideWith(mandate, 'pay', { amount: 6 }, { server: 's' }).rule).toBe('spend[1]');
  expect(decideWith(mandate, 'wipe', {}, { server: 's' }).rule).toBe('deny_calls[0]');
});

test('a refused text is quoted, and cut when it is long', () => {
  const mandate = mandateWith({ allow_calls: [{ tool: 't', args: { x: { max: 1 } } }] });

  expect(decideWith(mandate, 't', { x: 'y'.repeat(500) }).reason).toMatch(/^The argument "x" is "y+…", but must be/);
});

test('a deny rule ignores the spelling of its own values too', () => {
  const mandate = mandateWith({
    allow_calls: [{ tool: 't' }],
    deny_calls: [{ tool: 't', args: { to: { equals: 'Eve' } } }],
  });

  expect(decideWith(mandate, 't', { to: 'eve' }).code).toBe('argument_refused');
});

test('a path is judged only when it is a text that was resolved', () => {
  const [{ judge }] = compileTests({ under: ['/a'] }, 'allow');
  const paths = { 1: ['/a/1'] };

  expect([judge('1', { paths }), judge(1, { paths }), judge('1', {}), judge('constructor', { paths })]).toEqual([
    true,
    undefined,
    undefined,
    undefined,
  ]);
});

test('each test goes by its key in the mandate', () => {
  const rule = { in: ['a'], min: '1', max: '2', matches: 'a', under: ['/'], host: ['a'], email_domain: ['a'] };

  expect(compileTests(rule, 'allow').map(({ name }) => name)).toEqual(Object.keys(rule));
});

test('an active mandate within its time is live', () =>
  expect(stateOf(mandateWith({}), { now: issuedAt, status: 'active' })).toBe('live'));

test("a delegation may add a budget that its parent lacks, leave its parent's unsaid, and name a server", () => {
  const scopeWith = (limit, rule = {}) =>
    mandateWith({ spend: [{ asset: 'USD', cap: 5, ...limit }], allow_calls: [{ tool: 't', ...rule }] }).scope;
  const budget = { rate_limit: { amount: 9, per: '1h' } };

  expect(findWidening(scopeWith(budget, { server: 's' }), scopeWith({}))).toBeUndefined();
  expect(findWidening(scopeWith({}), scopeWith(budget))).toBeUndefined();
});

test('a colon in an IPv6 address is no port', () =>
  expect([hostCovered('[::1]', '[::1]'), hostCovered('[::1]:80', '[::1]')]).toEqual([true, true]));

test('a tool whose name is spelled like a pattern is not named by that pattern on another server', () => {
  const mandate = mandateWith({ allow_calls: [{ tool: 'a*', server: 's' }, { tool: 'b*' }], otherwise: 'ask' });

  expect(decideWith(mandate, 'a*').rule).toBe('otherwise');
});

test('a deny rule takes a boolean or a number for its text, and only an address out of a longer text', () => {
  const [{ judge }] = compileTests({ in: ['true', '1', 'eve', 'eve@a.test'] }, 'deny');
  const values = [true, parseJson('1.0'), 'Eve <eve@a.test>', 'dear eve', 'eve <bob@a.test>'];

  expect(values.map((value) => judge(value, {}))).toEqual([true, true, true, false, false]);
});
