import { expect, test } from 'vitest';
import { stringifyJson } from '../../../src/core/operation/json.js';
import { firstShown, proposals } from '../../../src/services/worst-case/examples.js';
import { routesThrough } from '../../../src/services/worst-case/routes.js';
import { allowing, budget, cap, pay, termsWith } from './support.js';

/** The proposals for a scope's first rule. */
function proposed(scope, wanted?) {
  const chain = [termsWith(scope)];
  return [...proposals(routesThrough(chain)[0], chain, wanted)];
}

const valuesOf = (argument, scope) => proposed(scope).map(({ args }) => args[argument]);
const taking = (args, more = {}) => ({ tool: 't', args, ...more });
const range = (length) => Array.from({ length }, (_, at) => at);

test('the plainest call comes first, then those that differ in one place, then in two', () => {
  const all = proposed(allowing(taking({ 'a.x': { in: [1, 2] }, 'a.y': { in: [3], optional: true } })));

  expect(all.map(({ args }) => stringifyJson(args.a))).toEqual([
    '{"x":1}',
    '{"x":2}',
    '{"x":1,"y":3}',
    '{"x":2,"y":3}',
  ]);
  expect(all[0]).toStrictEqual({ tool: 't', server: undefined, args: { a: { x: 1 } }, context: undefined });
});

test('a pattern is filled in two ways', () =>
  expect(proposed(allowing({ tool: 'a*b*' })).map(({ tool }) => tool)).toEqual(['aanythingbanything', 'axbx']));

test('the search is bounded: three departures, twelve values of a kind and 1,500 calls', () => {
  const argumentsWith = (count, values) =>
    allowing(taking(Object.fromEntries(range(count).map((at) => [`a${at}`, { in: values }]))));

  expect(proposed(argumentsWith(4, ['a', 'b']))).toHaveLength(1 + 4 + 6 + 4);
  expect(proposed(argumentsWith(1, [...'abcdefghijklm']))).toHaveLength(12);
  expect(proposed(argumentsWith(3, [...'abcdefghijkl']))).toHaveLength(1500);
});

test('values that other rules mention come last, and a free argument tries them too', () => {
  const deny_calls = [taking({ x: { in: ['a', 'c'] } }, { other_args: 'allow' })];

  expect(valuesOf('x', { ...allowing(taking({ x: { in: ['a', 'b', 'c', 'd'] } })), deny_calls })).toEqual([
    'b',
    'd',
    'a',
    'c',
  ]);
  expect(valuesOf('x', { ...allowing({ tool: 't' }), deny_calls }).slice(0, 4)).toEqual([
    undefined,
    'a',
    'c',
    'anything',
  ]);
});

test('an open rule tries an unlisted argument only to get past a closed one', () => {
  const namesBeside = (...rules) => [...new Set(proposed(allowing(...rules)).flatMap(({ args }) => Object.keys(args)))];
  const [open, closed] = [taking({ y: 'any' }, { other_args: 'allow' }), taking({ x: 'any' })];

  expect(namesBeside({ tool: 't' }, open, closed)).toEqual(['y', 'x', 'unlisted']);
  expect(namesBeside({ tool: 't' }, open)).toEqual(['y']);
  expect(namesBeside(closed, open)).toEqual(['x']);
});

test('a payment always has an amount, which starts at 1, and an asset that is listed', () => {
  const spend = [cap(5), cap(5, 'EUR')];
  const [first, ...rest] = proposed({ spend, ...allowing(pay({ spend: { asset_from: 'currency', arg: 'amount' } })) });

  expect([first, ...rest].map(({ args }) => `${args.amount} ${args.currency}`)).toEqual([
    '1 USD',
    '0 USD',
    '1 EUR',
    '0 EUR',
  ]);
  expect(valuesOf('amount', { spend, ...allowing(pay({ args: { amount: { in: ['3', 1], max: 5 } } })) })).toEqual([
    1,
    '3',
  ]);
});

test("a budget's holder is an argument where the rule can carry it, and otherwise a fact", () => {
  const spend = [budget(5, '1h', 'customer')];
  const firstOf = (...rules) => proposed({ spend, ...allowing(...rules) })[0];

  expect(firstOf(pay())).toEqual({ tool: 'pay', args: { amount: 1, customer: 'anything' } });
  expect(firstOf(pay({ other_args: 'deny' }))).toEqual({
    tool: 'pay',
    args: { amount: 1 },
    context: { facts: { customer: 'anyone' } },
  });
  expect(firstOf({ tool: 'read', rate_limit: { calls: 1, per: '1m', by: 'user' } })).toEqual({
    tool: 'read',
    args: { user: 'anything' },
  });
});

test('a coding agent calls from its project', () =>
  expect(proposed({ ...allowing({ tool: 't' }), more: { coding: { project: '.' } } })[0].context).toEqual({
    cwd: '/project',
  }));

test('only wanted values that pass are tried, and nothing when one cannot be had', () => {
  const scope = allowing(taking({ x: { min: 2, max: 5 }, y: { in: ['a'] } }));

  expect(proposed(scope, { x: [1, 3, 9, 'b'] }).map(({ args }) => args)).toEqual([{ x: 3, y: 'a' }]);
  expect([proposed(scope, { x: [9] }), proposed(scope, { x: [3], z: [1] })]).toEqual([[], []]);
});

test('the thorough test is made of at most twelve proposals, each of which passed the quick one', async () => {
  const examples = range(40).map((n) => ({ tool: 't', args: { n } }));
  const isEven = ({ args }) => args.n % 2 === 0;
  const from = (least) => firstShown(examples, isEven, async ({ args }: any) => args.n >= least);

  expect([await from(21), await from(23)]).toEqual([examples[22], undefined]);
});

test('along a chain, what one rule takes for an amount or an asset is one, and what one refuses is left out', () => {
  const parent = {
    spend: [cap(5)],
    ...allowing(pay({ other_args: 'deny', spend: { asset_from: 'currency', arg: 'amount' } })),
  };
  const chain = [parent, allowing({ tool: 'pay', args: { memo: 'any' }, other_args: 'allow' })].map(termsWith);

  expect([...proposals(routesThrough(chain)[0], chain)].map(({ args }) => args)).toEqual(
    [1, 0].map((amount) => ({ amount, currency: 'USD' })),
  );
});
