import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { scratchUser } from './support.js';

test('install leaves git nothing to commit, and guards a copy of each shared server', async () => {
  const { save, read, mandate, project, user } = await scratchUser();
  const git = (...words: string[]) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', ...words], {
      cwd: project,
      env: { PATH: process.env.PATH, HOME: user },
      encoding: 'utf8',
    });
  const share = (...args: string[]) => {
    save('.mcp.json', { mcpServers: { notes: { command: 'notes-server', args }, declined: { command: 'other' } } });
    git('add', '.mcp.json');
    git('commit', '-qm', 'Share');
  };
  const copies = () => read('~/.claude.json').projects[project].mcpServers;
  const install = () => mandate(['install', '--client', 'claude-code', '--client', 'codex']);
  git('init', '-q');
  share('one');
  save('~/.claude.json', { projects: { [project]: { disabledMcpjsonServers: ['declined'] } } });
  expect((await install()).stdout).not.toContain('Do not commit');
  expect(git('status', '--porcelain')).toBe('');
  expect(read('.claude/settings.local.json').hooks.PreToolUse).toHaveLength(1);
  expect(Object.keys(copies())).toEqual(['notes']);
  expect(copies().notes.args.join(' ')).toMatch(/proxy personal .* -- notes-server one$/);
  share('two');
  await install();
  expect(copies().notes.args.join(' ')).toMatch(/proxy personal .* -- notes-server two$/);
  save('~/.claude.json', { ...read('~/.claude.json'), numStartups: 2 });
  await mandate(['uninstall']);
  expect(copies()).toEqual({});
});

test('the hooks of Copilot and OpenCode are installed once, proved, and taken out to the byte', async () => {
  const { save, read, mandate, snapshot, doctor } = await scratchUser();
  save('.opencode/opencode.json', { plugin: ['their-plugin'] });
  save('.github/hooks/theirs.json', {});
  const original = snapshot();
  await mandate(['install']);
  expect(read('.opencode/opencode.json').plugin).toMatchObject([
    'their-plugin',
    [expect.stringMatching(/opencode\.js$/), {}],
  ]);
  expect((await mandate(['install'])).stdout).toContain('Nothing to change');
  const { about } = await doctor();
  for (const label of ['GitHub Copilot', 'OpenCode']) expect(about(`${label}, hook`)[0]).toMatchObject({ level: 'ok' });
  await mandate(['uninstall']);
  expect(snapshot()).toEqual(original);
});
