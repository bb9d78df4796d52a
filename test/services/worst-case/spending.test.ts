import { expect, test } from 'vitest';
import { boundText } from '../../../src/services/worst-case/bound.js';
import { spendBounds } from '../../../src/services/worst-case/spending.js';
import { issuedAt } from '../../support/policy.js';
import { allowing, budget, cap, pay, termsWith, usd } from './support.js';

function figuresOf(...scopes: object[]) {
  const chain = scopes.map((scope) => termsWith({ valid_until: '3d', ...scope }));
  return Object.values(spendBounds(chain, 'USD', issuedAt))
    .map(boundText)
    .join(' ');
}

test.each([
  ['a cap alone', { spend: [{ asset: 'USD', cap: 50 }], allow_calls: [pay()] }, {}, '50 unlimited unlimited unlimited'],
  [
    'a budget and a lease',
    { spend: [budget(100, '1h')], allow_calls: [pay()] },
    { heartbeat: '90m' },
    '100 2400 200 7200',
  ],
  [
    'two budgets',
    { valid_until: '25h', spend: [budget(100, '1h'), budget(500, '24h')], allow_calls: [pay()] },
    {},
    '100 500 600 600',
  ],
  [
    'a threshold and a call rate',
    {
      spend: [{ asset: 'USD', cap: 50 }],
      allow_calls: [pay({ approval: { above: '0.1' }, rate_limit: { calls: 3, per: '24h' } })],
    },
    {},
    '0.1 0.3 0.9 0.9',
  ],
  [
    'approval for every call',
    { spend: [budget(9, '1h')], allow_calls: [pay({ approval: 'required' })] },
    {},
    '0 0 0 0',
  ],
  [
    'approval in a wider rule',
    {
      spend: [budget(9, '1h')],
      allow_calls: [pay({ args: { to: { equals: 'a' } } }), { tool: 'pay', approval: 'required' }],
    },
    {},
    '0 0 0 0',
  ],
  [
    'cents',
    {
      spend: [budget(90, '24h')],
      allow_calls: [pay({ args: { amount: { max: 250 } }, spend: { ...usd, decimals: 2 } })],
    },
    {},
    '2.5 90 270 270',
  ],
  [
    'a budget for each of two payees',
    { spend: [budget(10, '24h', 'to')], allow_calls: [pay({ args: { to: { in: ['a', 'b'] } } })] },
    {},
    '10 20 60 60',
  ],
  [
    'a budget for each payee that the agent makes up',
    { spend: [budget(10, '24h', 'to')], allow_calls: [pay()] },
    {},
    '10 unlimited unlimited unlimited',
  ],
  [
    'a breaker',
    { spend: [{ asset: 'USD', cap: 5 }], allow_calls: [pay()] },
    { breaker: { within: '12h', spend: { asset: 'USD', amount: 20 } } },
    '5 45 125 125',
  ],
  [
    'a deny rule',
    { spend: [budget(90, '24h')], allow_calls: [pay()], deny_calls: [{ tool: 'pay', args: { amount: { min: 7 } } }] },
    {},
    '7 90 270 270',
  ],
  [
    'a fee beside the amount',
    {
      spend: [budget(90, '24h')],
      allow_calls: [pay({ approval: { above: 5 } }), pay({ spend: { ...usd, arg: 'fee' }, approval: { above: 2 } })],
    },
    {},
    '7 90 270 270',
  ],
  [
    'a second rule with `spend: none`',
    {
      spend: [budget(9, '24h')],
      allow_calls: [
        pay({ args: { to: { equals: 'a' } } }),
        { tool: 'pay', spend: 'none', args: { to: { equals: 'b' }, amount: 'any' } },
      ],
    },
    {},
    'unlimited unlimited unlimited unlimited',
  ],
  [
    'an exact rule that shadows the paying pattern',
    { spend: [budget(9, '24h')], allow_calls: [pay({ tool: 'pay_*' }), { tool: 'pay_now', spend: 'none' }] },
    {},
    'unlimited unlimited unlimited unlimited',
  ],
])('the most spent per call, day, lease and lifetime under %s', (_, scope, more, expected) =>
  expect(figuresOf({ ...scope, more })).toBe(expected),
);

