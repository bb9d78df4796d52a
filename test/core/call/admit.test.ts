import { describe, expect, test } from 'vitest';
import { activeSessions } from '../../../src/core/call/entries.js';
import { handOvers } from '../../../src/core/call/hand-over.js';
import { deny } from '../../../src/core/operation/verdict.js';
import { castVote } from '../../../src/core/standing/votes.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { payouts } from '../../support/bank.js';
import { withLimits } from '../journal/support.js';
import { core, minute, pay } from './support.js';

const asking = () => payouts({}, {}, { approval: 'required' });
const tight = (rule = {}) => payouts({}, { spend: [{ asset: 'USD', rate_limit: { amount: 20, per: '30d' } }] }, rule);

test("a release's receipt says in public what was decided, and keeps who asked and what was spent", async () => {
  const { attempt, last, issued } = await core(payouts({}, {}, { rate_limit: { calls: 9, per: '1h' } }));
  await attempt({ ...pay(), server: 'bank' }, { note: 'Rent.' }, { requester: 'kim' });
  const { values, ...body } = await last();
  expect(body).toMatchObject({ kind: 'decision', mandate: issued.id, code: 'allowed', tool: 'pay', server: 'bank' });
  expect(values).toMatchObject({
    ...{ session: 'one', requester: 'kim', note: 'Rent.', reason: 'The mandate allows it.', operation: pay() },
    spent: [{ asset: 'USD', amount: '10' }],
    payment: { debits: [{ account: '0 spend:USD', amount: '10' }] },
  });
});

test('a call that pays nothing records no payment, and one that holds a secret loses its arguments', async () => {
  const judge = ({ args }) => args.text && deny('secret_in_arguments', 'No.');
  const mandate = { name: 'm', scope: { valid_until: '1d', allow_calls: [{ tool: 'look' }] } };
  const { attempt, last, journal } = await core(mandate, { call: { judge } });
  await attempt({ tool: 'look' });
  expect(Object.keys((await last()).values).sort()).toEqual(['operation', 'reason', 'session']);
  await attempt({ tool: 'look', args: { text: 'marker' } });
  expect((await last()).values.operation).toEqual({ tool: 'look' });
  expect(await journal.read(({ state }) => Object.keys(state.tables!).sort())).toEqual(['lease', 'mandate', 'open']);
});

describe('a call that crosses two doors', () => {
  const second = [{ takeOver: 't' }, { id: 'two' }] as const;

  test('is asked and charged at the first, joins its session, and is judged again only by some defences', async () => {
    for (const atEveryDoor of [true, false]) {
      const seen: string[] = [];
      const record = (_, __, { session }) => (seen.push(session) ? [] : []);
      const { attempt, home, principal, last } = await core(tight({ approval: 'required' }), {
        atEveryDoor,
        call: { record },
      });
      await approve(home, (await attempt(pay(20))).approval, principal);
      const { receipt } = await attempt(pay(20), { handOver: 't' });
      expect(await attempt(pay(20), { takeOver: 't', approval: 'any' }, { id: 'two' })).toMatchObject({
        code: 'allowed',
        reason: 'It was approved at the first door.',
      });
      expect(await last()).toMatchObject({ continues: receipt, values: { session: 'one' } });
      expect(seen).toEqual(atEveryDoor ? ['one', 'one'] : ['one']);
    }
  });

  test('is taken over once for each hand-over, by the same call with the same token', async () => {
    const { attempt, journal } = await core(tight());
    for (const _ of [1, 2]) await attempt(pay(), { handOver: 't' });
    const codes = [await attempt(pay(10, 'bob'), ...second), await attempt(pay(), { takeOver: 'u' })];
    for (const _ of [1, 2, 3]) codes.push(await attempt(pay(), ...second));
    expect(codes.map(({ decision }) => decision)).toEqual(['deny', 'deny', 'allow', 'allow', 'deny']);
    expect(await journal.read((view) => view.list(handOvers))).toEqual([]);
  });

  test.each([
    ['just under five minutes', undefined, 5 * minute - 1, 'allow'],
    ['five minutes', undefined, 5 * minute, 'deny'],
    ['its outcome', { status: 'done' }, 0, 'deny'],
    ['the first door gave up', { status: 'unknown' }, 0, 'deny'],
    ['an outcome that asks for another round', { status: 'done', handOver: 't' }, 0, 'allow'],
  ] as const)('after %s, a second door can take it over or not', async (_, outcome, wait, decision) => {
    const { attempt, session, clock } = await core(tight());
    const { receipt } = await attempt(pay(20), { handOver: 't' });
    if (outcome) await session().settle(receipt, outcome);
    clock.advance(wait);
    expect((await attempt(pay(20), ...second)).decision).toBe(decision);
  });

  test('hands nothing over when its money was given back', async () => {
    const { attempt, session, last } = await core(tight());
    await session().settle((await attempt(pay())).receipt, { status: 'not_dispatched', handOver: 't' });
    await attempt(pay(), ...second);
    expect((await last()).continues).toBeUndefined();
  });
});

