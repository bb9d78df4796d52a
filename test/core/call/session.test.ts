import { describe, expect, test } from 'vitest';
import { Stale } from '../../../src/core/call/defence.js';
import { listOpenCalls } from '../../../src/core/call/open-calls.js';
import { sha256Hex } from '../../../src/core/keys/bytes.js';
import { Failure } from '../../../src/core/operation/errors.js';
import { approve } from '../../../src/services/approvals/sign.js';
import { payouts } from '../../support/bank.js';
import { refusal } from '../../support/home.js';
import { core, pay } from './support.js';

const asking = () => payouts({}, {}, { approval: 'required' });

describe("a session's start", () => {
  test('is told to a defence once, again for a new conversation, and again if telling failed', async () => {
    const told: unknown[] = [];
    const observe: any = ({ prompt, conversation }) => {
      if (told.push(conversation ?? prompt) === 1) throw new Error('Once.');
    };
    const session = (await core(payouts(), { opening: { observe } })).session({ prompt: 'Pay.' });
    expect((await refusal(session.begin(pay()))).code).toBe('internal_error');
    await session.begin(pay());
    await session.open();
    await session.open('cleared');
    expect(told).toEqual(['Pay.', 'Pay.', 'cleared']);
  });

  test('is applied by a dry run only if it says something', async () => {
    const told: unknown[] = [];
    const record = (_, __, { session }) => (told.push(session) ? [] : []);
    const { session } = await core(payouts(), { opening: { record } });
    for (const start of [{ id: 'bare' }, { id: 'a', prompt: '' }, { id: 'b', parent: 'a' }, { id: 'c', trusted: [] }])
      expect((await session(start).check(pay())).decision).toBe('allow');
    expect([told, session({ id: '' }).id]).toEqual([['a', 'b', 'c'], expect.stringMatching(/^[0-9a-f]{32}$/)]);
  });
});

test('a dry run files a request only when told to, and never releases', async () => {
  const { session, home, principal, last } = await core(asking());
  expect(await session().check({ tool: '' })).toMatchObject({ code: 'invalid_operation' });
  expect((await session().check(pay())).approval).toBeUndefined();
  const { approval } = await session().check(pay(), { ask: true, note: 'Rent.' });
  expect((await last()).values.note).toBe('Rent.');
  await approve(home, approval!, principal);
  expect([(await session().check(pay(), { ask: true })).decision, (await last()).kind]).toEqual(['allow', 'approval']);
});

test('a held call tells once that it waits, and is read again before it is released', async () => {
  const { attempt, home, principal } = await core(asking());
  const pending: unknown[] = [];
  const onPending = ({ approval }) => void (pending.push(approval) === 1 && approve(home, approval, principal));
  expect((await attempt(pay(), { wait: 60_000, onPending, refresh: (same) => same })).decision).toBe('allow');
  pending.length = 0;
  const stop = new AbortController();
  const changed = { wait: 60_000, signal: stop.signal, refresh: () => (pending.length > 1 ? JSON.parse('') : pay(20)) };
  const told = (verdict) => (pending.length > 0 ? stop.abort(pending.push(verdict.code)) : onPending(verdict));
  expect([(await attempt(pay(), { ...changed, onPending: told })).code, pending[1]]).toEqual([
    'cancelled',
    'approval_mismatch',
  ]);
});

test('a resumed call is read again, and a failure of that is a deny with a receipt', async () => {
  const { attempt, session, home, principal, last } = await core(asking());
  const { approval } = await attempt(pay());
  await approve(home, approval, principal);
  const resume = (refresh?, id = approval) => session().resume(id, ({ args }) => args.amount, { refresh });
  expect((await refusal(resume(undefined, 'other'))).code).toBe('approval_unknown');
  expect((await refusal(resume(() => JSON.parse('')))).receipt).toBe((await last()).index);
  expect((await refusal(resume(() => pay(20)))).code).toBe('approval_mismatch');
  expect(await resume()).toBe(10);
});

test.each([
  ['content_refused', true],
  ['no_sandbox', true],
  ['store_unavailable', false],
  ['key_unavailable', false],
  ['overloaded', false],
] as const)('a call that fails with %s before it is decided has a receipt: %s', async (code, isRecorded) => {
  const { attempt, last } = await core(payouts(), { prepare: () => Promise.reject(new Failure(code, 'No.')) });
  expect(await attempt({ ...pay(), server: 'bank' })).toMatchObject({ decision: 'deny', code });
  const operation = { tool: 'pay', args: {}, context: { server: 'bank' } };
  expect(await last()).toMatchObject(isRecorded ? { code, values: { session: 'one', operation } } : { index: 0 });
});

