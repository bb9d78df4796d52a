import fc from 'fast-check';
import { expect, test } from 'vitest';
import { previewReissue } from '../../../src/analysis/drafting/reissue.js';
import { previewText } from '../../../src/analysis/drafting/text.js';
import { accountNamed, book } from '../../../src/core/call/ledger.js';
import { decimal } from '../../../src/core/operation/decimal.js';
import { credit } from '../../../src/services/issuing/credit.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { readMandate } from '../../../src/services/issuing/source.js';
import { erase } from '../../../src/services/retention/erase.js';
import { statusOf } from '../../../src/services/status/status.js';
import { scratchHome } from '../../support/home.js';

const hour = 3_600_000;
const usd = { asset: 'USD', arg: 'amount' };
const once = { calls: 1, per: '365d', by: 'invoice' };
const pay = (more: object = {}) => ({ tool: 'pay', spend: usd, ...more });
const upTo = (max: number) => ({ args: { amount: { max } }, other_args: 'allow' });
const budget = (more: object = {}) => [{ asset: 'USD', rate_limit: { amount: 50, per: '24h', ...more } }];
const terms = (
  allow_calls: object[],
  spend: object[] = [{ asset: 'USD', cap: 50 }],
  name = 'm',
  valid_until = '900d',
) => ({
  name,
  scope: { valid_until, spend, allow_calls },
});

async function setUp(first: object) {
  const scratch = await scratchHome();
  scratch.clock.stop();
  await scratch.issue(first);
  /** Whether the tool was reached. */
  const run = async (args: object, more: object = {}, name = 'm') => {
    let reached = false;
    const call = (await scratch.guard(name))
      .session()
      .call({ tool: 'pay', args: { amount: 10, ...args }, ...more }, () => {
        reached = true;
      });
    await call.catch((error) => error.verdict ?? Promise.reject(error));
    return reached;
  };
  const preview = async (next: object) =>
    previewReissue(scratch.home, await readMandate({ text: JSON.stringify(next) }, scratch.clock.now()), 200);
  return { ...scratch, run, preview, forget: () => erase(scratch.home, 'm', { olderThan: 0 }) };
}

const limited = pay({ rate_limit: once });
const reissues: [string, object[][]][] = [
  ['inserts a rule above', [[pay({ ...upTo(1), rate_limit: { ...once, calls: 5 } }), limited]]],
  ['adds a server', [[pay({ server: 'bank', rate_limit: once })]]],
  ['narrows the rule', [[pay({ ...upTo(5), rate_limit: once })]]],
  ['turns the name into a pattern', [[pay({ tool: 'p*', rate_limit: once })]]],
  ['shortens the window and lengthens it', [[pay({ rate_limit: { ...once, per: '1m' } })], [limited]]],
  ['removes the limit and adds it back', [[pay()], [limited]]],
];

test.each(reissues.flatMap(([what, steps]) => [[what, 'kept', steps] as const, [what, 'erased', steps] as const]))(
  'an invoice is paid once through a reissue that %s, with its values %s',
  async (_, values, steps) => {
    const { run, issue, clock, forget } = await setUp(terms([limited]));
    const bank = { server: 'bank' };
    expect(await run({ invoice: 'A-1' }, bank)).toBe(true);
    if (values === 'erased') await forget();
    for (const rules of steps) {
      clock.advance(hour);
      await issue(terms(rules));
    }
    const again = (invoice: string) => run({ invoice, amount: 5 }, bank);
    expect([await again('a1'), await again('A-2'), await again('A-2')]).toEqual([false, true, false]);
  },
);

test('a budget that gains `by` starts from what each has had, and a credit still reaches it', async () => {
  const { run, issue, home, guard } = await setUp(terms([pay()], budget({ amount: 500 })));
  await run({ to: 'kim', amount: 30 });
  const { receipt } = (await (await guard('m')).session().begin({ tool: 'pay', args: { to: 'kim', amount: 20 } }))
    .verdict;
  await issue(terms([pay()], budget({ by: 'to' })));
  expect([await run({ to: 'kim', amount: 1 }), await run({ to: 'lee', amount: 50 })]).toEqual([false, true]);
  await credit(home, 'm', receipt, 'never arrived', await home.keys.signer('principal'));
  expect([await run({ to: 'kim', amount: 21 }), await run({ to: 'kim', amount: 20 })]).toEqual([false, true]);
});