const limits = { spend: [{ ...budget(90, '24h'), cap: 50 }, cap(1, 'EUR')] };
const amount = (test, more = {}) => pay({ args: { amount: test }, ...more });
const denying = (args) => ({ ...allowing(pay()), deny_calls: [{ tool: 'pay', args }] });
const fee = { ...usd, arg: 'fee' };
const byCurrency = (currency) => pay({ args: { currency }, spend: { asset_from: 'currency', arg: 'amount' } });

test.each([
  ['another asset', '0', allowing(pay({ spend: { ...usd, asset: 'EUR' } }))],
  ['a free choice of asset', '50', allowing(pay({ spend: { asset_from: 'currency', arg: 'amount' } }))],
  ['a choice of assets with this one', '50', allowing(byCurrency({ in: [1, 'usd'] }))],
  ['a choice of other assets', '0', allowing(byCurrency({ in: ['EUR'] }))],
  ['listed amounts', '30', allowing(amount({ in: [10, '30', 'all', 60] }))],
  ['a minimum at the cap', '50', allowing(amount({ min: 50 }))],
  ['a minimum above the cap', '0', allowing(amount({ min: 51 }))],
  ['cents up to the cap', '50', allowing(pay({ spend: { ...usd, decimals: 2 } }))],
  ['cents up to a threshold', '7', allowing(pay({ spend: { ...usd, decimals: 2 }, approval: { above: 7 } }))],
  ['a denial of every call', '0', denying(undefined)],
  ['a denial of one payee', '50', denying({ to: { equals: 'eve' } })],
  ['a denial of a range of amounts', '50', denying({ amount: { min: 7, max: 9 } })],
  ['a denial of large amounts to one payee', '50', denying({ amount: { min: 7 }, to: { equals: 'eve' } })],
  ['a denial of large or missing amounts', '7', denying({ amount: { min: 7, optional: true } })],
  [
    'two tools with their own arguments',
    '5',
    allowing(amount({ max: 5 }), { tool: 'tip', spend: fee, approval: { above: 2 } }),
  ],
  [
    'a second rule that cannot carry the amount',
    '50',
    allowing(pay({ args: { to: { equals: 'a' } } }), { tool: 'pay', args: { to: 'any' } }),
  ],
  ['a second rule within the one that counts', '50', allowing(pay(), { tool: 'pay', args: { amount: 'any' } })],
  [
    'a second rule with a maximum of its own',
    '70',
    allowing(pay({ args: { to: { equals: 'a' } } }), { tool: 'pay', spend: 'none', args: { amount: { max: 70 } } }),
  ],
  [
    'a second rule that forgets `spend`, and so asks',
    '50',
    allowing(pay({ args: { to: { equals: 'a' } } }), { tool: 'pay' }),
  ],
  ['a denial that names the amount and tests nothing', '50', denying({ amount: 'any' })],
  [
    'a free choice of asset beside other arguments',
    '50',
    allowing(pay({ args: { to: 'any' }, spend: { asset_from: 'currency', arg: 'amount' } })),
  ],
  [
    'approval in a rule that cannot be proved to take in itself',
    '0',
    allowing(pay({ args: { to: { in: ['/a'], under: '/a' } }, approval: 'required' })),
  ],
  [
    'three arguments that each pay',
    '7',
    allowing(...[1, 2, 4].map((above) => pay({ spend: { ...usd, arg: `part${above}` }, approval: { above } }))),
  ],
  [
    'a second rule that pays another asset',
    '50',
    allowing(
      pay({ args: { to: { equals: 'a' } } }),
      pay({ args: { to: { equals: 'b' } }, spend: { ...usd, asset: 'EUR' } }),
    ),
  ],
  [
    'two rules that count nothing',
    '70',
    allowing(
      pay({ args: { to: { equals: 'a' } } }),
      ...[70, 60].map((max) => ({ tool: 'pay', spend: 'none', args: { amount: { max } } })),
    ),
  ],
  ['another tool with no `spend`', '50', allowing(pay(), { tool: 'read' })],
])('the most in one call under %s is %s', (_, most, rules) =>
  expect(figuresOf({ ...limits, ...rules }).split(' ')[0]).toBe(most),
);

