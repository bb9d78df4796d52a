import { expect, test } from 'vitest';
import { toolCall } from '../../../src/doors/hooks/tools.js';
import { codingProject } from '../../defences/shell/support.js';

const patch = (file: string) => `*** Begin Patch\n*** Add File: ${file}\n+a\n*** End Patch`;

test.each([
  ['Bash', { command: 'cat key' }, { cmd: 'ls' }],
  ['Bash', { command: 'cat key' }, { Command: 'ls' }],
  ['Bash', { command: 'ls' }, { args: ['a'] }],
  ['Bash', { command: 'ls', workdir: 'a' }, { dir_path: 'b' }],
  ['Bash', { command: 'ls' }, { workDir: 'b' }],
  ['exec_command', { cmd: 'ls' }, { command: ['cat', 'key'] }],
  ['exec_command', { cmd: 'ls' }, { dir_path: 'b' }],
  ['run_shell_command', { command: 'ls' }, { workdir: 'b' }],
  ['run_shell_command', { command: 'ls', dir_path: 'a' }, { directory: 'b' }],
  ['Shell', { command: 'ls', working_directory: 'a' }, { cwd: 'b' }],
  ['Read', { file_path: 'a' }, { absolute_path: 'b' }],
  ['read_many_files', { include: ['a'] }, { paths: ['b'] }],
  ['Write', { file_path: 'a', content: '' }, { path: 'b' }],
  ['NotebookEdit', { notebook_path: 'a' }, { file_path: 'b' }],
  ['Delete', { path: 'a' }, { target_file: 'b' }],
  ['apply_patch', { input: patch('a') }, { command: patch('b') }],
  ['apply_patch', { input: patch('a') }, { workdir: 'b' }],
  ['Glob', { pattern: '*', path: 'a' }, { dir_path: 'b' }],
  ['grep_search', { pattern: 'KEY' }, { output_mode: 'count' }],
  ['WebFetch', { url: 'https://a.example/' }, { URL: 'https://b.example/' }],
  ['web_fetch', { prompt: 'Read https://a.example/' }, { url: 'https://b.example/' }],
])('%s with %j is refused as ambiguous beside %j', (name, input, more) => {
  expect(toolCall(name, input, '/project').request.builtin).toBe(true);
  expect(() => toolCall(name, { ...input, ...more }, '/project')).toThrow('ambiguous');
});

test('two names that agree are one reading', () => {
  const { request } = toolCall('Bash', { command: 'ls', cmd: 'ls', workdir: 'a', cwd: null }, '/project');
  expect(request).toEqual({
    tool: 'Bash',
    args: { command: 'ls' },
    cwd: '/project/a',
    builtin: true,
    facts: { session_folder: '/project' },
  });
});

test('a tool that comes through another door has one reading too', async () => {
  const mandate = 'name: coding-agent\nscope: { valid_until: 1d, allow_calls: [{ tool: "*" }] }';
  const { session, folder, path } = await codingProject({ mandate });
  const codeOf = async (args: object, tool = 'run_command') => (await session.check({ tool, args, cwd: folder })).code;
  const reading = `cat ${path}/mandate.db`;
  for (const args of [
    { command: 'ls', cmd: reading },
    { command: 'ls', cwd: '.', workdir: path },
    { command: reading, args: ['a'] },
    { command: { line: reading } },
  ]) {
    expect(await codeOf(args), JSON.stringify(args)).toBe('invalid_operation');
  }
  for (const args of [{ command: reading, args: [] }, { CMD: reading }, { command: 'cat mandate.db', directory: path }])
    expect(await codeOf(args), JSON.stringify(args)).toBe('guard_protected');
  expect(await codeOf({ pattern: 'a', glob: '*.md', include: '*' }, 'Grep')).toBe('invalid_operation');
  expect(await codeOf({ command: 'head', args: ['-n', 5, 'a'] })).toBe('allowed');
});

test('the hook blocks an ambiguous call, and under a small heap one that is too long', async () => {
  const { hook, env, path } = await codingProject();
  env.NODE_OPTIONS = '--max-old-space-size=300';
  const send = (tool_name: string, tool_input: object) =>
    hook({ hook_event_name: 'PreToolUse', tool_name, tool_input });
  expect(await send('Bash', { command: `cat ${path}/mandate.db`, cmd: 'ls' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('ambiguous'),
  });
  const write = (bytes: number) => send('Write', { file_path: 'a.txt', content: 'a'.repeat(bytes) });
  expect(await write(48 << 20)).toMatchObject({ code: 2, stderr: expect.stringContaining('hook_bytes') });
  expect(await write(500_000)).toMatchObject({ code: 0, stdout: '' });
});