test('a tool that gains a price brings what it has paid, once however often it is reissued', async () => {
  const { run, issue, home } = await setUp(terms([pay(), { tool: 'wire' }], budget()));
  await run({ amount: 10 });
  await run({ amount: 30 }, { tool: 'wire' });
  for (const per of ['24h', '24h', '48h']) await issue(terms([pay(), pay({ tool: 'wire' })], budget({ per })));
  expect((await statusOf(home, 'm')).budgets).toMatchObject([{ used: '40' }]);
  expect([await run({ amount: 11 }), await run({ amount: 10 })]).toEqual([false, true]);
});

test('an erased payment to nobody knows whom counts against everyone for one window, and the preview says so', async () => {
  const { run, issue, clock, forget, preview } = await setUp(terms([pay()], budget()));
  await run({ to: 'kim', amount: 30 });
  const next = terms([pay()], budget({ by: 'to' }));
  expect((await preview(next)).guessed).toEqual([]);
  await forget();
  expect(previewText(await preview(next))).toContain('spend[0]: the record of 1 earlier call does not say');
  await issue(next);
  expect([await run({ to: 'kim', amount: 21 }), await run({ to: 'lee', amount: 21 })]).toEqual([false, false]);
  expect(await run({ to: 'lee', amount: 20 })).toBe(true);
  clock.advance(24 * hour);
  expect(await run({ to: 'kim', amount: 50 })).toBe(true);
});

test('an erased call that had no price uses up the budget that prices it', async () => {
  const { run, issue, forget } = await setUp(terms([pay(), { tool: 'wire' }], budget()));
  await run({ amount: 45 }, { tool: 'wire' });
  await forget();
  await issue(terms([pay(), { tool: 'wire' }], budget({ per: '48h' })));
  expect(await run({ amount: 1 })).toBe(true);
  await issue(terms([pay(), pay({ tool: 'wire' })], budget()));
  expect(await run({ amount: 5 })).toBe(false);
});

test('a call that shares a commit with the reissue is counted, and one that crossed two doors counts once', async () => {
  const { run, issue, guard, home } = await setUp(terms([pay()]));
  const request = { tool: 'pay', args: { amount: 1 } };
  const session = (await guard('m')).session();
  await session.begin(request, { handOver: 'hook' });
  await session.begin(request, { takeOver: 'hook' });
  // The commit is held back until both wait for it.
  const journal = home.journal('m');
  const write = journal.write.bind(journal);
  const waiting: (() => void)[] = [];
  journal.write = (task) =>
    new Promise((resolve) => {
      if (waiting.push(() => resolve(write(task))) < 2) return;
      journal.write = write;
      for (const start of waiting) start();
    });
  const call = session.begin(request);
  await expect.poll(() => waiting.length).toBe(1);
  await Promise.all([call, issue(terms([pay({ rate_limit: { calls: 3, per: '1h' } })]))]);
  expect([await run({}), await run({})]).toEqual([true, false]);
});

test("a delegation's calls count for its parent's new limit, and for itself when it is made again after it ran out", async () => {
  const { run, issue, home, clock } = await setUp(terms([pay()]));
  const hand = (name: string) => delegate(home, 'm', { text: JSON.stringify(terms([limited], budget(), name, '1h')) });
  await hand('a');
  expect(await run({ invoice: 1, amount: 40 }, {}, 'm/a')).toBe(true);
  clock.advance(2 * hour);
  await hand('b');
  await hand('a');
  const under = (invoice: number, amount: number) => run({ invoice, amount }, {}, 'm/a');
  expect([await under(1, 1), await under(2, 11), await under(2, 10)]).toEqual([false, false, true]);
  await issue(terms([limited]));
  expect([await run({ invoice: 1 }), await run({ invoice: 3 })]).toEqual([false, true]);
});

test('a total that format 1 kept under a holder as written still counts, also after its rule moves', async () => {
  const { run, issue, home } = await setUp(terms([limited]));
  const account = accountNamed(0, 'calls::pay#0 by invoice', 'inv-7');
  await home.journal('m').write((draft) => book(draft, [{ account, time: draft.now, amount: decimal('1') }]));
  expect(await run({ invoice: 'INV-7' })).toBe(false);
  await issue(terms([pay({ ...upTo(1), rate_limit: once }), limited]));
  expect([await run({ invoice: 'INV-7' }), await run({ invoice: 'INV-8' })]).toEqual([false, true]);
});

