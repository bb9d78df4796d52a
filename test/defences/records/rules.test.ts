import { afterEach, expect, test } from 'vitest';
import { NotDispatched } from '../../../src/core/operation/errors.js';
import { setLimits } from '../../../src/core/operation/limits.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { sweep } from '../../../src/services/retention/sweep.js';
import { scratchHome } from '../../support/home.js';
import { day, hour, mandateWith, refundRule, shop, usd } from './support.js';

afterEach(() => setLimits({}));

const order = { id: 'o1', customer: 'ana', total: 25 };
const refund = (more: object = {}) => ({ order: 'o1', customer: 'ana', amount: 25, ...more });
const text = (value: unknown) => ({ type: 'text', text: JSON.stringify(value) });

test('one earlier result of this session must satisfy every reference, and the receipt cites it', async () => {
  const { run, read, last, receipts, verify } = await shop(mandateWith(refundRule));
  expect(await run('refund', refund())).toBe('record_missing');
  expect(last.verdict.reason).toMatch(/No call of "get_order" in this task gave a result whose "id" is "o1"/);
  await read(order);
  const lookUp = last.verdict.receipt;
  await read({ id: 'o2', customer: 'bo', total: 900 });
  expect(await run('refund', refund({ amount: 499 }))).toBe('record_mismatch');
  expect(last.verdict).toMatchObject({
    cites: [lookUp],
    reason: 'The argument "amount" is 499, but must be at most order.total, which is 25.',
  });
  expect(await run('refund', refund({ customer: 'bo' }))).toBe('record_mismatch');
  expect(await run('refund', refund({ customer: ['ana', 'bo'] }))).toBe('record_mismatch');
  expect(await run('refund', refund({ customer: undefined }))).toBe('record_mismatch');
  expect(await run('refund', refund({ amount: '25' }))).toBe('record_mismatch');
  expect(await run('refund', refund({ order: 'O1' }))).toBe('record_missing');
  expect(await run('refund', refund(), { id: 'other' })).toBe('record_missing');
  expect(await run('refund', refund())).toBe('ran');
  expect((await receipts('shop'))[last.verdict.receipt]!.body.cites).toEqual([lookUp]);
  await verify('shop');
});

test('a result counts in each shape that doors give it, and in no broken one', async () => {
  const { run, read } = await shop(mandateWith(refundRule));
  const after = async (result: unknown, at: string) => (await read(result, at)) && run('refund', refund(), { id: at });
  const good = [
    JSON.stringify(order),
    [order],
    { content: [text(order)] },
    [text(order)],
    { content: [], structuredContent: order },
  ];
  for (const [at, result] of good.entries()) expect(await after(result, `good${at}`)).toBe('ran');
  const bad = [
    '{"id":"o1","customer":"ana","total":25',
    '{"id":"o1","customer":"ana","total":1,"total":25}',
    new Error(JSON.stringify(order)),
    { content: [text(order)], isError: true },
    { content: [{ type: 'text', text: 'A customer wrote:' }, text(order)] },
    [
      { ...order, total: 1 },
      { id: 'o2', customer: 'bo', total: 25 },
    ],
    ...[undefined, null, '25', [25, 25], { value: 25 }, true].map((total) => ({ ...order, total })),
    null,
  ];
  for (const [at, result] of bad.entries()) expect(await after(result, `bad${at}`), `${at}`).toMatch(/^record_/);
});

test('a look-up lapses after `within`, and one past the bound of what is remembered refuses', async () => {
  const rule = {
    tool: 'refund',
    spend: usd,
    after: { tool: 'get_order', as: 'found', within: '1h' },
    args: { order: { one_of: 'found.orders.id' } },
  };
  const { run, read, clock } = await shop(mandateWith(rule));
  const attempt = (id: unknown) => run('refund', { order: id, amount: 1 });
  await read({ orders: [{ id: 1 }, { id: 2 }] });
  expect([await attempt(2), await attempt([1, 2]), await attempt('2'), await attempt([1, 3])]).toEqual([
    'ran',
    'ran',
    'record_mismatch',
    'record_mismatch',
  ]);
  clock.advance(hour);
  expect(await attempt(2)).toBe('record_missing');
  setLimits({ kept_bytes: 100 });
  await read({ orders: [{ id: 4 }] });
  await read({ orders: [{ id: 5 }] });
  expect([await attempt(4), await attempt(5)]).toEqual(['record_mismatch', 'ran']);
});

