import { expect, test } from 'vitest';
import { widerFile } from '../../../src/analysis/drafting/diff.js';
import { explain } from '../../../src/analysis/drafting/explain.js';
import { previewReissue } from '../../../src/analysis/drafting/reissue.js';
import { approveRegister, proposeRegister } from '../../../src/defences/records/change.js';
import { issueMandate } from '../../../src/services/issuing/issue.js';
import { readMandate } from '../../../src/services/issuing/source.js';
import { scratchHome } from '../../support/home.js';
import { mandateWith, refundRule, shop, usd } from './support.js';

const registers = { vendors: { key: 'id', columns: ['account'] } };
const payRule = {
  tool: 'pay',
  args: { vendor: { same_as: 'vendors.id' }, account: { same_as: 'vendors.account' }, invoice: 'any' },
  spend: usd,
  once_per: 'invoice',
};
const csv = 'id,account\nacme,0012\n';
const payment = (account: string) => ({ vendor: 'acme', account, invoice: 'i1', amount: 5 });
const refund = (customer: string, amount = 5) => ({ order: 'o1', customer, amount });
const order = { id: 'o1', customer: 'ann', total: 25 };

test('observed terms have their own look-ups, sums and registers, and block nothing', async () => {
  const open = ['pay', 'refund'].map((tool) => ({ tool, spend: usd }));
  const { home, principal, run, read, receipts } = await shop(mandateWith(open));
  const text = JSON.stringify(mandateWith([payRule, refundRule], { registers }));
  expect((await previewReissue(home, await readMandate({ text }, Date.now()), 1)).past.records_changed).toBe(true);
  await issueMandate(home, { text }, { observe: true });
  const { digest } = (await proposeRegister(home, 'shop', 'vendors', { text: csv, file: 'v.csv' }, principal))!;
  await approveRegister(home, 'shop', 'vendors', { digest }, principal);
  const ran = [
    await run('pay', payment('0099')),
    await run('pay', payment('0012')),
    await run('pay', payment('0012')),
    await run('refund', refund('ann')),
    await read(order),
    await run('refund', refund('ann')),
  ];
  expect(ran).toEqual(Array(6).fill('ran'));
  const would = (await receipts('shop')).flatMap(({ body }: any) => body.would?.code ?? []);
  expect(would).toEqual(['record_mismatch', 'allowed', 'record_used', 'record_missing', 'allowed', 'allowed']);
  await issueMandate(home, { text });
  expect([await run('pay', payment('0099')), await run('pay', payment('0012'))]).toEqual(['record_mismatch', 'ran']);
});

test('test takes the rows of a register, and does not run without them', async () => {
  const { write, cli } = await scratchHome();
  const steps = [
    ['0099', 'record_mismatch'],
    ['0012', 'allow'],
    ['0012', 'record_used'],
  ].map(([account, expect]) => ({ tool: 'pay', args: payment(account!), expect }));
  const words = ['test', write('m.yaml', JSON.stringify(mandateWith(payRule, { registers })))];
  words.push(write('cases.jsonl', JSON.stringify({ steps })));
  const [given, lacking] = await Promise.all([
    cli([...words, '--register', `vendors=${write('v.csv', csv)}`]),
    cli(words),
  ]);
  expect(given).toMatchObject({ code: 0, stdout: 'Cases: 1. Passed: 1. Failed: 0.\n' });
  expect(lacking).toMatchObject({ code: 2, stderr: expect.stringContaining('--register vendors=FILE') });
});

test('diff sees a register that became a look-up, and a change of name, agent, guardians or retention', async () => {
  const { write, home } = await scratchHome();
  const [a, b] = [(await home.keys.create('a')).did, (await home.keys.create('b')).did];
  const base = { registers, retain: '90d', guardians: { quorum: 1, members: [a, b] } };
  const old = write('old.yaml', JSON.stringify(mandateWith(payRule, base)));
  const wider = async (more: object, rule: object = payRule) => {
    const next = write('new.yaml', JSON.stringify(mandateWith(rule, { ...base, ...more })));
    return (await widerFile(old, next, Date.now())).map(({ rule }) => rule);
  };
  expect([
    await wider({ retain: '100d' }),
    await wider({ registers: undefined }, { ...payRule, after: { tool: 'get_order', as: 'vendors' } }),
    await wider({ name: 'other' }),
    await wider({ agent: (await home.keys.create('c')).did }),
    await wider({ guardians: { quorum: 1, members: [a] } }),
    await wider({ retain: '1d' }),
  ]).toEqual([[], ['registers.vendors'], ['name'], ['agent'], ['guardians.members'], ['retain']]);
});

test('explain shows a rule as its file has it, and no change of its own drops a record test', async () => {
  const rule = {
    ...refundRule,
    after: [{ ...refundRule.after, within: '1h' }],
    args: { ...refundRule.args, customer: { in: ['ann'], same_as: 'order.customer' } },
    total: [{ by: ['order'], of: 'amount', per: 'calendar day', zone: 'UTC', at_most: 'order.total' }],
    approval: { above: 100, per: '1h' },
  };
  const { home, run } = await shop(mandateWith(rule));
  await run('refund', refund('ann'));
  const missing = await explain(home, 'shop');
  expect(missing).toMatchObject({ code: 'record_missing', changes: [], advice: [expect.stringContaining('look-up')] });
  expect(missing.terms).toEqual(rule);
  await run('refund', refund('bob'));
  expect((await explain(home, 'shop')).changes.map(({ value }) => value)).toEqual([
    { in: ['ann', 'bob'], same_as: 'order.customer' },
  ]);
  await run('refund', refund('ann', 10_001));
  expect((await explain(home, 'shop')).changes).toEqual([]);
});

test('a budget by facts.user reads the fact, and never an argument', async () => {
  const scope = (amount: number) => ({
    spend: [{ asset: 'USD', rate_limit: { amount, per: '1d', by: 'facts.user' } }],
  });
  const mandate = (amount: number) => mandateWith({ tool: 'pay', spend: usd }, {}, scope(amount));
  const { run, write } = await shop(mandate(10));
  const forged = { amount: 6, user: 'bob', facts: { user: 'bob' } };
  const ann = { facts: { user: 'ann' } };
  expect([await run('pay', forged), await run('pay', forged, ann), await run('pay', forged, ann)]).toEqual([
    'argument_refused',
    'ran',
    'over_rate_limit',
  ]);
  const [old, next] = [10, 20].map((amount) => write(`${amount}.yaml`, JSON.stringify(mandate(amount))));
  expect(await widerFile(old!, next!, Date.now())).toMatchObject([
    { rule: 'spend' },
    { operation: { context: { facts: {} } } },
  ]);
});
