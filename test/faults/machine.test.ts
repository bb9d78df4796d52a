import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { statusOf } from '../../src/services/status/status.js';
import { verifyExport } from '../../src/verify/export.js';
import { payouts } from '../support/bank.js';
import { jsonLines, scratchHome } from '../support/home.js';
import { hasProgram } from '../support/outside.js';
import { buildVictim, expectReceiptsFor } from './support.js';
import { paidIn, pay } from './tool.js';

const victim = buildVictim();
const kills = Number(process.env.KILLS ?? 16);
const hour = 3_600_000;

test(`${kills} kills at random moments lose no acknowledged receipt`, { timeout: 120_000 + kills * 5000 }, async () => {
  const scratch = await scratchHome();
  const roomy = { spend: [{ asset: 'USD', rate_limit: { amount: 1e9, per: '1d' } }] };
  await scratch.issue(payouts({}, roomy, { other_args: 'allow' }));
  const delays = fc.sample(fc.noBias(fc.nat(40)), kills);
  const said: any[] = [];
  // Two at a time, so that one is often killed while it holds the lock that the other waits for.
  const killer = async () => {
    for (let delay = delays.pop(); delay !== undefined; delay = delays.pop()) {
      const child = spawn(process.execPath, [victim, 'busy', String(delays.length)], {
        env: scratch.env,
        stdio: ['ignore', 'pipe', 'inherit'],
      });
      const closed = once(child, 'close');
      await once(child.stdout, 'readable');
      const output = text(child.stdout);
      await sleep(delay);
      child.kill('SIGKILL');
      expect(await closed).toEqual([null, 'SIGKILL']);
      said.push(...jsonLines(await output));
    }
  };
  await Promise.all([killer(), killer()]);
  await pay(scratch.home, 1, 'afterwards');

  const acknowledged = [...said.filter(({ memo }) => memo), ...paidIn(scratch.path)];
  const receipts = await expectReceiptsFor(scratch, acknowledged);
  const outcomes = new Set(receipts.map(({ body }) => body.call));
  expect(said.filter(({ settled }) => settled && !outcomes.has(settled))).toEqual([]);
  const releases = receipts.filter(({ body }) => body.decision === 'allow').length;
  expect((await statusOf(scratch.home, 'payouts')).budgets).toMatchObject([{ used: String(releases) }]);
  console.log(`${kills} kills: ${acknowledged.length} acknowledged calls, ${receipts.length} receipts, none lost.`);
});

test.skipIf(!hasProgram('bwrap'))('a full disk is a deny that says so, and service resumes with space', async () => {
  const { path, env } = await scratchHome();
  const smallDisk = ['--bind', '/', '/', '--dev', '/dev', '--size', String(1 << 20), '--tmpfs', path];
  const output = execFileSync('bwrap', [...smallDisk, process.execPath, victim, 'full disk'], {
    env,
    encoding: 'utf8',
  });
  const [first = '', ...exported] = output.split('\n');
  const { codes, total, notary } = JSON.parse(first);
  expect([codes, total]).toEqual([
    ['allowed', 'store_unavailable', expect.stringContaining('full disk'), 'allowed'],
    3,
  ]);
  expect(await verifyExport(exported, { key: notary })).toMatchObject({ ok: true, receipts: 5 });
});

test('however the clock jumps, the log only goes forward, and no day of it holds more than the budget', async () => {
  const jumps = fc.array(fc.integer({ min: -40, max: 30 }), { minLength: 12, maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(jumps, async (hours) => {
      const scratch = await scratchHome();
      const budget = { valid_until: '300d', spend: [{ asset: 'USD', rate_limit: { amount: 100, per: '24h' } }] };
      await scratch.issue(payouts({}, budget, { other_args: 'allow' }));
      for (const [at, jump] of hours.entries()) {
        scratch.clock.advance(jump * hour);
        await pay(scratch.home, 50, String(at));
      }
      const paid = paidIn(scratch.path);
      const times = (await expectReceiptsFor(scratch, paid)).map(({ body }) => Date.parse(body.time));
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      const paidAt = paid.map(({ receipt }) => times[receipt]!);
      expect(paidAt.length).toBeGreaterThanOrEqual(2);
      for (const [at, time] of paidAt.slice(2).entries()) expect(time - paidAt[at]!).toBeGreaterThanOrEqual(24 * hour);
    }),
    { numRuns: 12 },
  );
});