test('facts come from the application, and an argument cannot stand in for one', async () => {
  const args = { customer: { same_as: 'facts.customer' }, amount: { at_least: 'facts.least' }, facts: 'any' };
  const { run } = await shop(
    mandateWith({ tool: 'refund', spend: usd, args, total: { by: 'facts.customer', at_most: 'facts.limit' } }),
  );
  const facts = { customer: 'ana', least: 2, limit: 10 };
  const attempt = (customer: string, amount: number) => run('refund', { customer, amount }, { facts });
  expect(await run('refund', { customer: 'ana', amount: 5, facts })).toMatch(/^record_/);
  expect([
    await attempt('bo', 5),
    await attempt('ana', 1),
    await attempt('ana', 6),
    await attempt('ana', 5),
    await attempt('ana', 4),
  ]).toEqual(['record_mismatch', 'record_mismatch', 'ran', 'record_used', 'ran']);
});

test('`once_per` holds in any spelling, across sessions, reissues, sweeps and delegations, until a credit', async () => {
  const terms = mandateWith({ tool: 'pay', spend: usd, once_per: ['vendor', 'invoice'] });
  const { run, last, credit, issue, home, clock, guard } = await shop(terms);
  const pay = (invoice: unknown, more = {}, vendor = 'acme') => run('pay', { vendor, invoice, amount: 5 }, more);
  expect(await pay('INV-1', { result: new NotDispatched('No route.') })).toBe('ran');
  expect(await pay('INV-1', { result: new Error('The bank timed out.') })).toBe('ran');
  const { receipt } = last.verdict;
  const reissued = await issue({ ...terms, constitution: 'Pay.' });
  for (const days of [0, 100, 2]) {
    clock.advance(days * day);
    await sweep(home, reissued, 0);
  }
  for (const spelling of ['INV-1', ' inv 1', 'INV1', ['INV-1']])
    expect(await pay(spelling, { id: 'later' })).toBe('record_used');
  for (const unnamed of [undefined, '', ['INV-2', 'INV-3'], {}]) expect(await pay(unnamed)).toBe('record_mismatch');
  await delegate(home, 'shop', { text: 'name: sub\nscope: { valid_until: 1h, allow_calls: [{ tool: pay }] }' });
  const sub = (await guard('shop/sub')).session();
  expect((await sub.check({ tool: 'pay', args: { vendor: 'acme', invoice: 'INV-1', amount: 5 } })).code).toBe(
    'record_used',
  );
  expect(await pay('INV-1', {}, 'bolt')).toBe('ran');
  await credit(receipt);
  const raced = await Promise.all([1, 2, 3].map((id) => pay('INV-1', { id: `${id}` })));
  expect(raced.filter((outcome) => outcome === 'ran')).toHaveLength(1);
});

test('a credit also frees the record of a call that paid nothing', async () => {
  const { run, last, credit } = await shop(mandateWith({ tool: 'ship', once_per: 'order' }, {}, { spend: [] }));
  await run('ship', { order: 7 });
  const { receipt } = last.verdict;
  expect(await run('ship', { order: '7' })).toBe('record_used');
  await credit(receipt);
  expect(await run('ship', { order: 7 })).toBe('ran');
});

test('partial refunds never add up to more than the order', async () => {
  const { run, read, last } = await shop(
    mandateWith({ ...refundRule, total: { by: 'order', at_most: 'order.total' } }),
  );
  const part = async (amount: number, id: string) =>
    (await read(order, id)) && run('refund', refund({ amount }), { id });
  expect([await part(10, 'a'), await part(10.1, 'b'), await part(5, 'c')]).toEqual(['ran', 'ran', 'record_used']);
  expect(last.verdict.reason).toBe(
    'With 20.1 before it, this call brings the total for order "o1" to 25.1, and the most is 25 (order.total).',
  );
  expect([await part(4.9, 'c'), await part(0.01, 'c')]).toEqual(['ran', 'record_used']);
});

