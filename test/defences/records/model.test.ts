import fc from 'fast-check';
import { expect, test } from 'vitest';
import { credit } from '../../../src/services/issuing/credit.js';
import { whatBecameWider } from '../../../src/services/worst-case/wider.js';
import { termsWith } from '../../services/worst-case/support.js';
import { scratchHome } from '../../support/home.js';
import { issuedAt } from '../../support/policy.js';
import { model, type Past, rules, steps } from './model.js';
import { hour, mandateWith, usd } from './support.js';

test('the live guard agrees with an independent model of the rules over records', { timeout: 120_000 }, async () => {
  const { issue, guard, home, clock } = await scratchHome();
  clock.stop();
  const reached = new Map<string, number>();
  let runs = 0;
  const property = fc.asyncProperty(rules, steps, async (rule, played: any[]) => {
    const { name } = await issue(mandateWith(rule, { name: `m${runs++}` }));
    const shop = await guard(name);
    const past: Past & { paid: any[] } = { reads: [], paid: [] };
    for (const step of played) {
      const [session, time] = [shop.session({ id: step.session }), clock.now()];
      if (step.hours) clock.advance(step.hours * hour);
      else if (step.read) {
        await session.call({ tool: 'get_order' }, () =>
          step.fails ? { ...step.read, isError: true } : JSON.stringify(step.read),
        );
        if (!step.fails) past.reads.push({ session: step.session, time, result: step.read });
      } else if (step.args) {
        const expected = model(rule, past, step, time);
        let [verdict, ran] = [undefined as any, false];
        await session
          .call({ tool: 'pay', args: step.args, facts: step.facts }, () => (ran = true), {
            onRelease: (given) => (verdict = given),
          })
          .catch((error) => (verdict = error.verdict));
        expect([verdict.decision, ran], verdict.reason).toEqual([expected, expected === 'allow']);
        if (ran) past.paid.push({ args: step.args, time, receipt: verdict.receipt });
        reached.set(verdict.code, (reached.get(verdict.code) ?? 0) + 1);
      } else {
        for (const { receipt } of past.paid.splice(step.credit, 1))
          await credit(home, name, receipt, 'Returned', await home.keys.signer('principal'));
      }
    }
  });
  await fc.assert(property, { numRuns: 50, endOnFailure: true });
  const codes = ['allowed', 'approval_required', 'record_missing', 'record_mismatch', 'record_used'];
  expect(codes.filter((code) => (reached.get(code) ?? 0) < 3)).toEqual([]);
});

const termsOf = (rule: object, more = {}) => termsWith({ ...mandateWith(rule).scope, valid_until: '1d', ...more });
const wider = async (before, after) => (await whatBecameWider(before, after, issuedAt)).map(({ text }) => text);

test('a change that is not called wider lets the model allow nothing more', async () => {
  let unflagged = 0;
  const key = fc.constantFrom('after', 'args', 'once_per', 'total', 'approval');
  const property = fc.asyncProperty(rules, rules, key, steps, async (old, other, changed, played: any[]) => {
    const now = { ...old, [changed]: other[changed] };
    if ((await wider(termsOf(old), termsOf(now))).length > 0) return;
    unflagged += 1;
    const past: Past = { reads: [], paid: [] };
    const rank = (rule, step) => ['deny', 'ask', 'allow'].indexOf(model(rule, past, step, time));
    let time = 0;
    for (const step of played) {
      time += (step.hours ?? 0) * hour;
      if (step.read) past.reads.push({ session: step.session, time, result: step.read });
      if (!step.args) continue;
      expect(rank(now, step)).toBeLessThanOrEqual(rank(old, step));
      if (rank(now, step) > 0) past.paid.push({ args: step.args, time });
    }
  });
  await fc.assert(property, { numRuns: 200, endOnFailure: true });
  expect(unflagged).toBeGreaterThan(30);
});

const month = { amount: 100, per: 'calendar month', zone: 'UTC' };
const budget = (rate_limit: object, rates?: object) =>
  termsOf(
    { tool: 'pay', spend: { asset_from: 'currency', arg: 'amount' }, approval: 'required' },
    { spend: [{ asset: 'USD', rate_limit, rates }] },
  );
const register = (terms: object) =>
  termsOf({ tool: 'pay', spend: usd }, { more: { registers: { v: { key: 'id', columns: ['a'], ...terms } } } });

test.for([
  ['a calendar day for 26 hours', budget({ amount: 100, per: '26h' }), budget({ ...month, per: 'calendar day' })],
  ['a day for a month', budget(month), budget({ ...month, per: 'calendar day' })],
  ['a larger month', budget(month), budget({ ...month, amount: 101 })],
  ['a lower rate', budget(month, { EUR: 2 }), budget(month, { EUR: 1 })],
  ['one more currency', budget(month), budget(month, { EUR: 1 })],
  ['a shorter cooling-off', register({ cooling_off: '1d' }), register({ cooling_off: '1h' })],
  ['no reason', register({ reason: 'required' }), register({})],
  ['fewer approvers', register({ approvers: 2 }), register({})],
] as const)('%s is wider, and no change is not', async ([, before, after]) => {
  expect(await wider(before, after)).not.toEqual([]);
  expect([await wider(before, before), await wider(after, after)]).toEqual([[], []]);
});

test('a budget that several currencies shared is lost when each gets its own', async () => {
  const rule = { tool: 'pay', spend: { asset_from: 'currency', arg: 'amount' } };
  const apart = termsOf(rule, { spend: ['USD', 'EUR'].map((asset) => ({ asset, rate_limit: month })) });
  const shared = termsOf(rule, { spend: [{ asset: 'USD', rate_limit: month, rates: { EUR: 1 } }] });
  expect(await wider(shared, apart)).toContain('No longer held to 100 USD in a calendar month (UTC).');
  expect(await wider(apart, shared)).toEqual([]);
});
