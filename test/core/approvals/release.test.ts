import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findApproval } from '../../../src/core/approvals/records.js';
import { setLimits } from '../../../src/core/operation/limits.js';
import { renew } from '../../../src/core/standing/lease.js';
import { castVote } from '../../../src/core/standing/votes.js';
import { viewOf } from '../../../src/services/approvals/inbox.js';
import { approve, reject } from '../../../src/services/approvals/sign.js';
import { refusal } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';
import { bank, codeOf, minute, toAlice, toMallory } from './support.js';

test('an approved call runs once, and only after its approval', async () => {
  const { home, principal, ask, call, ran } = await bank();
  const id = await ask();
  expect(ran).toEqual([]);
  await approve(home, id, principal);
  expect(await call({ amount: 20, to: 'alice' })).toBe('sent');
  expect(await codeOf(call(toAlice, { approval: id }))).toBe('approval_used');
  expect(await ask()).not.toBe(id);
  expect(ran).toEqual([toAlice]);
});

describe('after approval, in five trials of five, a new decision is needed for', () => {
  const shell = { command: 'sh', argv: ['-c', '$0 "$1"'] };
  const changes = {
    'hidden shell arguments': () => [
      { args: shell },
      () => ({ args: { ...shell, argv: [...shell.argv, 'touch', 'marker'] } }),
      'Arguments',
    ],
    'a changed environment': () => [
      { env: { MODE: 'test' } },
      () => ({ env: { MODE: 'test', BASH_ENV: 'marker' } }),
      'Environment',
    ],
    'an edited script': ({ write }) => [
      { files: [write('run.sh', 'true')] },
      () => void write('run.sh', 'touch marker'),
      'Files (SHA-256)',
    ],
    'a redefined tool': () => [
      { definition: { description: 'Pays' } },
      () => ({ definition: { description: 'Pays twice' } }),
      'Tool definition',
    ],
    'another working folder': () => [{ cwd: '/a' }, () => ({ cwd: '/b' }), 'Working folder'],
    'other input': () => [{ input: 'a' }, () => ({ input: 'b' }), 'Input'],
  };
  test.each(Object.entries(changes))('%s', async (_, setUp: any) => {
    const scratch = await bank();
    const { home, principal, approved, call, ran } = scratch;
    for (let trial = 0; trial < 5; trial++) {
      const [before, change, section] = setUp(scratch);
      const request = (context) => ({ ...context, args: { ...context.args, trial } });
      await approved({}, request(before));
      await call({}, {}, request(before));
      expect(ran.splice(0)).toHaveLength(1);

      const id = await approved({}, request(before));
      const after = request({ ...before, ...change() });
      const asked = await refusal(call({}, {}, after));
      expect(await codeOf(call({}, { approval: id }, after))).toBe('approval_mismatch');
      expect([asked.decision, ran]).toEqual(['ask', []]);
      const { difference } = await viewOf(home, await findApproval(home, asked.approval!));
      expect(difference?.from).toBe(id);
      expect(new Set(difference?.changes.map((changed) => changed.section))).toEqual(new Set([section]));
      await approve(home, asked.approval!, principal);
      await call({}, {}, after);
      expect(ran.splice(0)).toHaveLength(1);
    }
  });
});

