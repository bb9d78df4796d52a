import { expect, test, vi } from 'vitest';
import { storeFile, withStore } from '../../../src/services/snapshots/store.js';
import { filesHolding } from '../../support/home.js';
import { mandate, project, workInProgress } from './support.js';

const prompting = (prompt: string) => ({ hook_event_name: 'UserPromptSubmit', prompt });
const running = (command: string) => ({ hook_event_name: 'PreToolUse', tool_name: 'Bash', tool_input: { command } });

test('under hooks, a prompt begins a task, `changes` tells of it, and `undo` puts it back once told to', async () => {
  const { sh, state, hook, cli, session, bash, path } = await project();
  sh(workInProgress);
  const before = state();
  expect(await cli(['undo'])).toMatchObject({ code: 2, stderr: expect.stringContaining('No task has begun') });
  expect(await hook(prompting('Tidy up'))).toMatchObject({ code: 0, stdout: '' });
  expect(await hook(running('git stash clear; rm -rf src'))).toMatchObject({ code: 0, stdout: '' });
  sh(`git stash clear; rm -rf src; echo {} > package.json; touch $'\\e[2Jodd\\n\\xff'`);
  await session.begin(bash('mandate approve 1')).catch(() => undefined);
  const damaged = state();

  const { stdout } = await cli(['changes']);
  for (const line of [
    '"Tidy up"',
    'removed  src/a.txt',
    'removed  stash',
    'package.json (build script)',
    'mandate approve 1 (guard_protected',
    '\\u{1b}[2Jodd\\u{a}\\xff',
  ])
    expect(stdout).toContain(line);
  expect(await cli(['undo'])).toMatchObject({ code: 2, stdout: expect.stringContaining('restore  src/a.txt') });
  expect(state()).toEqual(damaged);
  const { receipt } = JSON.parse((await cli(['undo', '--yes', '--json'])).stdout);
  expect(state()).toEqual(before);
  expect((await cli(['undo', mandate, '--to', String(receipt), '--yes'])).code).toBe(0);
  expect(state()).toEqual(damaged);

  expect(filesHolding(path, 'KEY=fake')).toHaveLength(1);
  await cli(['undo', '--forget', '--yes']);
  expect(filesHolding(path, 'KEY=fake')).toEqual([]);
});

test('a prompt goes on with a warning when the snapshot takes too long, and the snapshot is finished apart', async () => {
  const { sh, hook, home, folder, changes } = await project();
  sh('echo work > a');
  // While the store is held, no snapshot can be taken, however fast the machine.
  const answered = await withStore(storeFile(home.path, mandate, folder), () => hook(prompting('Tidy up')));
  expect(answered).toMatchObject({ code: 0, answer: { systemMessage: expect.stringContaining('still taking') } });
  await vi.waitFor(async () => expect((await changes()).snapshots).toHaveLength(1), { timeout: 30_000, interval: 200 });
  expect((await changes()).problem).toContain('what changed before that is not known');
});

test("each task has its own files and its own session's calls", async () => {
  const { sh, prompt, changes, guard, bash, undo } = await project();
  const refuse = async (id: string, command: string) =>
    (await guard(mandate))
      .session({ id })
      .begin(bash(command))
      .catch(() => undefined);
  await prompt('First', 'one');
  sh('touch first');
  await refuse('one', 'mandate approve 1');
  await refuse('two', 'mandate approve 2');
  const { task } = await changes();
  await prompt('Second', 'one');
  sh('touch second');

  expect(await changes(task)).toMatchObject({
    prompt: 'First',
    files: [{ path: 'first' }],
    refused: [{ call: 'mandate approve 1' }],
  });
  expect(await changes()).toMatchObject({ prompt: 'Second', files: [{ path: 'second' }], refused: [] });
  await undo({ to: task });
  expect(sh('ls')).toBe('mandate.yaml\n');
});
