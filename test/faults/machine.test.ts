import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hookCommand } from '../../src/doors/hooks/settings.js';
import { statusOf } from '../../src/services/status/status.js';
import { verifyExport } from '../../src/verify/export.js';
import { payouts } from '../support/bank.js';
import { jsonLines, mandateCommand, scratchHome } from '../support/home.js';
import { hasProgram } from '../support/outside.js';
import { eventually, installedHook } from '../support/resident.js';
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

test(`${Math.ceil(kills / 4)} kills of the resident guard pass no call without its receipt`, {
  timeout: 120_000 + kills * 5000,
}, async () => {
  const scratch = await scratchHome();
  await scratch.issue(
    payouts({}, { spend: [{ asset: 'USD', rate_limit: { amount: 1e9, per: '1d' } }] }, { other_args: 'allow' }),
  );
  const { send, residents } = installedHook(scratch, 'payouts');
  const delays = fc.sample(fc.noBias(fc.nat(40)), Math.ceil(kills / 4));
  const [passed, settled, forbidden]: string[][] = [[], [], []];
  let isOver = false;
  const caller = async (_: unknown, id: number) => {
    for (let call = 0; !isOver; call += 1) {
      const memo = `${id}.${call}`;
      const event = { tool_name: 'pay', tool_input: { to: 'alice', amount: 1, memo } };
      if ((await send(event)).decision !== 'pass') continue;
      passed.push(memo);
      if ((await send({ ...event, hook_event_name: 'PostToolUse' })).decision === 'pass') settled.push(memo);
      forbidden.push((await send({ ...event, tool_input: { to: 'mallory', amount: 1 } })).decision);
    }
  };
  const callers = Promise.all(Array.from({ length: 2 }, caller));
  try {
    for (const delay of delays) {
      const before = passed.length;
      await eventually(() => passed.length > before + 1 && residents().length === 1).toBe(true);
      await sleep(delay);
      for (const pid of residents()) process.kill(pid, 'SIGKILL');
    }
  } finally {
    isOver = true;
    await callers;
  }

  expect(await scratch.verify('payouts')).toMatchObject({ ok: true, problems: [] });
  const receipts: any[] = await scratch.receipts('payouts');
  const releases = receipts.filter(({ body }) => body.decision === 'allow');
  const byMemo = new Map(releases.map(({ body, detail }) => [detail.operation.args.memo, body.index]));
  const outcomes = new Set(receipts.map(({ body }) => body.call));
  expect(byMemo.size).toBe(releases.length);
  expect(passed.filter((memo) => !byMemo.has(memo))).toEqual([]);
  expect(settled.filter((memo) => !outcomes.has(byMemo.get(memo)))).toEqual([]);
  expect(forbidden).toContain('deny');
  expect(forbidden).not.toContain('pass');
});

test.skipIf(!hasProgram('bwrap'))(
  'a full disk under the resident guard blocks, and service resumes with space',
  async () => {
    const { path, env, folder, write } = await scratchHome();
    write('mandate.yaml', JSON.stringify(payouts()));
    write(
      'event.json',
      JSON.stringify({
        hook_event_name: 'PreToolUse',
        session_id: 's',
        tool_name: 'pay',
        tool_input: { to: 'alice', amount: 1 },
      }),
    );
    const hook = hookCommand('claude-code', 'payouts', { command: [process.execPath, mandateCommand], home: path });
    const call = `(${hook}) <event.json 2>&1; echo "exit $?"`;
    const steps = [
      '"$0" "$1" issue mandate.yaml >/dev/null',
      call,
      'test -S "$MANDATE_HOME/resident/socket" && head -c 8000000 /dev/zero >"$MANDATE_HOME/filler"',
      call,
      'rm "$MANDATE_HOME/filler"',
      call,
    ];
    const smallDisk = [
      '--bind',
      '/',
      '/',
      '--dev',
      '/dev',
      '--unshare-pid',
      '--die-with-parent',
      '--proc',
      '/proc',
      '--size',
      String(1 << 20),
      '--tmpfs',
      path,
    ];
    const output = execFileSync(
      'bwrap',
      [...smallDisk, 'sh', '-c', steps.join('\n'), process.execPath, mandateCommand],
      {
        cwd: folder,
        env: { ...env, MANDATE_LIMIT_HOOK_MS: '60000' },
        encoding: 'utf8',
        stdio: 'pipe',
      },
    );
    expect(output.trim().split('\n')).toEqual([
      'exit 0',
      expect.stringMatching(/"deny".*full disk/),
      'exit 0',
      'exit 0',
    ]);
  },
);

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
