import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { closeMatch } from '../../src/services/issuing/close-match.js';
import { scratchHome } from '../support/home.js';
import { commands } from '../support/surface.js';

const listedIn = (text: string) => [...text.matchAll(/^ {2}([a-z][\w-]+) /gm)].map(([, name]) => name!);

test('help fits one screen, and --all has every command', async () => {
  const { cli } = await scratchHome();
  const [front, all, one] = await Promise.all([cli(['--help']), cli(['help', '--all']), cli(['help', 'key', 'new'])]);
  const names = commands()
    .get('mandate')!
    .createHelp()
    .visibleCommands(commands().get('mandate')!)
    .map((each) => each.name());
  expect(front.stdout.split('\n').length).toBeLessThan(24);
  expect(front.stdout).not.toMatch(/.{81}/);
  expect(names).toEqual(expect.arrayContaining(listedIn(front.stdout)));
  expect(listedIn(all.stdout).sort()).toEqual(names.sort());
  expect(one.stdout).toContain('Usage: mandate key new');
});

test('only a close word is suggested', async () => {
  const known = ['status', 'export', 'fence', 'approvals', 'delegate'];
  const meant = ['stauts', 'Statu', 'deleg', 'aprovalls', 'report', 'services', 'x'].map((word) =>
    closeMatch(word, known),
  );
  expect(meant).toEqual(['status', 'status', 'delegate', 'approvals', undefined, undefined, undefined]);
  const { cli } = await scratchHome();
  const runs = await Promise.all([cli(['stauts']), cli(['import']), cli(['status', '--jsno'])]);
  expect(runs.map(({ code, stderr }) => [code, /Did you mean (\S+)\?/.exec(stderr)?.[1]])).toEqual([
    [2, 'status'],
    [2, undefined],
    [2, '--json'],
  ]);
});

test('with no command it says where the project stands, and makes no home', async () => {
  const { cli, folder, issue, guard } = await scratchHome();
  const [user, project] = [join(folder, 'user'), join(folder, 'user/app')];
  mkdirSync(join(project, '.git'), { recursive: true });
  const run = (args: string[], env = {}) => cli(args, { cwd: project, env: { HOME: user, ...env } });
  const fresh = await run([], { MANDATE_HOME: join(user, 'none') });
  expect(fresh).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/No agent is guarded.*Next: mandate (launch|install)/s),
  });
  expect(existsSync(join(user, 'none'))).toBe(false);
  await run(['install', '--client', 'claude-code']);
  expect((await run([])).stdout).toMatch(/hooks of Claude Code\. It is live.*Next: mandate doctor/s);
  await issue('name: bank\nscope: { valid_until: 1d, allow_calls: [{ tool: pay, approval: required }] }');
  await (await guard('bank'))
    .session()
    .begin({ tool: 'pay', args: {} })
    .catch(() => {});
  expect((await run([])).stdout).toMatch(/1 call waits.*Next: mandate approve/s);
});
