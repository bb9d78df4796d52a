import { describe, expect, test } from 'vitest';
import { decimalsOf } from '../../../src/core/policy/costs.js';
import { limitsOf, paidIn, pricesAmong, rulesCounting } from '../../../src/services/issuing/limits.js';

const usd = { asset: 'usd', arg: 'amount', decimals: 0 };
const perHour = { calls: 3, per: 60 };
const scopeWith = (allow_calls: object[], spend: object[] = []): any => ({ allow_calls, deny_calls: [], spend });
const operation = (args: object, context = {}): any => ({ tool: 'pay', args, context });

test('each meter is one limit, with the longest window and the largest figure that read it', () => {
  const budget = (amount, per, by?) => ({ asset: 'usd', rate_limit: { amount, per, by } });
  const rule = { tool: 'pay', rate_limit: perHour };
  const spend = [{ asset: 'usd' }, budget('5', 9), budget('7', 1), budget('6', 2), budget('1', 1, 'to')];
  const limits = limitsOf(scopeWith([{ tool: 'look' }, rule], spend));
  expect(limits.map((limit) => ({ ...limit, most: `${limit.most}` }))).toMatchObject([
    { meter: 'spend:USD', place: 'spend[3]', per: 9, most: '7', asset: 'USD' },
    { meter: 'spend:USD by to', by: 'to' },
    { meter: 'calls::pay#0', place: 'allow_calls[1]', per: 60, most: '3', rule },
  ]);
});

describe('a limit means the same after a reissue', () => {
  const [small, large] = [{ amount: { max: '5' } }, { amount: { max: '9' } }];
  const pay = (more = {}) => ({ tool: 'pay', spend: usd, ...more });
  const budget = [{ asset: 'USD', rate_limit: { amount: '5', per: 9 } }];
  const meaning = (rules: object[], spend: object[] = []) => limitsOf(scopeWith(rules, spend))[0].meaning;

  test.each([
    [true, [pay(), pay({ tool: 'b' })], [pay({ tool: 'b' }), { tool: 'look' }, pay()]],
    [true, [pay({ args: small })], [pay({ args: large }), pay({ tool: 'b', spend: { ...usd, asset: 'eur' } })]],
    [false, [pay()], [pay({ spend: { ...usd, arg: 'sum' } })]],
    [false, [pay()], [pay(), pay({ tool: 'b', spend: { asset_from: 'in', arg: 'amount' } })]],
    [false, [pay({ args: small }), { tool: 'pay' }], [pay({ args: large }), { tool: 'pay' }]],
    [false, [pay({ tool: 'p*' })], [pay({ tool: 'p*' }), { tool: 'pay' }]],
  ])('for money: %s (%#)', (isSame, before, after) =>
    expect(meaning(before, budget) === meaning(after, budget)).toBe(isSame),
  );

  const counted = (more = {}) => ({ tool: 'p*', rate_limit: perHour, ...more });

  test.each([
    [true, [counted()], [counted({ spend: usd }), { tool: 'look' }, { tool: 'pa*' }]],
    [true, [counted({ tool: 'pay' })], [counted({ tool: 'pay' }), { tool: 'pay', server: 's' }]],
    [false, [counted(), { tool: 'pay' }], [counted(), { tool: 'put' }]],
    [false, [counted()], [counted({ rate_limit: { ...perHour, by: 'to' } })]],
    [false, [counted({ args: {} })], [counted({ args: {}, spend: usd })]],
    [false, [counted({ args: {}, spend: usd })], [counted({ args: {}, spend: { ...usd, asset_from: 'in' } })]],
  ])('for calls: %s (%#)', (isSame, before, after) => expect(meaning(before) === meaning(after)).toBe(isSame));
});

test('a past call counts toward each rule that might cover it, and toward all when none does', () => {
  const open = { other_args: 'allow' };
  const rules = [
    { tool: 'pay', args: { to: { in: ['a'] } }, ...open },
    { tool: 'pay', args: { to: { in: ['b'] } }, ...open },
    { tool: 'pay', args: { kind: { in: ['file'] }, path: { under: ['/a'] } }, ...open },
    { tool: 'put', server: 's' },
    { tool: 'put', args: { to: { in: ['a'] } }, server: 's' },
    { tool: 'put', server: 'other' },
  ];
  const mandate: any = { scope: scopeWith(rules) };
  const counting = (call) => rulesCounting(mandate, { tool: 'pay', ...call }).map((rule) => rules.indexOf(rule as any));
  const of = (args, context?) => counting({ operation: operation(args, context) });
  expect([counting({}), counting({ tool: 'put', server: 's' })]).toEqual([
    [0, 1, 2],
    [3, 4],
  ]);
  expect([of({ to: 'a' }), of({ to: 'c' }), of({ to: 'a', kind: [1, '[masked]'] })]).toEqual([[0], [0, 1, 2], [0, 2]]);
  expect([of({ to: 'b', path: '/b' }), of({ to: 'b', path: '/b' }, { paths: { '/b': ['/b'] } })]).toEqual([
    [1, 2],
    [1],
  ]);
  expect(counting({ tool: 'put', operation: operation({}, { server: 's' }) })).toEqual([3]);
});

test('a past call paid the most that any price reads in each argument, and an unreadable price is unknown', () => {
  const from = { asset_from: 'in', arg: 'fee', decimals: 0 };
  const rules: any = [{}, { spend: usd }, { spend: { ...usd, asset: 'eur' } }, { spend: from }];
  expect(pricesAmong(rules, 'USD')).toEqual([usd, from]);
  const cents = { ...usd, decimals: 2 };
  const paid = (args) => paidIn(operation(args), [cents, usd, cents, from], 'USD')?.toFixed();
  const fees = [{ fee: 1, in: 'usd' }, { fee: 1, in: 'eur' }, { fee: 1 }, { in: 'usd' }];
  expect(fees.map((fee) => paid({ amount: 5, ...fee }))).toEqual(['6', '5', '6', undefined]);
});

test('minor units follow the currency only where the call names it', () => {
  const assets = ['JPY', 'KWD', 'USD', 'XJPY', 'JPYC', 'XKWD', 'KWDC'];
  const scales = (decimals, asset_from?) =>
    assets.map((asset) => decimalsOf({ arg: 'a', decimals, asset_from }, asset));
  expect([scales(2, 'in'), scales(3, 'in'), scales(6, 'in'), scales(2)].map((row) => row.join(''))).toEqual([
    '0322222',
    '0322222',
    '6666666',
    '2222222',
  ]);
});
