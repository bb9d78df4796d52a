import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NotDispatched } from '../../../src/core/operation/errors.js';
import { openGuard } from '../../../src/doors/sdk.js';
import { openHome } from '../../../src/services/home/open.js';
import { credit } from '../../../src/services/issuing/credit.js';
import { issueMandate } from '../../../src/services/issuing/issue.js';
import { statusOf } from '../../../src/services/status/status.js';
import { bank, payouts } from '../../support/bank.js';
import { refusal, scratchHome } from '../../support/home.js';

const hour = 3_600_000;
const budget = (amount: number | string, more = {}) => ({
  spend: [{ asset: 'USD', rate_limit: { amount, per: '24h', ...more } }],
});
const fifty = { tool: 'pay', args: { to: 'alice', amount: 50 } };

async function setUp(mandate: object = payouts({}, budget(50))) {
  const scratch = await scratchHome();
  scratch.clock.stop();
  await scratch.issue(mandate);
  return { ...scratch, ...bank(), guard: await scratch.guard('payouts') };
}

test('a hundred calls at once pay exactly the budget, and share commits', async () => {
  const { guard, pay, total, home, verify } = await setUp(payouts());
  let commits = 0;
  const commit = home.store.commit.bind(home.store);
  home.store.commit = (...args) => {
    commits += 1;
    return commit(...args);
  };
  const codes = await Promise.all(Array.from({ length: 100 }, () => pay(guard, 10)));
  expect([total(), codes.filter((code) => code === 'over_rate_limit').length]).toEqual([500, 50]);
  expect(commits).toBeLessThan(5);
  expect(await verify('payouts')).toMatchObject({ ok: true, receipts: 151 });
});

test('tenths add up exactly', async () => {
  const { guard, pay } = await setUp(payouts({}, budget('0.3')));
  expect([await pay(guard, 0.1), await pay(guard, 0.2), await pay(guard, '0.000000000000000001')]).toEqual([
    'allowed',
    'allowed',
    'over_rate_limit',
  ]);
});

test('room returns after exactly the window', async () => {
  const { guard, pay, clock, total } = await setUp();
  await pay(guard, 50);
  clock.advance(24 * hour - 1);
  expect(await pay(guard, 1)).toBe('over_rate_limit');
  clock.advance(1);
  expect([await pay(guard, 50), total()]).toEqual(['allowed', 100]);
});

test('what was spent outlasts a restart and a reissue, also one that only then adds the budget', async () => {
  const { guard, pay, issue, path } = await setUp(payouts({}, { spend: [{ asset: 'USD', cap: 50 }] }));
  await pay(guard, 50);
  await issue(payouts({}, budget(60)));
  const restarted = await openGuard({ mandate: 'payouts', home: path });
  expect([await pay(guard, 11), await pay(restarted, 11), await pay(restarted, 10)]).toEqual([
    'over_rate_limit',
    'over_rate_limit',
    'allowed',
  ]);
  await restarted.close();
});

test('a clock that steps back refills nothing and backdates nothing', async () => {
  const { guard, pay, clock, total } = await setUp();
  await pay(guard, 30);
  clock.advance(-48 * hour);
  expect([await pay(guard, 30), await pay(guard, 20)]).toEqual(['over_rate_limit', 'allowed']);
  clock.advance(49 * hour);
  expect([await pay(guard, 1), total()]).toEqual(['over_rate_limit', 50]);
});

test('after a clock that ran a year ahead, the principal can reset it, and the spending stays', async () => {
  const { guard, pay, clock, home, verify } = await setUp(payouts({}, { ...budget(50), valid_until: '500d' }));
  clock.advance(365 * 24 * hour);
  await pay(guard, 50);
  clock.advance(-365 * 24 * hour);
  const source = { text: JSON.stringify(payouts({}, budget(60))) };
  await issueMandate(home, source);
  expect((await guard.session().check(fifty)).reason).toContain('--reset-clock');
  await issueMandate(home, source, { resetClock: true });
  expect([await pay(guard, 11), await pay(guard, 10)]).toEqual(['over_rate_limit', 'allowed']);
  clock.advance(24 * hour);
  expect(await pay(guard, 60)).toBe('allowed');
  expect((await verify('payouts')).ok).toBe(true);
});

test('a budget that was used up under a wrong clock comes back one window after the reset', async () => {
  const { guard, pay, clock, home } = await setUp(payouts({}, { ...budget(50), valid_until: '500d' }));
  clock.advance(365 * 24 * hour);
  await pay(guard, 20);
  clock.advance(hour);
  await pay(guard, 30);
  clock.advance(-365 * 24 * hour);
  await issueMandate(home, { text: JSON.stringify(payouts({}, budget(50))) }, { resetClock: true });
  clock.advance(24 * hour - 1);
  expect(await pay(guard, 1)).toBe('over_rate_limit');
  clock.advance(1);
  expect([await pay(guard, 50), await pay(guard, 1)]).toEqual(['allowed', 'over_rate_limit']);
});