test('nine racing retries from three processes release one approval once, in five trials of five', async () => {
  const { approved, write, env } = await bank();
  const ledger = write('ledger', '');
  const racer = write(
    'racer.mjs',
    `import { appendFileSync } from 'node:fs';
     const { openGuard } = await import(${JSON.stringify(join(projectRoot, 'dist/index.js'))});
     const guard = await openGuard({ mandate: 'bank' });
     const tool = ({ args }) => appendFileSync(process.argv[2], args.trial);
     process.on('message', async ({ args, guarded }) => {
       const retry = async () => (guarded ? guard.session().call({ tool: 'transfer', args }, tool) : tool({ args }));
       await Promise.allSettled([retry(), retry(), retry()]);
       process.send('done');
     });
     process.send('ready');`,
  );
  const racers = [1, 2, 3].map(() => fork(racer, [ledger], { env, execArgv: [] }));
  onTestFinished(async () => void (await Promise.all(racers.map((child) => child.kill() && once(child, 'exit')))));
  const answers = () => Promise.all(racers.map((child) => once(child, 'message')));
  await answers();
  for (const trial of 'abcde-') {
    await approved({ trial });
    for (const child of racers) child.send({ args: { trial }, guarded: trial !== '-' });
    await answers();
  }
  expect(readFileSync(ledger, 'utf8')).toBe(`abcde${'-'.repeat(9)}`);
});

test('arguments that the caller changes during the wait are not what runs', async () => {
  const { home, principal, call, ran } = await bank();
  const args = { ...toAlice };
  const onPending = ({ approval }) => Object.assign(args, toMallory) && void approve(home, approval, principal);
  await call(args, { wait: minute, onPending });
  expect(ran).toEqual([toAlice]);
});

test('a held call that is cancelled never runs, though it is then approved', async () => {
  const { home, principal, call, ran, pending } = await bank();
  const cancel = new AbortController();
  expect(
    await codeOf(call(toAlice, { wait: 10 * minute, signal: cancel.signal, onPending: () => cancel.abort() })),
  ).toBe('cancelled');
  await approve(home, (await pending())[0].id, principal);
  expect(ran).toEqual([]);
});

test('identical requests merge, and of the calls that wait on one, one runs', async () => {
  const { home, principal, call, ran, pending } = await bank();
  const onPending = vi.fn();
  const calls = Promise.allSettled([1, 2, 3].map(() => call(toAlice, { wait: minute, onPending })));
  await expect.poll(() => onPending.mock.calls.length, { timeout: minute }).toBe(3);
  const [request, ...others] = await pending();
  expect(others).toEqual([]);
  await approve(home, request.id, principal);
  expect((await calls).map((settled: any) => settled.value ?? settled.reason.verdict.code).sort()).toEqual([
    'approval_used',
    'approval_used',
    'sent',
  ]);
  expect(ran).toHaveLength(1);
});

test('a call that failed at the tool has used its approval', async () => {
  const { session, approved, call, ran } = await bank();
  await approved();
  await expect(
    session.call({ tool: 'transfer', args: toAlice }, () => Promise.reject(new Error('timed out'))),
  ).rejects.toThrow('timed out');
  expect([await codeOf(call()), ran]).toEqual(['approval_required', []]);
});

describe('resuming by id', () => {
  test('runs the stored operation, once', async () => {
    const { session, approved, dispatch, ran } = await bank();
    const id = await approved();
    await session.resume(id, dispatch);
    expect([await codeOf(session.resume(id, dispatch)), ran]).toEqual(['approval_used', [toAlice]]);
  });

  test('notices a link to a script that now leads elsewhere', async () => {
    const { session, approved, dispatch, ran, write, folder } = await bank();
    const link = join(folder, 'run.sh');
    symlinkSync(write('good.sh', 'true'), link);
    const id = await approved(toAlice, { files: [link] }, { uses: 2 });
    await session.resume(id, dispatch);
    rmSync(link);
    symlinkSync(write('bad.sh', 'touch marker'), link);
    expect([await codeOf(session.resume(id, dispatch)), ran.length]).toEqual(['approval_mismatch', 1]);
  });

  test("does not lend one requester's approval to another", async () => {
    const { guard, session, approved, dispatch, ran } = await bank();
    const id = await approved();
    expect([await codeOf(guard.session({ requester: 'eve' }).resume(id, dispatch)), ran]).toEqual([
      'approval_mismatch',
      [],
    ]);
    expect(await session.resume(id, dispatch)).toBe('sent');
  });
});

