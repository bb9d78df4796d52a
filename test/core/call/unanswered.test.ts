import { expect, test } from 'vitest';
import { credit } from '../../../src/services/issuing/credit.js';
import { statusOf } from '../../../src/services/status/status.js';
import { codingProject } from '../../defences/shell/support.js';
import { payouts } from '../../support/bank.js';
import { scratchHome } from '../../support/home.js';

const pay = { tool: 'pay', args: { to: 'alice', amount: 10 } };

async function setUp() {
  const scratch = await scratchHome();
  await scratch.issue(payouts());
  const session = (await scratch.guard('payouts')).session();
  return { ...scratch, session, status: () => statusOf(scratch.home, 'payouts') };
}

test.each([
  ['unknown', new DOMException('Too late.', 'TimeoutError')],
  ['unknown', AbortSignal.abort().reason],
  ['unknown', new TypeError('fetch failed', { cause: Object.assign(new Error('read'), { code: 'ECONNRESET' }) })],
  ['unknown', new Error('MCP error -32001: Request timed out')],
  ['failed', new Error('The card was declined.\nat timeout.js')],
])('a call is recorded as %s after %s, stays spent, and is listed only if it may have run', async (status, error) => {
  const scratch = await setUp();

  await expect(scratch.session.call(pay, () => Promise.reject(error))).rejects.toBe(error);

  const { unsettled, budgets } = await scratch.status();
  expect((await scratch.receipts('payouts')).at(-1).body).toMatchObject({ kind: 'outcome', status });
  expect([unsettled.length, budgets[0].left]).toEqual([status === 'unknown' ? 1 : 0, '490']);
});

test('only the principal, and no later word of the door, gives back what an unanswered call cost', async () => {
  const { session, status, home } = await setUp();
  const { receipt } = (await session.begin(pay)).verdict;
  await session.settle(receipt, { status: 'unknown' });

  await expect(session.settle(receipt, { status: 'not_dispatched' })).rejects.toThrow('awaits its outcome');
  expect(await status()).toMatchObject({ unsettled: [{ receipt }], budgets: [{ left: '490' }] });
  await credit(home, 'payouts', receipt, 'The bank has no such payment.', await home.keys.signer('principal'));

  expect(await status()).toMatchObject({ unsettled: [], budgets: [{ left: '500' }] });
});

test("a hook's call that the host broke off is listed, and one that failed is not", async () => {
  const { hook, home } = await codingProject();
  for (const [command, is_interrupt] of [
    ['sleep 9', true],
    ['false', false],
  ]) {
    const call = { tool_name: 'Bash', tool_input: { command } };
    await hook({ ...call, hook_event_name: 'PreToolUse' });
    await hook({ ...call, hook_event_name: 'PostToolUseFailure', error: 'Exit code 1', is_interrupt });
  }

  expect((await statusOf(home, 'coding-agent')).unsettled).toMatchObject([{ receipt: 1 }]);
});

test('a call that may have run is not run again under its id', async () => {
  const { session } = await setUp();
  let runs = 0;
  const dispatch = () => Promise.reject(new Error(`Attempt ${++runs} timed out.`));

  for (const _ of [1, 2]) await expect(session.call(pay, dispatch, { callId: 'a' })).rejects.toThrow('Attempt 1');

  expect(runs).toBe(1);
});