test('whatever the order of payments and pauses, a call is paid exactly when its window has room', async () => {
  const steps = fc.array(
    fc.tuple(fc.constantFrom(0, 1, 6 * hour, 12 * hour, 24 * hour), fc.integer({ min: 1, max: 30 })),
    { minLength: 25, maxLength: 25 },
  );
  await fc.assert(
    fc.asyncProperty(steps, async (plan) => {
      const { guard, pay, clock } = await setUp();
      const paid: [time: number, amount: number][] = [];
      for (const [pause, amount] of plan) {
        clock.advance(pause);
        const inWindow = paid
          .filter(([time]) => time > clock.now() - 24 * hour)
          .reduce((sum, [, each]) => sum + each, 0);
        const fits = inWindow + amount <= 50;
        expect(await pay(guard, amount)).toBe(fits ? 'allowed' : 'over_rate_limit');
        if (fits) paid.push([clock.now(), amount]);
      }
    }),
    { numRuns: 10 },
  );
});

test('each customer has a budget of their own', async () => {
  const { guard, pay } = await setUp(payouts({}, budget(50, { by: 'to' })));
  expect([await pay(guard, 50), await pay(guard, 1), await pay(guard, 50, 'bob')]).toEqual([
    'allowed',
    'over_rate_limit',
    'allowed',
  ]);
});

test('a call rate is kept', async () => {
  const { guard, pay, clock, paid } = await setUp(payouts({}, {}, { rate_limit: { calls: 2, per: '1m' } }));
  for (let call = 0; call < 3; call += 1) await pay(guard, 1);
  expect(paid).toHaveLength(2);
  clock.advance(60_000);
  expect(await pay(guard, 1)).toBe('allowed');
});

test('an error counts as spent; only proof that the call never left gives the money back', async () => {
  const { guard, pay, clock } = await setUp();
  const failing = (error: Error) => guard.session().call(fifty, () => Promise.reject(error));
  await expect(failing(new NotDispatched('no connection'))).rejects.toThrow('no connection');
  await expect(failing(new Error('timed out'))).rejects.toThrow('timed out');
  expect(await pay(guard, 1)).toBe('over_rate_limit');
  clock.advance(24 * hour);
  expect([await pay(guard, 51), await pay(guard, 50)]).toEqual(['over_rate_limit', 'allowed']);
});

test('an unsettled call is listed and counts as spent until the principal credits it, once', async () => {
  const { guard, pay, home, receipts } = await setUp();
  const { receipt } = (await guard.session().begin(fifty)).verdict;
  expect(await statusOf(home, 'payouts')).toMatchObject({
    unsettled: [{ receipt, tool: 'pay' }],
    budgets: [{ used: '50', left: '0' }],
  });
  const principal = await home.keys.signer('principal');
  await expect(credit(home, 'payouts', receipt, '', await home.keys.signer('agent.payouts'))).rejects.toThrow(
    'Only the principal',
  );
  await expect(credit(home, 'payouts', 0, '', principal)).rejects.toThrow('not a call that spent');
  expect(await pay(guard, 1)).toBe('over_rate_limit');

  await credit(home, 'payouts', receipt, 'never arrived', principal);
  await expect(credit(home, 'payouts', receipt, '', principal)).rejects.toThrow('credited already');
  expect((await statusOf(home, 'payouts')).unsettled).toEqual([]);
  expect((await receipts('payouts')).at(-1)).toMatchObject({
    body: { kind: 'credit', cites: [receipt] },
    detail: { reason: 'never arrived' },
  });
  expect([await pay(guard, 50), await pay(guard, 1)]).toEqual(['allowed', 'over_rate_limit']);
});

test('a call is settled once, from any process, and only by its own session', async () => {
  const { guard, pay, path } = await setUp();
  const { receipt } = (await guard.session({ id: 'mine' }).begin(fifty)).verdict;
  const home = await openHome({ path });
  const elsewhere = await openGuard({ mandate: 'payouts', home });
  const never = { status: 'not_dispatched' } as const;
  expect((await refusal(elsewhere.session({ id: 'other' }).settle(receipt, never))).code).toBe('invalid_operation');
  expect(await elsewhere.session({ id: 'mine' }).settle(receipt, { status: 'done', result: 'ok' })).toBe('ok');
  await refusal(elsewhere.session({ id: 'mine' }).settle(receipt, never));
  expect(await pay(guard, 1)).toBe('over_rate_limit');
  await home.close();
});

test('a call that crosses two doors is charged once, and the token works once', async () => {
  const { guard, paid } = await setUp();
  const second = () => guard.session().call(fifty, ({ args }) => paid.push(args), { takeOver: 'hook' });
  await guard.session().begin(fifty, { handOver: 'hook' });
  await refusal(guard.session().begin({ ...fifty, args: { to: 'bob', amount: 50 } }, { takeOver: 'hook' }));
  await second();
  expect([(await refusal(second())).code, paid.length]).toEqual(['over_rate_limit', 1]);
});

test('a dry run reserves and records nothing', async () => {
  const { guard, receipts } = await setUp();
  for (let run = 0; run < 2; run += 1) expect((await guard.session().check(fifty)).code).toBe('allowed');
  expect(await receipts('payouts')).toHaveLength(1);
});

test('what the caller changes after the check does not reach the tool', async () => {
  const { guard, paid } = await setUp();
  const args = { to: 'alice', amount: 5 };
  const call = guard.session().call({ tool: 'pay', args }, (operation) => paid.push(operation.args));
  args.amount = 5000;
  await call;
  expect([paid, Object.isFrozen(paid[0])]).toEqual([[{ to: 'alice', amount: 5 }], true]);
});
