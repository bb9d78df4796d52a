import { expect, test } from 'vitest';
import { allowing, budget, cap, findingsOf, pay, reportOn, usd } from './support.js';

const pays = (amount, args, tool = 'pay') => [`"${tool}" can pay ${amount} in one call.`, `${tool} ${args}`];
const capped = (...rules) => ({ spend: [cap(50)], ...allowing(...rules) });
const to = (payee) => ({ to: { equals: payee } });

test('the report has the figures for each asset, and the largest payment with its rule', async () => {
  const { spend, findings } = await reportOn({
    spend: [{ ...budget(90, '12h'), cap: 50 }, cap(1, 'EUR')],
    ...allowing(pay()),
  });

  expect(spend).toEqual([
    { asset: 'USD', per_call: '50', per_day: '180', before_lease_lapses: '180', before_expiry: '180' },
    { asset: 'EUR', per_call: '0', per_day: '0', before_lease_lapses: '0', before_expiry: '0' },
  ]);
  expect(findings).toEqual([
    {
      kind: 'spend',
      rule: 'allow_calls[0]',
      text: '"pay" can pay 50 USD in one call.',
      operation: { tool: 'pay', args: { amount: 50 } },
    },
  ]);
});

test('a cap with no budget is too wide', async () =>
  expect(await findingsOf('too_wide', capped(pay()))).toEqual([
    'No budget holds USD in all: a payment like this can be made again and again.',
    'pay {"amount":50}',
  ]));

test.each([
  ['in cents', capped(pay({ spend: { ...usd, decimals: 2 } })), pays('50 USD', '{"amount":5000}')],
  [
    'as a string',
    capped(pay({ args: { amount: { in: ['12.25', 'all', '1 x', 'x 1'] } } })),
    pays('12.25 USD', '{"amount":"12.25"}'),
  ],
  [
    'just below a deny rule',
    { ...capped(pay()), deny_calls: [{ tool: 'pay', args: { amount: { min: 7 } } }] },
    pays('6.99 USD', '{"amount":6.99}'),
  ],
  [
    'by the second of two rules',
    capped(pay({ approval: { above: 5 } }), pay({ tool: 'wire', approval: { above: 9 } })),
    pays('9 USD', '{"amount":9}', 'wire'),
  ],
  [
    'by the first of two equal rules',
    capped({ tool: 'read' }, pay(), pay({ tool: 'wire' })),
    pays('50 USD', '{"amount":50}'),
  ],
  ['nowhere, when only nothing needs no person', capped(pay({ approval: { above: 0 } })), []],
  ['nowhere, when each needs a person', capped(pay({ approval: 'required' })), []],
])('the largest payment is found %s', async (_, scope, found) =>
  expect(await findingsOf('spend', scope)).toEqual(found),
);

test('where the guard refuses the largest, the next edge of any limit is shown', async () => {
  const scope = {
    spend: [cap(50), { asset: 'GBP', rate_limit: { amount: 20, per: '1h' } }, cap(30, 'EUR')],
    ...allowing(pay(), pay({ args: to('eve'), approval: { above: 10 } })),
  };
  const upTo = async (most) =>
    (await findingsOf('spend', scope, { allows: async ({ args }) => Number(args.amount) <= most && !args.to }))[1];

  expect([await upTo(35), await upTo(25), await upTo(10), await upTo(1), await upTo(0.5)]).toEqual([
    ...[30.01, 20.01, 10, 1].map((amount) => `pay {"amount":${amount}}`),
    undefined,
  ]);
});

test('a smaller payment by a later rule does not replace a larger one', async () => {
  const allows = async ({ tool, args }) => Number(args.amount) <= (tool === 'pay' ? 49.99 : 1);

  expect(await findingsOf('spend', capped(pay(), pay({ tool: 'wire' })), { allows })).toEqual(
    pays('49.99 USD', '{"amount":49.99}'),
  );
});

test('each asset is shown with a payment in that asset', async () => {
  const scope = { spend: [cap(40), cap(30, 'EUR')], ...allowing(pay({ spend: { asset_from: 'in', arg: 'amount' } })) };

  expect(await findingsOf('spend', scope)).toEqual([
    ...pays('40 USD', '{"amount":40,"in":"USD"}'),
    ...pays('30 EUR', '{"amount":30,"in":"EUR"}'),
  ]);
});

test('a payment that no budget counts is said to be so', async () =>
  expect(
    await findingsOf(
      'spend',
      capped(pay({ args: to('a') }), { tool: 'pay', spend: 'none', args: { ...to('b'), amount: 'any' } }),
    ),
  ).toEqual([
    '"pay" can pay 1000000000.01 USD in one call, and no cap or budget counts it: the rule has no `spend` for "amount".',
    'pay {"to":"b","amount":1000000000.01}',
  ]));

test("a delegation's payment passes its parent's rule too", async () => {
  const child = allowing({ tool: 'p*', args: { amount: { max: 8 } }, other_args: 'allow' });

  expect(await findingsOf('spend', [capped(pay({ args: to('a') })), child])).toEqual(
    pays('8 USD', '{"amount":8,"to":"a"}'),
  );
});

test('each listed amount is tried', async () => {
  const allows = async ({ args }) => Number(args.amount) < 12;

  expect(await findingsOf('spend', capped(pay({ args: { amount: { in: [3, 12] } } })), { allows })).toEqual(
    pays('3 USD', '{"amount":3}'),
  );
});

test('a call that pays two assets shows each', async () => {
  const scope = { spend: [cap(5), cap(2, 'EUR')], ...allowing(pay(), pay({ spend: { asset: 'EUR', arg: 'fee' } })) };

  expect((await findingsOf('spend', scope))[0]).toBe('"pay" can pay 5 USD in one call.');
});
