import { appendFileSync, existsSync, mkdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { setLimits } from '../../../src/core/operation/limits.js';
import { beginLaunch } from '../../../src/services/snapshots/launch.js';
import { Store, storeFile, withStore } from '../../../src/services/snapshots/store.js';
import { takeSnapshot } from '../../../src/services/snapshots/take.js';
import { filesHolding, refusal } from '../../support/home.js';
import { mandate, project, workInProgress } from './support.js';

afterEach(() => {
  setLimits({});
  vi.restoreAllMocks();
});

/** Runs `meanwhile` whenever the store is given these bytes. */
function whenStored(text: string, meanwhile: () => void) {
  const { put } = Store.prototype;
  vi.spyOn(Store.prototype, 'put').mockImplementation(function (this: Store, data) {
    if (Buffer.from(data).toString().startsWith(text)) meanwhile();
    return put.call(this, data);
  });
}

test('a command that loses work does not ask, and its receipt names the snapshot that brings the work back', async () => {
  const { sh, state, session, bash, receipts, undo, verify } = await project();
  sh(workInProgress);
  for (const command of ['git reset -q --hard', 'git stash clear', 'rm -rf src .git', 'echo > notes.txt']) {
    const before = state();
    const { receipt } = (await session.begin(bash(command))).verdict;
    sh(command);
    expect(state()).not.toEqual(before);
    expect((await receipts(mandate))[receipt].body.snapshot).toMatch(/^[\da-f]{64}$/);
    await undo({ to: receipt });
    expect(state()).toEqual(before);
  }
  expect((await verify(mandate)).problems).toEqual([]);
});

test('an ordinary command, one that removes nothing, and a dry run take no snapshot', async () => {
  const { write, session, bash, check, path } = await project();
  write('a', 'work');
  for (const command of ['ls', 'rm -f missing *.tmp', 'echo > new', 'echo >> a']) await session.begin(bash(command));
  expect((await check('rm a')).decision).toBe('allow');
  expect(existsSync(join(path, 'snapshots'))).toBe(false);
});

test('a command asks where the snapshot would not hold what it loses, and its neighbour does not', async () => {
  const { sh, session, bash } = await project();
  setLimits({ snapshot_file_bytes: 20_000 });
  sh('git init -q; mkdir data src; head -c 30000 /dev/zero > data/big; touch data/small src/a; git add src');
  for (const command of ['rm data/big', 'rm -r data', 'rm data/b*', 'echo > data/big', 'git clean -fd'])
    expect(await refusal(session.begin(bash(command))), command).toMatchObject({
      decision: 'ask',
      layer: 'undo',
      reason: expect.stringContaining('big" is too large'),
    });
  for (const command of ['rm data/small', 'rm -r src', 'git reset --hard']) await session.begin(bash(command));
  sh('git add data');
  expect(await refusal(session.begin(bash('git reset --hard')))).toMatchObject({ layer: 'undo' });
});

test('git asks where its repository reaches beyond the project', async () => {
  const { sh, session, bash } = await project();
  sh('git init -q ..');
  expect((await refusal(session.begin(bash('git stash clear')))).reason).toContain(
    'does not lie wholly in the project',
  );
});

test('with no snapshot to be had, a launch does not start, a prompt is warned of, and a removal asks', async () => {
  const { write, session, bash, home, folder, prompt } = await project();
  write('a', 'work');
  whenStored('work', () => {
    throw Object.assign(new Error('database or disk is full'), { errcode: 13 });
  });
  await expect(beginLaunch({ home, mandate, project: folder, command: ['true'] })).rejects.toThrow(
    /Nothing was run.*is full/,
  );
  expect(await prompt()).toMatch(/cannot be undone.*is full/);
  expect((await refusal(session.begin(bash('rm a')))).reason).toContain('is full');
  await session.begin(bash('ls'));
});

test("snapshots are the user's alone to read, and the agent cannot read, remove or use them", async () => {
  const { write, prompt, home, folder, check } = await project();
  write('.env', 'KEY=fake');
  await prompt();
  const file = storeFile(home.path, mandate, folder);
  expect([file, dirname(file)].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
  for (const command of [
    `strings ${file}`,
    `rm -r ${dirname(dirname(file))}`,
    'mandate undo --yes',
    'mandate undo --forget --yes',
  ])
    expect(await check(command), command).toMatchObject({ decision: 'deny', code: 'guard_protected' });
});

test('a file that changes while it is read is read again, and one that never rests is not counted as held', async () => {
  const { write, home, folder, prompt, undo, sh } = await project();
  const [once, always] = [write('once', 'first'), write('always', 'log')];
  whenStored('first', () => writeFileSync(once, 'second!'));
  await prompt();
  vi.restoreAllMocks();
  sh('rm once');
  await undo();
  expect(sh('cat once')).toBe('second!');

  appendFileSync(always, '.');
  whenStored('log', () => appendFileSync(always, '.'));
  expect((await takeSnapshot({ home, mandate, project: folder }, { reason: 'passing' })).gaps).toEqual([
    [always, 'changing'],
  ]);
});

test('a folder that is swapped for a link during a snapshot brings no outside file into it', async () => {
  const { sh, home, folder, path } = await project();
  sh('mkdir a b; echo trigger > a/f; echo mine > b/key; echo outside-marker > ~/key');
  whenStored('trigger', () => sh('rm -r b; ln -s ~ b'));
  await takeSnapshot({ home, mandate, project: folder }, { reason: 'task' });
  expect(filesHolding(path, 'trigger')).not.toEqual([]);
  expect(filesHolding(path, 'outside-marker')).toEqual([]);
});

test('a launch is told what is too large, and its first snapshot outlasts whatever it writes', async () => {
  const { sh, home, folder, state, undo, session, bash, receipts } = await project();
  setLimits({ snapshot_bytes: 400_000, snapshot_store_bytes: 700_000 });
  sh('mkdir data; for n in $(seq 20); do head -c 30000 /dev/urandom > data/$n; done; echo work > a');
  const before = state();
  const task = await beginLaunch({ home, mandate, project: folder, command: ['agent'], interval: 5 });
  expect(task.unheld).toEqual([join(folder, 'data')]);
  for (let round = 0; round < 6; round += 1) {
    sh('head -c 200000 /dev/urandom > a');
    await session.begin(bash('rm a'));
  }
  await vi.waitFor(
    async () => expect((await receipts(mandate)).some(({ body }) => body.action === 'snapshot')).toBe(true),
    20_000,
  );

  expect(await task.end()).toEqual(['1 file changed:', '  changed  a', expect.stringContaining('mandate undo')]);
  expect(statSync(storeFile(home.path, mandate, folder)).size).toBeLessThan(720_000);
  await undo();
  expect(state()).toEqual(before);
});

test('past their retention snapshots leave no byte behind, also in a project that is no longer used', async () => {
  const { write, prompt, path, home, folder } = await project();
  write('.env', 'KEY=old-marker');
  await prompt();
  const other = join(dirname(folder), 'other');
  mkdirSync(other);
  await takeSnapshot({ home, mandate, project: other }, { reason: 'task' });
  write('.env', 'KEY=new');
  await prompt();
  expect(filesHolding(path, 'old-marker')).toHaveLength(1);

  utimesSync(storeFile(path, mandate, other), 0, 0);
  await withStore(storeFile(path, mandate, folder), (store) =>
    store.sql('UPDATE snapshots SET time = time - ?').run(15 * 86_400_000),
  );
  await prompt();
  expect(filesHolding(path, 'old-marker')).toEqual([]);
  expect(existsSync(storeFile(path, mandate, other))).toBe(false);
});

test('a snapshot that runs out of time keeps what it has read, so the next try gets further', async () => {
  const { sh, home, folder } = await project();
  sh('for n in $(seq 9); do echo slow $n > $n; done; sleep 0.05');
  let [now, reads] = [0, 0];
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  whenStored('slow', () => {
    [now, reads] = [now + 10, reads + 1];
  });
  const tries: unknown[] = [];
  while (tries.at(-1) !== true && tries.length < 9)
    tries.push(
      await takeSnapshot({ home, mandate, project: folder }, { reason: 'task', until: now + 45 }).then(
        Boolean,
        () => false,
      ),
    );
  expect(tries).toEqual([false, false, true]);
  expect(reads).toBe(11);
});

test("work in one of the project's worktrees is covered too, though the task began in another", async () => {
  const { sh, session, bash, prompt, undo, folder } = await project({
    mandate: JSON.stringify({
      name: mandate,
      coding: { project: '.', write: ['../other'] },
      scope: { valid_until: '1d', allow_calls: [{ tool: 'Bash' }] },
    }),
  });
  const other = join(dirname(folder), 'other');
  sh(`git init -q; echo 1 > a; git add a; git commit -qm one; git worktree add -q ${other}; echo work > ${other}/a`);
  await prompt();
  const { receipt } = (await session.begin(bash('git reset --hard', other))).verdict;
  sh('git reset -q --hard', other);
  await undo({ to: receipt });
  expect(sh('cat a', other)).toBe('work\n');
});
