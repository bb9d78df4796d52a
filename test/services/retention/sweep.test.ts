import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { backUp, restore } from '../../../src/admin/upkeep/backup.js';
import { mandateOf } from '../../../src/core/standing/chain.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { issueMandate } from '../../../src/services/issuing/issue.js';
import { eraseFromDisk } from '../../../src/services/retention/erase.js';
import { sweep } from '../../../src/services/retention/sweep.js';
import { codingProject, template } from '../../defences/shell/support.js';
import { bank, payouts } from '../../support/bank.js';
import { collect, filesHolding, refusal, scratchHome } from '../../support/home.js';

const [hour, day] = [3_600_000, 86_400_000];

async function setUp(more: object = {}, scope: object = {}) {
  const scratch = await scratchHome();
  const { home, clock } = scratch;
  clock.stop();
  const terms = payouts(more, { valid_until: '900d', ...scope }, { other_args: 'allow' });
  await scratch.issue(terms);
  const [guard, tool] = [await scratch.guard('payouts'), bank()];
  const sweepNow = async () => sweep(home, await mandateOf(home, 'payouts'), 0);
  return {
    ...scratch,
    terms,
    guard,
    sweepNow,
    pay: (amount: number, to?: string, more?: object) => tool.pay(guard, amount, to, more),
    /** Lets time pass, and then long enough for the clock to be believed. */
    async pass(days: number) {
      for (const step of [days * day - 25 * hour, 25 * hour]) {
        clock.advance(step);
        await sweepNow();
      }
    },
    rows: async (name: string) => (await home.store.reader('payouts').records(name, {})).length,
    withValues: async () =>
      (await scratch.receipts('payouts')).filter(({ body, detail }) => body.kind === 'decision' && detail).length,
  };
}

test('a clock that is a year ahead for a while erases nothing, and `retain` still holds afterwards', async () => {
  const { pay, clock, sweepNow, withValues, pass, home, terms } = await setUp({ retain: '90d' });
  await pay(1);
  for (const step of [365 * day, 2 * hour, -365 * day]) {
    clock.advance(step);
    await pay(1);
    await sweepNow();
  }
  await eraseFromDisk(home, 'payouts', { olderThan: 90 * day });
  await issueMandate(home, { text: JSON.stringify(terms) }, { resetClock: true });
  await pass(89);
  expect(await withValues()).toBe(4);
  await pass(3);
  expect(await withValues()).toBe(0);
});

test('no value is erased unless the mandate says so', async () => {
  const { pay, pass, withValues } = await setUp();
  await pay(1);
  await pass(800);
  expect(await withValues()).toBe(1);
});

test('ledger rows go once no window reaches them, and every budget holds as before', async () => {
  const spend = [
    { asset: 'USD', rate_limit: { amount: 10, per: '7d', by: 'to' } },
    { asset: 'USD', rate_limit: { amount: 1000, per: '1d' } },
  ];
  const { pay, pass, rows, clock, issue, terms } = await setUp({}, { spend });
  for (const to of ['alice', 'alice', 'alice', 'bob', 'bob', 'bob']) {
    await pay(1, to);
    clock.advance(1);
  }
  await pass(36);
  // The asset's total of that day.
  expect(await rows('ledger')).toBe(1);
  await pay(4);
  await pass(5);
  await pay(5);
  await pass(4);
  expect([await pay(6), await pay(5)]).toEqual(['over_rate_limit', 'allowed']);
  await issue({
    ...terms,
    scope: { ...terms.scope, spend: [{ asset: 'USD', rate_limit: { amount: 21, per: '60d' } }] },
  });
  expect([await pay(2), await pay(1)]).toEqual(['over_rate_limit', 'allowed']);
});

test('call ids stay while their session is in use, and go with it', async () => {
  const { guard, pass, rows } = await setUp();
  const call = (id: string, callId?: string) =>
    guard.session({ id }).begin({ tool: 'pay', args: { to: 'alice', amount: 1 } }, { callId });
  for (const id of ['busy', 'over']) await call(id, 'first');
  for (const _ of [1, 2, 3]) {
    await pass(60);
    await call('busy');
  }
  expect([await rows('call'), (await refusal(call('busy', 'first'))).code]).toEqual([1, 'duplicate_call']);
});

test("an expired delegation's key goes, unless another mandate names it, and its name can be used again", async () => {
  const { home, pass, issue } = await setUp();
  const child = (name: string, time: string) =>
    delegate(home, 'payouts', { text: `name: ${name}\nscope: { valid_until: ${time} }` });
  const [brief, lent] = [await child('brief', '1h'), await child('lent', '1h'), await child('long', '9d')];
  await issue({ name: 'other', agent: lent.agent, scope: { valid_until: '9d' } });
  await pass(3);
  expect(home.keys.names().filter((name) => name.includes('+'))).toEqual(['agent.payouts+lent', 'agent.payouts+long']);
  const { agent } = await child('brief', '1h');
  expect([agent === brief.agent, await home.keys.didOf('agent.payouts+brief')]).toEqual([false, agent]);
});

test('equal large values are stored once, also after a restore, until their last receipt is erased', async () => {
  const { home, path, pay, receipts, verify } = await setUp();
  const memo = `private9marker ${'a "quoted" [text] \\ {'.repeat(10_000)}`;
  for (let at = 0; at < 8; at++) await pay(1, 'alice', { memo, list: [memo] });
  const lines: string[] = [];
  await backUp(home, async (line) => void lines.push(line));
  await collect(
    restore(
      home,
      (async function* () {
        yield* lines;
      })(),
    ),
  );
  const calls = (await receipts('payouts'))
    .filter(({ body }) => body.kind === 'decision')
    .map(({ body }) => body.index);
  const size = () => statSync(join(path, 'mandate.db')).size;
  await eraseFromDisk(home, 'payouts', { receipts: calls.slice(0, 2) });
  expect(size()).toBeLessThan(4 * memo.length);
  await eraseFromDisk(home, 'payouts', { receipts: calls.slice(0, -1) });
  expect((await receipts('payouts'))[calls.at(-1)!]?.detail).toMatchObject({
    operation: { args: { memo, list: [memo] } },
  });
  expect((await verify('payouts')).ok).toBe(true);
  await eraseFromDisk(home, 'payouts', { olderThan: 0 });
  expect([filesHolding(path, 'private9marker'), size() < memo.length]).toEqual([[], true]);
});

test('a site that a coding session has read is remembered for 90 days, and no longer', async () => {
  const mandate = template.replace('valid_until: 90d', 'valid_until: 900d');
  const { home, clock, guard, check } = await codingProject({ mandate });
  onTestFinished(() => void vi.unstubAllEnvs());
  const session = (await guard('coding-agent')).session({ id: 'conversation', prompt: 'Read https://a.example/' });
  await session.call({ tool: 'WebFetch', args: { url: 'https://a.example/' } }, () => 'A page.');
  const after = async (days: number) => {
    for (const step of [days * day - 25 * hour, 25 * hour]) {
      clock.advance(step);
      await sweep(home, await mandateOf(home, 'coding-agent'), 0);
    }
    const { reason } = await check('curl -o data.zip https://a.example/data.zip');
    return [reason.includes('was reading'), (await home.store.reader('coding-agent').records('page-read', {})).length];
  };
  expect([await after(88), await after(3)]).toEqual([
    [true, 1],
    [false, 0],
  ]);
});