test('an asset with no limit cannot be spent', () =>
  expect(figuresOf({ spend: [cap(1, 'EUR')], ...allowing(byCurrency('any')) })).toBe('0 0 0 0'));

test('a call rate for each payee is as many rates as there are payees', () => {
  const rule = pay({ args: { to: { in: ['a', 'b'] } }, rate_limit: { calls: 3, per: '24h', by: 'to' } });

  expect(figuresOf({ spend: [cap(5)], ...allowing(rule) })).toBe('5 30 90 90');
});

test('a rule that cannot pay with no person opens no further budget', () => {
  const rules = allowing(pay({ args: { to: { equals: 'a' } } }), pay({ tool: 'wire', approval: 'required' }));

  expect(figuresOf({ spend: [budget(10, '24h', 'to')], ...rules })).toBe('10 10 30 30');
});

test('a breaker for another asset, or for denials, holds no spending', () => {
  for (const trip of [{ denials: 1 }, { spend: { asset: 'EUR', amount: 1 } }]) {
    const more = { breaker: { within: '24h', ...trip } };

    expect(figuresOf({ spend: [cap(5)], ...allowing(pay()), more })).toBe('5 unlimited unlimited unlimited');
  }
});

test('a chain ends with its first expiry and lapses with its shortest lease, and an expired one spends nothing', () => {
  const parent = { spend: [budget(10, '1h')], ...allowing(pay()), more: { heartbeat: '5h' } };

  expect(figuresOf(parent, { ...parent, valid_until: '30h', more: { heartbeat: '2h' } })).toBe('10 240 20 300');
  expect(
    figuresOf({ ...parent, signed: { scope: { ...termsWith(parent).scope, valid_until: '2030-01-01T00:00:00Z' } } }),
  ).toBe('0 0 0 0');
});

// Where each mandate counts what the other does not, no bound is proved, and so none is claimed.
const unproved = 'unlimited unlimited unlimited unlimited';

test.each([
  ['the same terms', '5 5 15 15', usd, usd],
  ['no `spend`', '50 90 270 270', usd, undefined],
  ['another argument', unproved, usd, fee],
  ['another unit', unproved, usd, { ...usd, decimals: 2 }],
  ['another asset', '50 90 270 270', usd, { ...usd, asset: 'EUR' }],
  ['the same source of the asset', '5 5 15 15', { asset_from: 'a', arg: 'amount' }, { asset_from: 'a', arg: 'amount' }],
  ['another source of the asset', unproved, { asset_from: 'a', arg: 'amount' }, { asset_from: 'b', arg: 'amount' }],
])("a delegation's own budget holds only if it counts as its parent does: with %s, %s", (_, figures, above, own) => {
  const child = { spend: [budget(5, '24h'), cap(1, 'EUR')], ...allowing(pay({ spend: own })) };

  expect(figuresOf({ ...limits, ...allowing(pay({ spend: above })) }, child)).toBe(figures);
});

test('a holder that the rule does not list could be anyone', () =>
  expect(figuresOf({ spend: [budget(10, '24h', 'customer')], ...allowing(amount('any')) })).toBe(
    '10 unlimited unlimited unlimited',
  ));

test('from the moment of expiry nothing can be spent, even with no budget', () => {
  const mandate = termsWith({ spend: [cap(5)], ...allowing(pay()) });

  expect(boundText(spendBounds([mandate], 'USD', Date.parse(mandate.scope.valid_until)).per_day)).toBe('0');
});
