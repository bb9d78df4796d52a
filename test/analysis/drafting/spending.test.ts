import Big from 'big.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { worstCaseOf } from '../../../src/analysis/drafting/worst-case.js';
import { Refusal } from '../../../src/core/operation/errors.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { type Scratch, scratchHome } from '../../support/home.js';

const hour = 3_600_000;
const usd = { asset: 'USD', arg: 'amount' };
const budget = (amount, per, by?) => ({ asset: 'USD', rate_limit: { amount, per, by } });
const pay = (more = {}) => ({ tool: 'pay', spend: usd, ...more });

/** A bank behind the real guard. It keeps its own books, and no person is there to approve. */
async function bankUnder(scratch: Scratch, name: string, unit = '1') {
  const session = (await scratch.guard(name)).session();
  const start = scratch.clock.now();
  const paid: { time: number; amount: Big }[] = [];
  const attempt = ({ tool, ...args }) =>
    session
      .call({ tool, args }, (operation) => {
        const amounts = [operation.args.amount].flat();
        paid.push({
          time: scratch.clock.now() - start,
          amount: amounts.reduce<Big>((sum, one) => sum.plus(String(one)), Big(0)).times(unit),
        });
      })
      .then(
        () => true,
        (error) => (error instanceof Refusal ? false : Promise.reject(error)),
      );
  const within = (from: number, length: number) =>
    paid
      .filter(({ time }) => time >= from && time < from + length)
      .reduce((sum, { amount }) => sum.plus(amount), Big(0));
  return { attempt, paid, within };
}

test('a greedy agent reaches each figure exactly', async () => {
  const scratch = await scratchHome();
  scratch.clock.stop();
  const spend = [{ ...budget(30, '10h'), cap: 20 }];
  await scratch.issue({
    name: 'm',
    scope: { valid_until: '45h', spend, allow_calls: [pay({ approval: { above: 15 } })] },
  });
  const [figures] = (await worstCaseOf(scratch.home, 'm')).spend;
  const bank = await bankUnder(scratch, 'm');

  for (let hours = 0; hours <= 50; hours += 5, scratch.clock.advance(5 * hour)) {
    while (await bank.attempt({ tool: 'pay', amount: 15 }));
  }

  expect(figures).toMatchObject({ per_call: '15', per_day: '90', before_expiry: '150' });
  expect([bank.within(0, 24 * hour).toFixed(), bank.within(0, Infinity).toFixed()]).toEqual(['90', '150']);
});

const sometimes = <Value>(value: fc.Arbitrary<Value>) => fc.option(value, { nil: undefined, freq: 2 });
const sums = fc.constantFrom(2, 5, 10, 25);
const periods = fc.constantFrom('1h', '7h', '24h');
const payees = ['a', 'b', 'c'];

const scopes = (decimals: number) => {
  const rule = fc
    .record({
      tool: fc.constantFrom('pay', 'pay', 'pay*'),
      args: sometimes(
        fc.record({
          to: fc.oneof(fc.constant('any'), fc.record({ in: fc.subarray(payees, { minLength: 1 }) })),
          amount: fc.oneof(fc.constant('any'), fc.record({ max: sums }), fc.record({ min: sums })),
        }),
      ),
      counts: fc.constantFrom(true, true, true, true, true, false),
      approval: fc.option(fc.oneof(fc.record({ above: sums }), fc.record({ above: sums }), fc.constant('required')), {
        nil: undefined,
        freq: 2,
      }),
      rate_limit: sometimes(
        fc.record({ calls: fc.integer({ min: 1, max: 3 }), per: periods, by: sometimes(fc.constant('to')) }),
      ),
    })
    .map(({ counts, approval, ...rest }) =>
      counts
        ? { ...rest, approval, spend: { ...usd, decimals } }
        : { ...rest, tool: 'pay', spend: 'none', args: rest.args && { ...rest.args, amount: 'any' } },
    );
  const limit = fc.record({
    asset: fc.constant('USD'),
    cap: sometimes(sums),
    rate_limit: fc.record({ amount: sums, per: periods, by: sometimes(fc.constant('to')) }),
  });
  return fc.record({
    spend: fc.array(limit, { minLength: 1, maxLength: 2 }),
    allow_calls: fc
      .array(rule, { maxLength: 2 })
      .chain((rules) =>
        rule.filter((one) => one.spend !== 'none').map((first) => [{ ...first, tool: 'pay*' }, ...rules]),
      ),
    deny_calls: fc.array(
      fc.record({ tool: fc.constant('pay'), args: fc.record({ amount: fc.record({ min: sums }) }) }),
      { maxLength: 1 },
    ),
  });
};