describe('a call with an id', () => {
  const id = { callId: 'c' };

  test('is not run twice, and says what is known of its first run', async () => {
    const { attempt, session, last, home, principal } = await core();
    const { receipt } = await attempt(pay(), id);
    const repeated = (reason) => ({ code: 'duplicate_call', cites: [receipt], reason: expect.stringMatching(reason) });
    expect(await attempt(pay(), id)).toMatchObject(repeated('its outcome is unknown'));
    await session().settle(receipt, { status: 'done', result: 'paid', ...id });
    expect(await session().check(pay(), { ask: true, ...id })).toMatchObject(repeated('Its result is given again'));
    expect([(await last()).kind, await session().call(pay(), () => 'again', id)]).toEqual(['outcome', 'paid']);
    expect(await attempt(pay(20), id)).toMatchObject(repeated(/is not run again\.$/));
    await castVote(home, 'payouts', 'freeze', principal);
    expect(await attempt(pay(), id)).toMatchObject(repeated(/is not run again\.$/));
  });

  test('keeps no result under another id, none too large, and none past its time', async () => {
    const { attempt, session, clock } = await core();
    withLimits({ kept_bytes: 42, kept_ms: 10 });
    const again = async (callId, result, settledAs = callId, wait = 9) => {
      await session().settle((await attempt(pay(), { callId })).receipt, { status: 'done', result, callId: settledAs });
      clock.advance(wait);
      return session()
        .call(pay(), () => 'again', { callId })
        .catch(({ verdict }) => verdict.code);
    };
    expect(await again('a', 'x')).toBe('x');
    for (const how of [
      ['b', 'xx'],
      ['c', new Map()],
      ['d', 'x', 'other'],
      ['e', 'x', 'e', 10],
    ] as const)
      expect(await again(...how)).toBe('duplicate_call');
  });

  test.each([
    ['not_dispatched', 5 * minute - 1, 10, 'allow'],
    ['not_dispatched', 5 * minute, 10, 'ask'],
    ['not_dispatched', 0, 11, 'ask'],
    ['paused', 5 * minute, 10, 'allow'],
  ] as const)('that is %s, after %d ms and for %d, keeps its approval: %s', async (status, wait, amount, decision) => {
    const { attempt, session, clock, home, principal } = await core(asking());
    await approve(home, (await attempt(pay(), id)).approval, principal);
    await session().settle((await attempt(pay(), id)).receipt, { status });
    await session().settle((await attempt(pay(), id)).receipt, { status });
    clock.advance(wait);
    expect((await attempt(pay(amount), id)).decision).toBe(decision);
  });

  test('keeps its session known until the end of the day of its last call', async () => {
    const { attempt, journal, clock } = await core();
    const until = () => journal.read(async (view) => (await view.list(activeSessions)).map(({ value }) => value));
    const day = 86_400_000;
    await attempt(pay(), id);
    clock.advance(day);
    await attempt(pay());
    await attempt(pay(), {}, { id: 'without ids' });
    expect(await until()).toEqual([Math.ceil(clock.now() / day) * day]);
  });
});