test('two payments under the threshold ask both approvers once their total passes it', async () => {
  const rule = { tool: 'pay', spend: usd, approval: { above: 4600, by: 'vendor', per: '24h', approvers: 2 } };
  const { run, last, home, clock } = await shop(async ({ keys }) =>
    mandateWith(rule, { approvers: [(await keys.create('carol')).did, (await keys.create('dan')).did] }),
  );
  const pay = (vendor: string, amount = 4500) => run('pay', { vendor, amount });
  expect([await pay('acme'), await pay('bolt'), await pay('cog', 4601), await pay('acme')]).toEqual([
    'ran',
    'ran',
    'approval_required',
    'approval_required',
  ]);
  const { approval } = last.verdict;
  await approve(home, approval, await home.keys.signer('carol'));
  expect(await pay('acme')).toBe('approval_required');
  await approve(home, approval, await home.keys.signer('dan'));
  expect(await pay('acme')).toBe('ran');
  clock.advance(day);
  expect(await pay('acme')).toBe('ran');
});

test('a calendar month ends at midnight in its zone, and several currencies share its total', async () => {
  const limit = {
    asset: 'USD',
    cap: 90,
    rate_limit: { amount: 100, per: 'calendar month', zone: 'America/New_York' },
    rates: { EUR: 1.25 },
  };
  const terms = mandateWith(
    { tool: 'pay', spend: { asset_from: 'currency', arg: 'amount' } },
    {},
    { spend: [limit], valid_until: '2099-01-01' },
  );
  const { run, last, clock, credit, issue } = await shop(terms);
  const at = (time: string) => clock.advance(Date.parse(time) - clock.now());
  const pay = (amount: number, currency = 'USD') => run('pay', { amount, currency });
  at('2090-03-01T00:00:00-05:00');
  expect([await pay(73, 'EUR'), await pay(1, 'GBP'), await pay(40, 'eur')]).toEqual([
    'over_cap',
    'argument_refused',
    'ran',
  ]);
  const { receipt } = last.verdict;
  await issue({ ...terms, constitution: 'Pay.' });
  at('2090-03-31T23:59:59.999-04:00');
  expect([await pay(50.01), await pay(50), await pay(0.01, 'EUR')]).toEqual([
    'over_rate_limit',
    'ran',
    'over_rate_limit',
  ]);
  await credit(receipt);
  expect(await pay(50)).toBe('ran');
  clock.advance(1);
  expect([await pay(72, 'EUR'), await pay(11), await pay(10)]).toEqual(['ran', 'over_rate_limit', 'ran']);
});

test('the chosen fields of a result, and no others, stay with the receipt', async () => {
  const { run, receipts } = await shop(mandateWith({ tool: 'pay', spend: usd, keep: ['bank.reference', 'absent'] }));
  await run('pay', { amount: 1 }, { result: JSON.stringify({ bank: { reference: '0042' }, balance: 9 }) });
  expect((await receipts('shop')).at(-1)!.detail!.kept).toEqual({ 'bank.reference': '0042', absent: null });
});

test.for([
  ['args: { a: { same_as: ordr.id } }', /:6: .*args.a: refers to "ordr", which is unknown/],
  ['args: { a: { at_most: 25 } }', /:6: .*"25" is not a reference/],
  ['args: { a: { equals: "${facts.customer}" } }', /:6: .*write `same_as: facts.customer`/],
  ['after: { tool: get_ordr }', /:6: .*"get_ordr", which no rule allows/],
  ['args: { a: { same_as: vendors.iban } }', /vendors has no column "iban"/],
  ['args: { a: { same_as: vendors.account } }', /same_as: vendors.id/],
  ['once_per: b\n      args: { a: any }', /:6: .*names "b", which `args` does not list/],
  ['total: { by: a, at_most: 5 }', /needs `of`/],
  ['total: { of: a, at_most: 5, per: calendar day }', /takes a `zone`/],
  ['total: { of: a, at_most: 5, per: calendar day, zone: EST }', /must name a place/],
  ['after: { tool: refund }\n    - tool: refund', /in vain, because allow_calls\[1\]/],
  ['spend: none\n  deny_calls: [{ tool: refund, args: { a: { same_as: facts.a } } }]', /only an allow rule/],
] as const)('issuing refuses %s', async ([line, cause]) => {
  const { issue } = await scratchHome();
  const file = `name: shop\nscope:\n  valid_until: 1d\n  allow_calls:\n    - tool: refund\n      ${line}\nregisters: { vendors: { key: id, columns: [account] } }`;
  await expect(issue(file)).rejects.toThrow(cause);
});