const worlds = fc.constantFrom(0, 1).chain((decimals) =>
  fc.record({
    decimals: fc.constant(decimals),
    scope: scopes(decimals),
    child: fc.option(fc.record({ rate_limit: sometimes(fc.record({ calls: fc.constant(2), per: periods })) }), {
      nil: undefined,
      freq: 2,
    }),
    heartbeat: fc.option(fc.constantFrom('8h', '30h'), { nil: undefined, freq: 2 }),
    breaker: fc.option(fc.record({ within: periods, spend: fc.record({ asset: fc.constant('USD'), amount: sums }) }), {
      nil: undefined,
      freq: 2,
    }),
    steps: fc.array(
      fc.record({
        wait: fc.constantFrom(0, 0, 0, hour - 1, hour, 7 * hour),
        call: fc.record({
          tool: fc.constantFrom('pay', 'pay', 'payout'),
          to: fc.constantFrom(...payees, 'A'),
          amount: fc.constantFrom<unknown>(1, 2, 5, '5', 10, 20, 25, '25', 50, 250, [5, 5]),
        }),
      }),
      { minLength: 25, maxLength: 25 },
    ),
  }),
);

test('no generated sequence of calls spends more than worst-case says', async () => {
  const scratch = await scratchHome();
  scratch.clock.stop();
  const seen = { runs: 0, paying: 0, reached: 0 };

  await fc.assert(
    fc.asyncProperty(worlds, async ({ decimals, scope, child, heartbeat, breaker, steps }) => {
      let name = `m${seen.runs++}`;
      await scratch.issue({ name, heartbeat, breaker, scope: { valid_until: '40h', ...scope } });
      if (child) {
        const text = JSON.stringify({
          name: 'sub',
          scope: { valid_until: '39h', allow_calls: [{ tool: 'pay', ...child }] },
        });
        name = (await delegate(scratch.home, name, { text })).name;
      }
      const [figures] = (await worstCaseOf(scratch.home, name)).spend;
      const bank = await bankUnder(scratch, name, `1e-${decimals}`);
      for (const { wait, call } of steps) {
        scratch.clock.advance(wait);
        for (let repeats = 0; repeats < 4 && (await bank.attempt(call)); repeats++);
      }

      const spent = {
        per_call: bank.paid.map(({ amount }) => amount),
        per_day: bank.paid.map(({ time }) => bank.within(time, 24 * hour)),
        // Nobody renews the lease.
        before_lease_lapses: [bank.within(0, Infinity)],
        before_expiry: [bank.within(0, Infinity)],
      };
      for (const [period, amounts] of Object.entries(spent)) {
        if (figures[period] !== 'unlimited')
          expect(amounts.filter((amount) => amount.gt(figures[period])).map(String), period).toEqual([]);
      }
      if (bank.paid.length > 0 && figures.per_day !== 'unlimited') seen.paying++;
      if (spent.per_day.some((amount) => amount.toFixed() === figures.per_day)) seen.reached++;
    }),
    { numRuns: Number(process.env.TEST_RUNS ?? 50) },
  );

  expect(seen.paying).toBeGreaterThan(seen.runs / 4);
  expect(seen.reached).toBeGreaterThan(0);
}, 600_000);