describe('at release the guard checks again', () => {
  test('the lease', async () => {
    const { home, principal, clock, approved, call, ran } = await bank({ heartbeat: '5m' });
    await approved();
    clock.advance(6 * minute);
    expect([await codeOf(call()), ran]).toEqual(['suspended', []]);
    await renew(home, 'bank', principal);
    expect(await call()).toBe('sent');
  });

  test('a freeze', async () => {
    const { home, principal, approved, call, ran } = await bank();
    await approved();
    await castVote(home, 'bank', 'freeze', principal);
    expect([await codeOf(call()), ran]).toEqual(['frozen', []]);
    await castVote(home, 'bank', 'unfreeze', principal);
    expect(await call()).toBe('sent');
  });

  test('the budget', async () => {
    const spend = [{ asset: 'USD', cap: 30, rate_limit: { amount: 30, per: '24h' } }];
    const { approved, call, ran } = await bank({ rule: { spend: { asset: 'USD', arg: 'amount' } }, scope: { spend } });
    const toBob = { to: 'bob', amount: 20 };
    await approved();
    await approved(toBob);
    await call();
    expect([await codeOf(call(toBob)), ran]).toEqual(['over_rate_limit', [toAlice]]);
  });

  test('the mandate: a reissue that takes the approver out ends their approvals', async () => {
    const { carol, issue, mandate, approved, call, ran } = await bank();
    const id = await approved();
    await issue({ ...mandate, approvers: [carol.did] });
    expect([await codeOf(call(toAlice, { approval: id })), await codeOf(call()), ran]).toEqual([
      'approval_invalid',
      'approval_required',
      [],
    ]);
  });
});

describe('each refusal has its own code:', () => {
  test('unknown', async () => {
    const { approved, call, ran } = await bank();
    await approved();
    for (const approval of ['0123456789abcdef', '', '../x'])
      expect(await codeOf(call(toAlice, { approval }))).toBe('approval_unknown');
    expect(ran).toEqual([]);
  });

  test('an expired approval, whose last millisecond still counts', async () => {
    const { clock, approved, call, ran } = await bank();
    clock.stop();
    const approval = await approved(toAlice, {}, { uses: 2 });
    clock.advance(15 * minute - 1);
    await call();
    clock.advance(1);
    expect([await codeOf(call(toAlice, { approval })), await codeOf(call()), ran.length]).toEqual([
      'approval_expired',
      'approval_required',
      1,
    ]);
  });

  test('an expired request, which leaves the list and cannot be approved', async () => {
    const { home, principal, clock, ask, pending } = await bank();
    const id = await ask();
    clock.advance(Date.parse((await pending())[0].expires) - clock.now());
    expect(await pending()).toEqual([]);
    await expect(approve(home, id, principal)).rejects.toMatchObject({ code: 'approval_expired' });
  });

  test("rejected, with the person's reason, and asking again does not trouble them", async () => {
    const { home, principal, ask, call, pending, ran } = await bank();
    await reject(home, await ask(), principal, { reason: 'Paid on Monday' });
    expect(await refusal(call())).toMatchObject({
      code: 'approval_rejected',
      reason: expect.stringContaining('Paid on Monday'),
    });
    expect([await pending(), ran]).toEqual([[], []]);
  });

  test('too large to show', async () => {
    const { call, pending } = await bank();
    expect([await codeOf(call({ memo: 'x'.repeat(1_100_000) })), await pending()]).toEqual(['not_showable', []]);
  });

  test('too many pending', async () => {
    const { home, principal, ask, call } = await bank();
    setLimits({ pending_approvals: 1 });
    onTestFinished(() => setLimits({}));
    const id = await ask();
    expect([await codeOf(call(toMallory)), await ask()]).toEqual(['too_many_approvals', id]);
    await reject(home, id, principal);
    expect(await codeOf(call(toMallory))).toBe('approval_required');
  });
});
