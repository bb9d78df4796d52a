import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openGuard } from '../../../src/doors/sdk.js';
import { openHome } from '../../../src/services/home/open.js';
import { payouts } from '../../support/bank.js';
import { breakWrite } from '../../support/faults.js';
import { scratchHome } from '../../support/home.js';
import { execSql } from '../../support/sqlite.js';

const request = { tool: 'pay', args: { to: 'alice', amount: 1 } };

async function paying(terms = {}) {
  const scratch = await scratchHome();
  await scratch.issue(payouts(terms));
  const session = (await scratch.guard('payouts')).session();
  /** The kind of the last receipt in the store, whatever this process still means to write. */
  const last = async () => JSON.parse((await scratch.home.store.reader('payouts').entries(0, 99)).at(-1)!.body).kind;
  return { ...scratch, session, last };
}

test("an outcome shares the next call's commit, and each tool still runs after its own receipt", async () => {
  const { home, session, last, receipts } = await paying();
  await session.call(request, last);
  await home.journal('payouts').idle();
  const seen = breakWrite(home.store, -1, 'lost');
  for (let call = 0; call < 5; call++) expect(await session.call(request, last)).toBe('decision');
  expect([seen.writes, await last()]).toEqual([5, 'decision']);
  expect((await receipts('payouts')).filter(({ body }) => body.kind === 'outcome')).toHaveLength(6);
});

test('another home of this process reads that outcome, and closing writes it', async () => {
  const { path, session, last } = await paying();
  const other = await openHome({ path });
  const { size } = await other.journal('payouts').head();
  await session.call(request, last);
  expect((await other.journal('payouts').head()).size).toBe(size + 2);
  await (await openGuard({ mandate: 'payouts', home: other })).session().call(request, last);
  await other.close();
  expect(await last()).toBe('outcome');
});

test('a task that reads under the lock does not wait for that outcome', async () => {
  const { home, session, last } = await paying();
  await session.call(request, last);
  const journal = home.journal('payouts');
  expect(await journal.write(() => journal.read(() => 'read'))).toBe('read');
});

test('an outcome that a later decision reads is stored before the result is given', async () => {
  const marking = { provenance: 'values', tools: [{ tool: 'pay', traits: ['untrusted'] }] };
  const [plain, marked] = [await paying(), await paying(marking)];
  await marked.session.call(request, () => 'text');
  expect(await marked.last()).toBe('outcome');
  await plain.session.call(request, () => 'text', { callId: 'kept' });
  expect(await plain.last()).toBe('outcome');
  await plain.session.call(request, () => plain.issue(payouts(marking)).then(() => 'text'));
  expect(await plain.last()).toBe('outcome');
});

test('an open call is read from memory only by the process that opened it, and only once', async () => {
  const { path, session, last } = await paying();
  const [first, second] = [await session.begin(request), await session.begin(request)];
  execSql(join(path, 'mandate.db'), "DELETE FROM records WHERE kind = 'open'");
  await session.settle(first.verdict.receipt, { status: 'done' });
  expect(await last()).toBe('outcome');
  await expect(session.settle(first.verdict.receipt, { status: 'not_dispatched' })).rejects.toThrow('is not a call');
  const other = await openGuard({ mandate: 'payouts', home: path });
  const settling = other.session({ id: session.id }).settle(second.verdict.receipt, { status: 'done' });
  await expect(settling.finally(() => other.close())).rejects.toThrow('record is missing');
});
