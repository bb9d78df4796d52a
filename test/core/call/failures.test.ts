import { chmodSync, copyFileSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { setLimits } from '../../../src/core/operation/limits.js';
import { migrations } from '../../../src/core/store/sqlite-schema.js';
import { openGuard } from '../../../src/doors/sdk.js';
import { bank, payouts } from '../../support/bank.js';
import { breakWrite } from '../../support/faults.js';
import { refusal, scratchHome } from '../../support/home.js';
import { execSql } from '../../support/sqlite.js';

const one = { tool: 'pay', args: { to: 'alice', amount: 1 } };

async function setUp(scope: object = {}) {
  const scratch = await scratchHome();
  await scratch.issue(payouts({}, scope));
  const file = join(scratch.path, 'mandate.db');
  const tool = bank();
  const guard = await scratch.guard('payouts');
  const sql = (text: string) => execSql(file, text);
  /** The verdict that a newly started gateway gives, which must not let the call through. */
  const refusedAnew = async () => {
    const restarted = await openGuard({ mandate: 'payouts', home: scratch.path });
    return refusal(restarted.session().call(one, ({ args }) => tool.paid.push(args))).finally(() => restarted.close());
  };
  expect(await tool.pay(guard, 50)).toBe('allowed');
  await scratch.home.journal('payouts').idle();
  return { ...scratch, ...tool, guard, file, sql, refusedAnew };
}

function withLimits(limits: object) {
  setLimits(limits);
  onTestFinished(() => setLimits({}));
}

test('one commit fails and another call comes: the first is not sent, and the log has no gap', async () => {
  const { home, guard, pay, total, verify } = await setUp();
  breakWrite(home.store, 0, 'lost');
  expect([await pay(guard, 7), await pay(guard, 1), total()]).toEqual(['store_unavailable', 'allowed', 51]);
  expect(await verify('payouts')).toMatchObject({ ok: true, receipts: 5 });
});

test('a locked database is a deny that says so, and service resumes by itself', async () => {
  const { file, guard, pay, refusedAnew, total } = await setUp();
  withLimits({ store_wait_ms: 50 });
  const other = new DatabaseSync(file);
  other.exec('BEGIN IMMEDIATE');
  expect(await refusedAnew()).toMatchObject({ code: 'store_unavailable', reason: expect.stringContaining('locked') });
  other.close();
  expect([await pay(guard, 1), total()]).toEqual(['allowed', 51]);
});

test.each([
  ['the cap', `UPDATE records SET value = replace(value, '"cap":"50"', '"cap":"5000"')`],
  ['the spending', `UPDATE records SET value = replace(value, '"50"', '"0"') WHERE kind = 'ledger'`],
  ['the last receipt', `UPDATE receipts SET body = replace(body, 'done', 'failed')`],
  ['a hash of the tree', 'UPDATE receipts SET hashes = zeroblob(length(hashes))'],
  ['the tail of the log', 'DELETE FROM receipts WHERE position = (SELECT max(position) FROM receipts)'],
  ['the size', 'UPDATE logs SET size = size + 1'],
  ['the tables', 'DROP TABLE receipts'],
])('after an edit of %s every call is refused', async (_, edit) => {
  const { sql, cli } = await setUp();
  sql(edit);
  const { stdout, code } = await cli(['check', 'payouts'], { input: JSON.stringify(one) });
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    { decision: 'deny', code: 'store_tampered', reason: expect.stringContaining('backup') },
  ]);
});

test.each([
  ['body', `UPDATE receipts SET body = replace(body, '"allow"', '"deny"')`],
  ['values', `UPDATE receipts SET detail = replace(detail, 'alice', 'bob')`],
  ['row', 'DELETE FROM receipts WHERE position = (SELECT min(position) FROM receipts)'],
])("an edit of an old receipt's %s is never exported", async (_, edit) => {
  const { sql, verify, guard, pay } = await setUp();
  await pay(guard, 1);
  sql(edit);
  await expect(verify('payouts')).rejects.toMatchObject({ code: 'store_tampered' });
});

