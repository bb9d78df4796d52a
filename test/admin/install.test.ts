import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jsonLines, mandateCommand } from '../support/home.js';
import { connect, recordingServer, textOf, verdictOf } from '../support/mcp.js';
import { projectRoot } from '../support/outside.js';
import { entryOf, fixture, scratchUser } from './support.js';

const programs = join(projectRoot, 'node_modules/.bin');
const open = ({ command, args }, env = {}) => connect([command, ...args], { PATH: '/nowhere', ...env });

test('install alone takes a filesystem server to a refused call, for a client with a bare PATH', async () => {
  const user = await scratchUser();
  const notes = user.pathOf('~/notes é');
  user.save('~/notes é/todo.txt', 'milk');
  user.save('~/.cursor/mcp.json', { mcpServers: { files: entryOf(['mcp-server-filesystem', notes]) } });
  const before = user.snapshot();
  const path = { PATH: `${programs}:${process.env.PATH}` };

  expect((await user.mandate(['install', '--dry-run', '--diff'], path)).stdout).toMatch(/^ +\+ +"proxy",$/m);
  expect(user.snapshot()).toEqual(before);
  expect(await user.home.store.logs()).toEqual([]);
  expect(await user.mandate(['install'], path)).toMatchObject({ code: 0, stderr: '' });

  const client = await open(user.read('~/.cursor/mcp.json').mcpServers.files);
  const call = (name: string, args: object) => client.callTool({ name, arguments: { ...args } });
  expect(textOf(await call('read_text_file', { path: join(notes, 'todo.txt') }))).toBe('milk');
  await call('write_file', { path: join(notes, 'todo.txt'), content: 'eggs' });
  expect(user.text('~/notes é/todo.txt')).toBe('eggs');
  mkdirSync(join(notes, '.git'));
  const refused = await call('write_file', { path: join(notes, '.git/config'), content: 'marker' });
  expect(verdictOf(refused).code).toBe('argument_refused');
  expect(existsSync(join(notes, '.git/config'))).toBe(false);

  const { length } = await user.receipts('personal');
  expect((await user.mandate(['install'], path)).stdout).toContain('Nothing to change.');
  expect(await user.receipts('personal')).toHaveLength(length);
  expect((await user.mandate(['uninstall'])).code).toBe(0);
  expect(user.text('~/.cursor/mcp.json')).toBe(
    Buffer.from(`${before['My Tools/.cursor/mcp.json']}`, 'latin1').toString(),
  );
  expect(existsSync(user.pathOf('.cursor'))).toBe(false);
});

test('the personal mandate grows with new servers, and keeps what the person changed', async () => {
  const user = await scratchUser();
  const server = (folder: string) => entryOf(['npx', '-y', '@modelcontextprotocol/server-filesystem', folder]);
  user.save('~/.claude.json', { mcpServers: { one: server('~/one') } });
  await user.mandate(['install']);
  const file = '../home/personal.yaml';
  user.save(file, user.text(file).replace('valid_until: 90d', 'valid_until: 10d # mine'));
  const settings = user.read('~/.claude.json');
  user.save('~/.claude.json', {
    mcpServers: { ...settings.mcpServers, 'two.b': server('~/two'), odd: entryOf(['odd']) },
  });
  expect((await user.mandate(['install'])).stdout).toMatch(/no rules +odd +every call asks/);
  expect(user.text(file)).toContain('valid_until: 10d # mine');

  const session = (await user.guard('personal')).session();
  const decide = async (server: string, folder: string) =>
    (await session.check({ tool: 'write_file', server, args: { path: user.pathOf(`~/${folder}/a`), content: '' } }))
      .decision;
  const calls = [
    decide('one', 'one'),
    decide('one', 'two'),
    decide('two_b', 'two'),
    decide('two_b', 'one'),
    decide('odd', 'one'),
  ];
  expect(await Promise.all(calls)).toEqual(['allow', 'deny', 'allow', 'deny', 'ask']);
});

test('install writes the personal mandate again for a home that was lost', async () => {
  const user = await scratchUser();
  user.save('.mcp.json', { mcpServers: { notes: entryOf(['npx', '@modelcontextprotocol/server-memory']) } });
  const env = { MANDATE_HOME: user.pathOf('~/guard') };
  await user.mandate(['install'], env);
  const written = user.text('~/guard/personal.yaml');
  rmSync(env.MANDATE_HOME, { recursive: true });
  expect((await user.mandate(['install'], env)).stdout).toContain('Issued personal');
  expect(user.text('~/guard/personal.yaml')).toBe(written);
});

test('a named mandate goes only before the doors that it was written for', async () => {
  const user = await scratchUser();
  const bank = recordingServer({ pay: 'paid', steal: 'stolen' });
  const memory = entryOf(['npx', '@modelcontextprotocol/server-memory']);
  user.save('.mcp.json', { mcpServers: { bank: entryOf(bank.command), memory } });
  await user.issue({ name: 'payouts', scope: { valid_until: '1d', allow_calls: [{ tool: 'pay' }] } });
  const changes = jsonLines((await user.mandate(['install', 'payouts', '--json'])).stdout);
  expect(changes.flatMap(({ steps }) => steps)).toMatchObject([
    { server: 'bank', action: 'guard' },
    { server: 'memory', action: 'leave' },
    { action: 'leave', detail: expect.stringContaining('no rules for a coding agent') },
  ]);
  const client = await open(user.read('.mcp.json').mcpServers.bank);
  for (const name of ['steal', 'pay']) await client.callTool({ name });
  expect(bank.calls()).toEqual([{ tool: 'pay', args: {} }]);
});

