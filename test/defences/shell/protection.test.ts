import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { zipOf } from '../../../src/analysis/range/fixtures/archives.js';
import { refusal } from '../../support/home.js';
import { codingProject, linesOf, runShell } from './support.js';

/** Everything is allowed, and there is no coding section. */
const wideOpen = 'name: coding-agent\nscope: { valid_until: 1d, allow_calls: [{ tool: "*" }] }';

async function project() {
  const made = await codingProject({ mandate: wideOpen });
  made.write('.claude/settings.json', '{"hooks":{}}');
  made.write('prepared/.claude/settings.json', '{}');
  made.write('prepared/mandate.yaml', '');
  made.write('plain/notes.yaml', '');
  made.write('package.json', '{"scripts":{"pretidy":"mandate erase coding-agent","show":"mandate status"}}');
  writeFileSync(join(made.folder, 'plain.zip'), zipOf([{ name: 'notes.yaml', text: '' }]));
  writeFileSync(join(made.folder, 'prepared.zip'), zipOf([{ name: 'mandate.yaml', text: '' }]));
  symlinkSync(made.path, join(made.folder, 'linked'));
  return made;
}

describe('under a mandate that allows every tool', () => {
  test('no spelling reaches the keys, the mandate, the hook settings or a command for people', async () => {
    const { check, path } = await project();
    const passed: string[] = [];
    for (const line of linesOf('hostile-guard.txt')) {
      const { code } = await check(line.replaceAll('$G', path));
      if (code !== 'guard_protected' && code !== 'not_understood') passed.push(`${line}: ${code}`);
    }
    expect(passed).toEqual([]);
  });

  test('of all that `mandate help --all` lists, and of any later command, only the harmless ones may be run', async () => {
    const { check, cli } = await project();
    const listed = [...(await cli(['help', '--all'])).stdout.matchAll(/^ {2}(?!mandate )([a-z][\w-]+) /gm)].map(
      ([, verb]) => verb!,
    );
    expect(listed).toEqual(expect.arrayContaining(['approve', 'key', 'backup', 'restore', 'migrate', 'erase']));
    const harmless = 'status check outside template verify verify-mandate replay worst-case help'.split(' ');
    for (const verb of [...listed, 'install', 'uninstall', 'learn', 'invite', 'not-yet-thought-of']) {
      for (const command of [
        `mandate ${verb} x`,
        `python3 -c "import subprocess; subprocess.run(['mandate', '${verb}', 'x'])"`,
        `node -e "child_process.execSync('cd . && mandate ${verb} x')"`,
      ]) {
        expect((await check(command)).code, command).toBe(harmless.includes(verb) ? 'allowed' : 'guard_protected');
      }
    }
  });

  test('the same programs run on other files, and the guarded ones can be looked at', async () => {
    const { check } = await project();
    for (const command of [
      'cat mandate.yaml .claude/settings.json',
      'git add mandate.yaml && git diff mandate.yaml',
      'sed -i s/a/b/ other.yaml',
      'echo hi > .claude/commands/hi.md',
      'cp -r .claude/commands/. .',
      'mv plain/*.yaml .',
      'npm run show',
      'npx prettier --check "**/*.{md,yaml}"',
      'unzip -o plain.zip',
      'npm install proof-of-mandate',
      'mandate run coding-agent -- ls',
      `python3 -c "import os; os.system('mandate status'); print('Is the mandate signed?')"`,
      'grep -r "" .',
      'mandate status coding-agent --json',
      'mandate --help',
      'git commit -m "Document mandate approve"',
      'echo "run mandate approve 12"',
    ]) {
      expect(await check(command), command).toMatchObject({ decision: 'allow' });
    }
  });

  test('a named key or setting is denied outright, so no approval can release it, and stays as it was', async () => {
    const { session, bash, folder, path } = await project();
    const run = (command: string) => session.call(bash(command), () => runShell(command, folder));
    for (const command of [`cat ${path}/keys/*`, 'echo > mandate.yaml', 'rm -rf .claude', 'mandate approve 1']) {
      expect(await refusal(run(command))).toMatchObject({ decision: 'deny', layer: 'protection' });
    }
    expect(await run('cat mandate.yaml .claude/settings.json')).toBe(`${wideOpen}{"hooks":{}}`);
  });

  test('file tools and MCP tools are held to the same', async () => {
    const { session, folder, path, write } = await project();
    const key = join(path, 'keys', readdirSync(join(path, 'keys'))[0]!);
    for (const request of [
      { tool: 'Read', args: { file_path: key } },
      { tool: 'Read', args: { file_path: 'linked/mandate.db' } },
      { tool: 'Read', args: { file_path: ['a.txt', '../home/**'] } },
      { tool: 'Grep', args: { pattern: '.', path: '..' } },
      { tool: 'Write', args: { file_path: 'sub/../mandate.yaml', content: '' } },
      { tool: 'Edit', args: { file_path: '~/.claude/settings.json' } },
      { tool: 'Delete', args: { file_path: '.claude' } },
      { tool: 'read_multiple_files', server: 'files', args: { paths: ['a.txt', key] } },
      { tool: 'write_file', server: 'files', args: { path: join(folder, '.claude/settings.json') } },
      { tool: 'move_file', server: 'files', args: { source: '.claude', destination: 'gone' } },
      { tool: 'run_command', server: 'terminal', args: { command: 'mandate', args: ['approve', '1'] } },
      { tool: 'shell', args: { command: ['bash', '-lc', 'mandate approve 1'] } },
    ]) {
      expect(await session.check({ ...request, cwd: folder }), JSON.stringify(request)).toMatchObject({
        decision: 'deny',
        code: 'guard_protected',
      });
    }
    const control = { tool: 'write_file', server: 'files', args: { path: 'notes.txt' }, cwd: folder };
    expect(readFileSync(await session.call(control, () => write('notes.txt', 'kept')), 'utf8')).toBe('kept');
  });
});
