import { expect, onTestFinished, test } from 'vitest';
import { type Defence, Stale } from '../../../src/core/call/defence.js';
import { putRow, table } from '../../../src/core/journal/table.js';
import { setLimits } from '../../../src/core/operation/limits.js';
import { deny } from '../../../src/core/operation/verdict.js';
import { openLocalGuard } from '../../../src/services/guard.js';
import { delegate } from '../../../src/services/issuing/delegate.js';
import { agentIn } from '../../defences/provenance/support.js';
import { refusal, scratchHome } from '../../support/home.js';

const counts = table<number>({ name: 'test-count', retention: 'for the test' });
const scope = { valid_until: '1d', allow_calls: [{ tool: 'look' }] };

async function defendedBy(steps: Partial<Defence>, mandate = 'm') {
  const scratch = await scratchHome();
  const { home } = scratch;
  await scratch.issue({ name: 'm', scope });
  await delegate(home, 'm', { text: JSON.stringify({ name: 'sub', scope: { ...scope, valid_until: '1h' } }) });
  const guard = await openLocalGuard({ mandate, home }, [{ name: 'test', appliesTo: () => true, ...steps }]);
  const count = () => home.journal('m').read((view) => view.get(counts, 'calls'));
  return { ...scratch, ...agentIn(guard.session()), count };
}

const counting: Defence['call'] = {
  observe: ({ args }) => ({ found: args.bad }),
  load: async (_, __, view) => (await view.get(counts, 'calls')) ?? 0,
  judge: ({ found }) => (found ? deny('content_refused', 'Bad.') : undefined),
  record: (_, count: number) => [putRow(counts, 'calls', count + 1)],
};

test('a defence records a release, once for each mandate, and neither a refusal nor a dry run', async () => {
  const { attempt, session, count } = await defendedBy({ call: counting }, 'm/sub');
  expect(await attempt('look', { bad: true })).toMatchObject({ code: 'content_refused' });
  expect(await session.check({ tool: 'look' })).toMatchObject({ decision: 'allow' });
  expect(await count()).toBeUndefined();
  expect([await attempt('look'), await count()]).toEqual(['ran', 2]);
});

test('a defence cannot allow what the mandate does not', async () => {
  const { attempt } = await defendedBy({ call: { judge: () => ({ decision: 'allow', code: 'allowed', reason: '' }) } });
  expect([(await attempt('other')).code, await attempt('look')]).toEqual(['not_in_scope', 'ran']);
});

test.each(['observe', 'load', 'judge', 'record'])('a fault in %s is a deny', async (step) => {
  const { attempt, count } = await defendedBy({ call: { ...counting, [step]: () => JSON.parse('') } });
  expect([(await attempt('look')).code, await count()]).toEqual(['internal_error', undefined]);
});

test.each([
  ['never answers', () => new Promise<never>(() => {})],
  ['never yields', () => ({ found: Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60) })],
])('observing that %s ends in a deny with a receipt', async (_, observe) => {
  const { attempt } = await defendedBy({ call: { observe } });
  setLimits({ hook_ms: 50 });
  onTestFinished(() => setLimits({}));
  expect(await attempt('look')).toMatchObject({ decision: 'deny', code: 'overloaded', receipt: expect.any(Number) });
});

test('other calls go on while one call, or one result, is being observed', async () => {
  let waiting: (() => void) | undefined;
  const hold = (is) => (is ? new Promise<any>((go) => (waiting = () => go({}))) : ({} as any));
  const { attempt } = await defendedBy({
    call: { observe: ({ args }) => hold(args.slow) },
    outcome: { observe: ({ outcome }) => hold(outcome.result === 'slow') },
  });
  const slow = attempt('look', { slow: true }, 'slow');
  for (const _ of ['call', 'result']) {
    await expect.poll(() => waiting, { timeout: 60_000 }).toBeDefined();
    expect(await attempt('look')).toBe('ran');
    const go = waiting!;
    waiting = undefined;
    go();
  }
  expect(await slow).toBe('ran');
});

test('what is stale is observed again, but not for ever', async () => {
  let observed = 0;
  const load = async ({ found, args }) => (found < args.freshFrom ? Promise.reject(new Stale()) : undefined);
  const { attempt } = await defendedBy({ call: { observe: () => ({ found: ++observed }), load } });
  expect([await attempt('look', { freshFrom: 3 }), observed]).toEqual(['ran', 3]);
  expect(await attempt('look', { freshFrom: 100 })).toMatchObject({ code: 'overloaded' });
});

test('a result that a defence could not observe does not reach the agent', async () => {
  const { session } = await defendedBy({ outcome: { observe: () => JSON.parse('') } });
  expect((await refusal(session.call({ tool: 'look' }, () => 'unseen'))).reason).toContain('do not repeat it');
});

test('of a large denied call, only the tool, the size and the hash are kept', async () => {
  const { attempt, receipts } = await defendedBy({});
  const text = 'x'.repeat(100_000);
  for (const tool of ['other', 'look']) await attempt(tool, { text });
  const [denied, allowed] = (await receipts('m')).filter(({ body }) => body.kind === 'decision');
  expect(denied.detail).toMatchObject({ omitted: { bytes: expect.any(Number), sha256: expect.any(String) } });
  expect([denied.detail?.operation, allowed.detail?.operation]).toMatchObject([{ tool: 'other' }, { args: { text } }]);
  expect(JSON.stringify(denied.detail).length).toBeLessThan(1000);
});