test('a file that cannot be parsed is named and left untouched, and the others are wrapped', async () => {
  const user = await scratchUser();
  user.save('~/.cursor/mcp.json', '{ "mcpServers": ');
  user.save('.vscode/mcp.json', fixture('vscode-mcp.json'));
  const { code, stderr } = await user.mandate(['install']);
  expect(code).toBe(2);
  expect(stderr).toContain('~/.cursor/mcp.json was left untouched: line 1 is not valid JSON');
  expect(user.text('~/.cursor/mcp.json')).toBe('{ "mcpServers": ');
  expect(user.read('.vscode/mcp.json').servers.git.args).toContain('proxy');
});

test('a wrong name, or a mandate that is stopped, changes nothing', async () => {
  const user = await scratchUser();
  user.save('.mcp.json', { mcpServers: { a: entryOf(['a']) } });
  await user.issue({ name: 'iced', scope: { valid_until: '1d', otherwise: 'ask' } });
  await user.mandate(['freeze', 'iced']);
  const before = user.snapshot();
  const tries = [['nothing'], ['--client', 'emacs'], ['--server', 'b'], ['iced']];
  const results = await Promise.all(tries.map((args) => user.mandate(['install', ...args])));
  expect(results.map(({ code }) => code)).toEqual([2, 2, 2, 1]);
  expect(user.snapshot()).toEqual(before);
});

test('with the product under "My Tools", the hook runs, and doctor fails once it cannot start', async () => {
  const user = await scratchUser();
  const product = user.pathOf("~/it's here");
  for (const part of ['dist', 'templates', 'package.json'])
    cpSync(join(projectRoot, part), join(product, part), {
      recursive: true,
      filter: (path) => !path.endsWith('types'),
    });
  symlinkSync(join(projectRoot, 'node_modules'), join(product, 'node_modules'));
  const env = { HOME: user.user, MANDATE_HOME: user.path };
  spawnSync(process.execPath, [join(product, 'dist/mandate.js'), 'install', '--client', 'claude-code'], {
    env,
    cwd: user.project,
  });
  const { command } = user.read('.claude/settings.local.json').hooks.PreToolUse[0].hooks[0];
  const hook = (line: string) => {
    const event = { hook_event_name: 'PreToolUse', session_id: 's', tool_name: 'Bash', tool_input: { command: line } };
    const options = {
      input: JSON.stringify(event),
      env: { HOME: user.user },
      cwd: user.project,
      encoding: 'utf8',
    } as const;
    return spawnSync('/bin/sh', ['-c', command], options);
  };
  expect(hook('ls')).toMatchObject({ status: 0, stdout: '' });
  expect(hook('rm .claude/settings.local.json').stdout).toContain('"deny"');
  expect((await user.doctor()).about('Claude Code, hook')).toMatchObject([{ level: 'ok' }]);

  user.save("~/it's here/dist/hook.cjs", 'require("./gone.js");');
  const { code, about } = await user.doctor();
  expect(code).toBe(1);
  expect(about('Claude Code, hook')).toMatchObject([
    { level: 'fail', message: expect.stringContaining('does not start') },
  ]);
});

test('completion offers commands, options and the mandates of this home, in a real bash', async () => {
  const user = await scratchUser();
  await user.issue({ name: 'payouts', scope: { valid_until: '1d' } });
  const lines = [
    'unin',
    'status pa',
    'install --client cl',
    'install --hooks u',
    'key b',
    'doctor --st',
    'template gith',
    'issue pa',
  ];
  const script = `mandate() { "$NODE" "$MAIN" "$@"; }; eval "$(mandate completion bash)"
    for line in "$@"; do COMP_WORDS=(mandate $line); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _mandate; echo "\${COMPREPLY[*]}"; done`;
  const env = { ...user.env, NODE: process.execPath, MAIN: mandateCommand };
  const { stdout } = spawnSync('bash', ['-c', script, 'bash', ...lines], { env, encoding: 'utf8' });
  expect(stdout).toBe('uninstall\npayouts\nclaude-code claude-desktop\nuser\nbackup\n--strict\ngithub\n\n');
});

test.each(['.claude/settings', 'installs/'])(
  'an install that is killed just after it writes %s is undone from any folder',
  async (file) => {
    const user = await scratchUser();
    const killer = `import fs from 'node:fs';
    import { syncBuiltinESMExports } from 'node:module';
    const { renameSync } = fs;
    fs.renameSync = (from, to) => {
      renameSync(from, to);
      if (to.includes('${file}')) process.kill(process.pid, 'SIGKILL');
    };
    syncBuiltinESMExports();`;
    user.save('~/killer.mjs', killer);
    user.save('.claude/settings.local.json', '{ "model": "mine" }\n');
    const before = user.snapshot();
    const run = (cwd: string, ...args: string[]) =>
      spawnSync(process.execPath, args, {
        cwd,
        env: { PATH: process.env.PATH, MANDATE_HOME: user.path, HOME: user.user },
      });

    expect(run(user.project, '--import', user.pathOf('~/killer.mjs'), mandateCommand, 'install').signal).toBe(
      'SIGKILL',
    );
    expect(user.text('.claude/settings.local.json').includes(' hook ')).toBe(file !== 'installs/');
    run(user.user, mandateCommand, 'uninstall');

    expect(user.snapshot()).toEqual(before);
  },
);