test.each([[{}], [{ by: 'to' }]])('deleting the records of spending refills no budget %j', async (by) => {
  const { sql, refusedAnew } = await setUp({ spend: [{ asset: 'USD', rate_limit: { amount: 50, per: '1d', ...by } }] });
  sql(`DELETE FROM records WHERE kind <> 'mandate'`);
  expect((await refusedAnew()).code).toBe('store_tampered');
});

test('a database file that is put back is noticed, by a running gateway and a new one, until the loss is accepted', async () => {
  const { file, guard, pay, sql, cli, refusedAnew, total } = await setUp();
  sql(`VACUUM INTO '${file}.old'`);
  await pay(guard, 50);
  await guard.close();
  for (const suffix of ['', '-wal', '-shm']) rmSync(file + suffix);
  copyFileSync(`${file}.old`, file);
  expect(await pay(guard, 1)).toBe('store_unavailable');
  expect(await refusedAnew()).toMatchObject({ code: 'store_tampered', reason: expect.stringContaining('rolled back') });
  expect((await cli(['restore', '--accept-loss'])).stdout).toContain('frozen');
  expect([(await refusedAnew()).code, total()]).toEqual(['frozen', 100]);
});

test('a file that is no database is a deny', async () => {
  const { home, file, refusedAnew } = await setUp();
  await home.close();
  writeFileSync(file, 'not a database'.repeat(100));
  expect((await refusedAnew()).code).toBe('store_tampered');
});

test('keys and the store are private, and a key that is exposed, damaged or missing is a deny that says why', async () => {
  const { home, path, file, refusedAnew, cli } = await setUp();
  const key = home.keys.fileOf('notary');
  expect([path, key, file, `${file}-wal`].map((each) => statSync(each).mode & 0o777)).toEqual([
    0o700, 0o600, 0o600, 0o600,
  ]);
  const secret = readFileSync(key, 'utf8').split('\n')[1]!;
  expect(JSON.stringify(await cli(['key', 'show', 'notary', '--json']))).not.toContain(secret);
  for (const [spoil, says] of [
    [() => chmodSync(key, 0o644), 'chmod 600'],
    [() => [chmodSync(key, 0o600), writeFileSync(key, 'x')], 'cannot be read'],
    [() => rmSync(key), 'is not in'],
  ] as const) {
    spoil();
    expect(await refusedAnew()).toMatchObject({ code: 'key_unavailable', reason: expect.stringContaining(says) });
  }
  expect([(await cli(['init'])).code, home.keys.has('notary')]).toEqual([1, false]);
});

test('a gateway left running across an upgrade refuses, and writes nothing', async () => {
  const { sql, guard, pay, total, receipts } = await setUp();
  sql('PRAGMA user_version = 99');
  expect([await pay(guard, 1), total()]).toEqual(['store_upgraded', 50]);
  sql(`PRAGMA user_version = ${migrations.length}`);
  expect(await receipts('payouts')).toHaveLength(3);
});

test('overload is refused, and not queued', async () => {
  const { guard, pay, paid } = await setUp();
  withLimits({ queued_calls: 5 });
  const codes = await Promise.all(Array.from({ length: 20 }, () => pay(guard, 1)));
  expect([codes.filter((code) => code === 'overloaded').length, paid.length]).toEqual([15, 6]);
});

test.each([
  [{}],
  [{ tool: 5 }],
  [{ tool: 'pay', args: [1] }],
  [{ tool: 'pay', args: { amount: Number.NaN } }],
  [{ tool: 'pay', args: { to: new Map() } }],
  [null],
])('the malformed call %j is refused, on a receipt', async (request) => {
  const { guard, paid } = await setUp();
  const verdict = await refusal(guard.session().call(request as any, () => paid.push('ran')));
  expect([verdict.decision, verdict.receipt, paid.length]).toEqual(['deny', 3, 1]);
});

test('a mandate that was never issued does not open', async () => {
  const { guard } = await scratchHome();
  await expect(guard('missing')).rejects.toMatchObject({ code: 'no_mandate' });
});