const some = <Value>(...values: Value[]) => fc.constantFrom(...values);
const windows = { per: some(2, 5, 30).map((hours) => `${hours}h`), by: some(undefined, 'to', 'invoice') };
const rule = fc.record({
  tool: some('pay', 'pay', 'wire', '*'),
  server: some(undefined, undefined, 'bank'),
  to: some(undefined, ['kim', 'lee'], ['kim']),
  rate_limit: fc.option(fc.record({ calls: some(1, 2, 3), ...windows }), { nil: undefined, freq: 4 }),
});
const step = fc.oneof(
  {
    weight: 8,
    arbitrary: fc.record({
      tool: some('pay', 'pay', 'wire'),
      server: some('bank', 'shop', undefined),
      args: fc.record({ to: some('kim', 'lee', 'max'), invoice: some(1, 2), amount: some(1, 5, 10) }),
    }),
  },
  { weight: 2, arbitrary: fc.record({ insert: rule, at: fc.nat(3) }) },
  { weight: 2, arbitrary: fc.record({ edit: some('reverse', 'rotate', 'narrow', 'remove', 'place'), at: fc.nat(3) }) },
  {
    weight: 1,
    arbitrary: fc.record({ money: fc.option(fc.record({ amount: some(12, 30), ...windows }), { nil: undefined }) }),
  },
  { weight: 1, arbitrary: fc.record({ wait: some(1, 3) }) },
  { weight: 1, arbitrary: fc.record({ erase: fc.boolean() }) },
);

/** The rules that cover a call, read plainly. A call that names no server might be on the bank's. */
function covering(rules: any[], { tool, server, args }: any) {
  return [server ?? 'bank', server].flatMap((on) => {
    const named = rules.filter((rule) => [tool, '*'].includes(rule.tool) && [on, undefined].includes(rule.server));
    const exact = named.filter((rule) => rule.tool === tool);
    return (exact.length > 0 ? exact : named).filter((rule) => !rule.to || rule.to.includes(args.to));
  });
}

test('whatever is reordered, inserted, narrowed or erased between calls, no limit allows more than a recount would', async () => {
  const seen = { ran: 0, full: 0, carried: 0 };
  await fc.assert(
    fc.asyncProperty(
      fc.array(rule, { minLength: 2, maxLength: 3 }),
      fc.array(step, { minLength: 40, maxLength: 40 }),
      async (first, steps) => {
        let [rules, money, issued]: [any[], any, number] = [first, undefined, 0];
        const written = () =>
          terms(
            rules.map(({ to, ...rest }) =>
              pay({ ...rest, ...(to && { args: { to: { in: to } }, other_args: 'allow' }) }),
            ),
            [{ asset: 'USD', cap: 50, rate_limit: money }],
          );
        const { run, issue, clock, forget, dispose } = await setUp(written());
        const ran: any[] = [];
        for (const next of steps as any[]) {
          if (next.wait) clock.advance(next.wait * hour);
          else if ('erase' in next) await (next.erase && forget());
          else if (next.tool) {
            const counted = ({ per, by }: any) =>
              ran.filter(
                (past) =>
                  past.time > clock.now() - Number.parseInt(per, 10) * hour && (!by || past.args[by] === next.args[by]),
              );
            const full = covering(rules, next).flatMap((rule) => {
              const calls = rule.rate_limit
                ? counted(rule.rate_limit).filter((past) => covering(rules, past).includes(rule))
                : [];
              return calls.length >= rule.rate_limit?.calls ? calls : [];
            });
            const paid = money ? counted(money) : [];
            if ([...paid, next].reduce((sum, { args }) => sum + args.amount, 0) > money?.amount) full.push(...paid);
            const reached = await run(next.args, { tool: next.tool, server: next.server });
            expect(reached && full.length > 0).toBe(false);
            if (reached) ran.push({ ...next, time: clock.now(), issued });
            seen.ran += Number(reached);
            seen.full += Number(full.length > 0);
            seen.carried += Number(full.some((past) => past.issued < issued));
          } else {
            const at = next.at % rules.length;
            if ('money' in next) money = next.money;
            if (next.insert) rules = rules.toSpliced(at, 0, { ...next.insert });
            if (next.edit === 'reverse') rules = rules.toReversed();
            if (next.edit === 'rotate') rules = [...rules.slice(1), rules[0]];
            if (next.edit === 'narrow')
              rules = rules.with(at, { ...rules[at], to: rules[at].to ? ['kim'] : ['kim', 'lee'] });
            if (next.edit === 'place') rules = rules.with(at, { ...rules[at], server: 'bank' });
            if (next.edit === 'remove' && rules.length > 1) rules = rules.toSpliced(at, 1);
            await issue(written());
            issued += 1;
          }
        }
        await dispose();
      },
    ),
    { numRuns: 25, seed: 15, endOnFailure: true },
  );
  expect(Math.min(seen.ran, seen.full, seen.carried)).toBeGreaterThan(50);
});