test('a call is observed five times at most, and again under a mandate that was issued meanwhile', async () => {
  let rounds = 0;
  const stale = await core(payouts(), { prepare: () => Promise.reject(new Stale(`${++rounds}`)) });
  expect([(await stale.attempt(pay())).reason, rounds]).toEqual([expect.stringMatching('keeps changing'), 5]);
  const { attempt, issue } = await core();
  await attempt(pay());
  await issue(payouts({}, { spend: [{ asset: 'USD', cap: 5 }] }));
  expect((await attempt(pay())).code).toBe('over_cap');
});

describe('an outcome', () => {
  const screening = {
    withhold: (result) => `${result}`.replace('secret', '*'),
    outcome: {
      observe: ({ outcome }) => ({ found: outcome.result }),
      load: async () => 'loaded',
      judge: ({ operation, outcome, found }, state, { session }) => ({
        result: [operation.tool, outcome.result, found, state, session].join(' '),
      }),
    },
  };
  const done = { status: 'done', result: 'a secret' } as const;

  test('is recorded as a hash, once, and only by the session and the caller that began the call', async () => {
    const { session, attempt, last, journal } = await core();
    const [first, { receipt }] = [await attempt(pay()), await attempt(pay(), {}, { caller: 'a' })];
    const open = async () => (await journal.read((view) => listOpenCalls(view, 9))).map((call) => call.receipt);
    expect(await open()).toEqual([receipt, first.receipt]);
    for (const [start, index] of [
      [{}, receipt],
      [{ id: 'other', caller: 'a' }, receipt],
      [{ caller: 'a' }, receipt + 0.5],
    ])
      expect(await refusal(session(start).settle(index, done))).toMatchObject({
        code: 'invalid_operation',
        receipt: index,
        reason: expect.stringMatching(/^The call ran, so do not repeat it.* is not a call of this session/),
      });
    expect(await session({ caller: 'a' }).settle(receipt, done)).toBe('a secret');
    const values = { result_sha256: sha256Hex('a secret') };
    expect(await last()).toMatchObject({ kind: 'outcome', call: receipt, status: 'done', values });
    await session().settle(first.receipt, { status: 'unknown' });
    expect([(await last()).commitment, await open()]).toEqual([undefined, [first.receipt]]);
    await refusal(session().settle(first.receipt, { status: 'not_dispatched' }));
  });

  test('meets the defences in any process, and again when it is read again', async () => {
    const { session, attempt, journal } = await core(payouts(), screening);
    const { receipt } = await attempt(pay());
    expect(await session().readAgain(receipt, done)).toBeUndefined();
    expect(await session().settle(receipt, done)).toBe('pay a * a * loaded one');
    expect(await session({ id: 'other' }).readAgain(receipt, done)).toEqual({ result: 'pay a * a * loaded one' });
    expect(await session().settle((await attempt(pay())).receipt, { ...done, status: 'paused' })).toBeUndefined();
    const erased = (await attempt(pay())).receipt;
    await journal.write((draft) => draft.erase(erased));
    expect((await refusal(session().settle(erased, done))).reason).toMatch('were erased before its outcome came');
  });

  test.each([
    [undefined, 'a secret'],
    [{ call: {} }, 'a secret'],
    [{ withhold: screening.withhold }, 'store_unavailable'],
    [{ outcome: {} }, 'store_unavailable'],
  ])('that cannot be recorded reaches the agent only if no defence had to see it: %#', async (defence, read) => {
    const { session, home, attempt } = await core(payouts(), defence);
    const { receipt } = await attempt(pay());
    await session().settle(receipt, done);
    expect((await session().readAgain(receipt, done))?.result).toBe(defence?.withhold ? 'a *' : 'a secret');
    const call = session().call(pay(), () => home.store.close().then(() => 'a secret'));
    expect(await call.catch(({ verdict }) => verdict.code)).toBe(read);
  });

  test('of a call that was never released is told to the defences', async () => {
    const told: unknown[] = [];
    const record = (ending) => (told.push(ending) ? [] : []);
    const { session } = await core(payouts(), { unreleased: { record } });
    await session().witness({ tool: 'pay', server: 'bank', cwd: '/a' }, done, 3);
    const operation = { tool: 'pay', args: {}, context: { server: 'bank', cwd: '/a' } };
    expect(told).toEqual([{ operation, outcome: done, receipt: 3 }]);
  });
});
