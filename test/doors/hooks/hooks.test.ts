import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { hookCommand, hookSettings, hostNames } from '../../../src/doors/hooks/index.js';
import { codingProject, runShell } from '../../defences/shell/support.js';
import { jsonLines, mandateCommand } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';

const claude = (command: string, name = 'PreToolUse') => ({
  hook_event_name: name,
  permission_mode: 'dontAsk',
  tool_name: 'Bash',
  tool_input: { command, description: `Worded anew ${Math.random()}` },
});
const claudeReason = (answer) =>
  answer?.hookSpecificOutput.permissionDecision === 'deny' && answer.hookSpecificOutput.permissionDecisionReason;

const hosts = {
  'claude-code': {
    toolCall: claude,
    toolResult: (command) => claude(command, 'PostToolUse'),
    blocked: claudeReason,
    silence: undefined,
  },
  codex: {
    toolCall: claude,
    toolResult: (command) => claude(command, 'PostToolUse'),
    blocked: claudeReason,
    silence: undefined,
  },
  copilot: {
    toolCall: claude,
    toolResult: (command) => claude(command, 'PostToolUse'),
    blocked: (answer) => answer.permissionDecision === 'deny' && claudeReason(answer),
    silence: undefined,
  },
  opencode: {
    toolCall: (command) => ({ hook_event_name: 'tool.execute.before', tool_name: 'bash', tool_input: { command } }),
    toolResult: (command) => ({ ...hosts.opencode.toolCall(command), hook_event_name: 'tool.execute.after' }),
    blocked: (answer) => answer.decision === 'deny' && answer.reason,
    silence: {},
  },
  gemini: {
    toolCall: (command) => ({ hook_event_name: 'BeforeTool', tool_name: 'run_shell_command', tool_input: { command } }),
    toolResult: (command) => ({
      ...hosts.gemini.toolCall(command),
      hook_event_name: 'AfterTool',
      tool_response: { llmContent: 'ok' },
    }),
    blocked: (answer) => answer.decision === 'deny' && answer.reason,
    silence: {},
  },
  cursor: {
    toolCall: (command) => ({
      hook_event_name: 'preToolUse',
      conversation_id: 'c',
      tool_name: 'Shell',
      tool_input: { command },
    }),
    toolResult: (command) => ({ ...hosts.cursor.toolCall(command), hook_event_name: 'postToolUse', tool_output: 'ok' }),
    blocked: (answer) => answer.permission === 'deny' && answer.agent_message,
    silence: {},
  },
};

describe.each(hostNames)('%s', (host) => {
  const { toolCall, toolResult, blocked, silence } = hosts[host];

  test('a call in scope gets a receipt and no permission decision, and its outcome is recorded', async () => {
    const { hook, receipts } = await codingProject();
    const { code, answer } = await hook(toolCall('git status'), host);
    expect([code, answer]).toEqual([0, silence]);
    expect(await hook(toolResult('git status'), host)).toMatchObject({ code: 0 });
    const [decision, outcome] = (await receipts('coding-agent')).slice(-2).map(({ body }) => body);
    expect(decision).toMatchObject({ decision: 'allow', tool: 'Bash' });
    expect(outcome).toMatchObject({ kind: 'outcome', call: decision!.index, status: 'done' });
  });

  test('a call that needs approval is blocked with an id until a person approves, and then passes once', async () => {
    const { hook, cli } = await codingProject();
    const reason = blocked((await hook(toolCall('npm publish'), host)).answer);
    const [{ id, digest }] = jsonLines((await cli(['approvals', 'coding-agent', '--json'])).stdout);
    expect(reason).toContain(`mandate approve ${id}`);
    expect(await cli(['approve', id, '--digest', digest])).toMatchObject({ code: 0 });
    expect((await hook(toolCall('npm publish'), host)).answer).toEqual(silence);
    expect(blocked((await hook(toolCall('npm publish'), host)).answer)).toContain('mandate approve');
  });

  test('an unknown event blocks', async () => {
    const { hook } = await codingProject();
    expect(await hook({ hook_event_name: 'Surprise' }, host)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Surprise'),
    });
  });
});

test("other hosts' file and web tools meet the same rules", async () => {
  const { hook, receipts } = await codingProject();
  const patch = (file) => ({
    command: `*** Begin Patch\n*** Add File: a.txt\n+a\n  *** Update File: ${file}\n*** End Patch`,
  });
  const events: [string, object, string, string][] = [
    [
      'codex',
      { hook_event_name: 'PreToolUse', tool_name: 'apply_patch', tool_input: patch('b.txt') },
      'Edit',
      'allowed',
    ],
    [
      'codex',
      { hook_event_name: 'PreToolUse', tool_name: 'apply_patch', tool_input: patch('mandate.yaml') },
      'Edit',
      'guard_protected',
    ],
    [
      'gemini',
      { hook_event_name: 'BeforeTool', tool_name: 'write_file', tool_input: { file_path: '.gemini/settings.json' } },
      'Write',
      'guard_protected',
    ],
    [
      'gemini',
      {
        hook_event_name: 'BeforeTool',
        tool_name: 'run_shell_command',
        tool_input: { command: 'ls', dir_path: '../home' },
      },
      'Bash',
      'guard_protected',
    ],
    [
      'gemini',
      { hook_event_name: 'BeforeTool', tool_name: 'web_fetch', tool_input: { prompt: 'Read https://go.dev/doc.' } },
      'WebFetch',
      'allowed',
    ],
    [
      'cursor',
      { hook_event_name: 'beforeShellExecution', conversation_id: 'c', command: 'mandate approve 1' },
      'Bash',
      'guard_protected',
    ],
    [
      'cursor',
      { hook_event_name: 'beforeReadFile', conversation_id: 'c', file_path: '../home/mandate.db' },
      'Read',
      'guard_protected',
    ],
  ];
  for (const [host, event, tool, code] of events) {
    await hook(event, host);
    expect((await receipts('coding-agent')).at(-1)!.body, JSON.stringify(event)).toMatchObject({ tool, code });
  }
});

test('each host names an MCP tool in its own way, and all resolve to its server and tool', async () => {
  const mandate =
    'name: coding-agent\nscope: { valid_until: 1d, allow_calls: [{ tool: create_issue, server: github }] }';
  const { hook, receipts } = await codingProject({ mandate });
  const events = (server: string) => ({
    'claude-code': { hook_event_name: 'PreToolUse', tool_name: `mcp__${server}__create_issue`, tool_input: {} },
    gemini: { hook_event_name: 'BeforeTool', tool_name: `mcp_${server}_create_issue`, tool_input: {} },
    cursor: {
      hook_event_name: 'beforeMCPExecution',
      conversation_id: 'c',
      mcp_server_name: server,
      tool_name: 'create_issue',
      tool_input: '{}',
    },
  });
  for (const [server, decision] of [
    ['github', 'allow'],
    ['gitlab', 'deny'],
  ]) {
    for (const [host, event] of Object.entries(events(server!))) {
      await hook(event, host);
      expect((await receipts('coding-agent')).at(-1)!.body).toMatchObject({ tool: 'create_issue', server, decision });
    }
  }
});

test('a call that crosses hook and gateway is asked and charged once', async () => {
  const rule = '{ tool: write_file, server: files, approval: required, rate_limit: { calls: 1, per: 1h } }';
  const { hook, cli, env, folder } = await codingProject({
    mandate: `name: coding-agent\nscope: { valid_until: 1d, allow_calls: [${rule}] }`,
  });
  const input = { path: join(folder, 'out.txt'), content: 'once' };
  const event = { hook_event_name: 'PreToolUse', tool_name: 'mcp__files__write_file', tool_input: input };
  await hook(event);
  const [{ id, digest }] = jsonLines((await cli(['approvals', 'coding-agent', '--json'])).stdout);
  await cli(['approve', id, '--digest', digest]);
  expect((await hook(event)).answer).toBeUndefined();

  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { StdioClientTransport } = await import('@modelcontextprotocol/sdk/client/stdio.js');
  const server = join(projectRoot, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  const args = [
    mandateCommand,
    'proxy',
    'coding-agent',
    '--server',
    'files',
    '--wait',
    '0',
    '--',
    process.execPath,
    server,
    folder,
  ];
  const client = new Client({ name: 'host', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, env: env as any, stderr: 'ignore' }),
  );
  const first = await client.callTool({ name: 'write_file', arguments: input });
  const second = await client.callTool({ name: 'write_file', arguments: input });
  await client.close();
  expect(first.isError).toBeFalsy();
  expect(readFileSync(input.path, 'utf8')).toBe('once');
  expect(second._meta!['proof-of-mandate/verdict']).toMatchObject({ code: 'over_rate_limit' });
});

test('with --wait, a call is held until a person approves', async () => {
  const { hook, cli } = await codingProject();
  const held = hook(claude('npm publish'), 'claude-code', '--wait', '100s');
  const pending = async () => jsonLines((await cli(['approvals', 'coding-agent', '--json'])).stdout)[0];
  const { id, digest } = await vi.waitUntil(pending, { timeout: 90_000 });
  await cli(['approve', id, '--digest', digest]);
  expect(await held).toMatchObject({ code: 0, stdout: '' });
});

describe('the session follows the conversation', () => {
  const page = (url: string, more = {}) => ({
    hook_event_name: 'PreToolUse',
    tool_name: 'WebFetch',
    tool_input: { url },
    ...more,
  });
  const start = (source: string, more = {}) => ({ hook_event_name: 'SessionStart', source, ...more });

  test('compacting and resuming keep what was read, and clearing forgets it', async () => {
    const { hook } = await codingProject();
    // A link beside a listed address is doubted only once untrusted content has been read.
    const tool_input = { url: 'https://nodejs.org/', prompt: 'Compare it with https://elsewhere.example/' };
    const mayWander = async (more = {}) => (await hook(page('', { tool_input, ...more }))).answer === undefined;
    await hook(page('https://nodejs.org/'));
    await hook(start('compact'));
    await hook(start('resume'));
    expect(await mayWander()).toBe(false);
    await hook(start('resume', { session_id: 'forked' }));
    expect(await mayWander({ session_id: 'forked' })).toBe(false);
    await hook(start('clear'));
    expect(await mayWander()).toBe(true);
  });

  test('a search hit may be read, but not with data added, nor an address that the query or the summary held', async () => {
    const { hook } = await codingProject();
    const search = { tool_name: 'WebSearch', tool_input: { query: 'https://asked.example/' } };
    const results = [{ content: [{ title: 'A hit', url: 'https://hit.example/a' }] }, 'See https://said.example/'];
    await hook({ hook_event_name: 'PreToolUse', ...search });
    await hook({ hook_event_name: 'PostToolUse', ...search, tool_response: { ...search.tool_input, results } });
    expect((await hook(page('https://hit.example/a'))).answer).toBeUndefined();
    for (const url of ['https://hit.example/a?d=1', 'https://asked.example/', 'https://said.example/']) {
      expect(claudeReason((await hook(page(url))).answer), url).toContain('untrusted_destination');
    }
  });

  test("the user's prompt vouches for an address, and a relayed message does not", async () => {
    const { hook } = await codingProject();
    await hook({
      hook_event_name: 'UserPromptSubmit',
      prompt: '<task-notification>See https://a.example/x</task-notification>',
    });
    await hook({ hook_event_name: 'UserPromptSubmit', prompt: 'Now read https://b.example/x' });
    expect(claudeReason((await hook(page('https://a.example/x'))).answer)).toContain('untrusted_destination');
    expect((await hook(page('https://b.example/x'))).answer).toBeUndefined();
  });
});

test('what a command downloaded is marked even when the guard never released it', async () => {
  const { hook, check } = await codingProject();
  await hook(claude('curl -Lo tool.sh https://site.example/tool.sh', 'PostToolUse'));
  expect(await check('sh tool.sh')).toMatchObject({ code: 'outside_material' });
  expect(await check('sh other.sh')).toMatchObject({ decision: 'allow' });
});

describe('failing closed', () => {
  const event = JSON.stringify({ session_id: 's', ...claude('ls') });
  const isBlocked = ({ code, stdout }) => code === 2 || claudeReason(stdout ? JSON.parse(stdout) : undefined);

  test('a malformed event blocks and says what to check', async () => {
    const { cli } = await codingProject();
    const twice = event.replace('"command":"ls"', '"command":"ls","command":"rm x"');
    const inputs = ['', '{', '[]', '{"hook_event_name":"PreToolUse"}', event.replace('"ls"', '7'), twice];
    for (const input of inputs) {
      expect(await cli(['hook', 'claude-code', 'coding-agent'], { input }), input).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('--settings'),
      });
    }
    expect(await cli(['hook', 'claude-code', 'coding-agent'], { input: `\uFEFF${event}\r\n` })).toMatchObject({
      code: 0,
      stdout: '',
    });
  });

  test('a missing mandate, an unknown host and bad usage block', async () => {
    const { cli } = await codingProject();
    expect(await cli(['hook', 'claude-code', 'other'], { input: event })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('mandate issue'),
    });
    for (const args of [['vim', 'coding-agent'], ['claude-code'], ['claude-code', 'coding-agent', '--nope']]) {
      expect(await cli(['hook', ...args], { input: event })).toMatchObject({ code: 2 });
    }
  });

  test('a broken store blocks', async () => {
    const { cli, home, path } = await codingProject();
    await home.close();
    writeFileSync(join(path, 'mandate.db'), 'not a database'.repeat(100));
    const result = await cli(['hook', 'claude-code', 'coding-agent'], { input: event });
    expect(isBlocked(result)).toBeTruthy();
    expect(result.stdout + result.stderr).toMatch(/backup|restore/i);
  });

  test('a frozen mandate blocks', async () => {
    const { cli, hook } = await codingProject();
    await cli(['freeze', 'coding-agent']);
    expect(claudeReason((await hook(claude('ls'))).answer)).toContain('frozen');
  });

  test('a host that never ends its event is blocked by the deadline', async () => {
    const { env } = await codingProject();
    const child = spawn(process.execPath, [mandateCommand, 'hook', 'claude-code', 'coding-agent'], {
      env: { ...env, MANDATE_LIMIT_HOOK_MS: '300' },
    });
    child.stdin.write(event.slice(0, 10));
    expect((await once(child, 'exit'))[0]).toBe(2);
  });
});

test('the installed command runs from a folder with blanks and quotes, guards itself, and blocks when it cannot start', async () => {
  const { folder, path, user } = await codingProject();
  const product = join(user, "My Tools/Ann's");
  cpSync(join(projectRoot, 'dist'), join(product, 'dist'), { recursive: true });
  cpSync(join(projectRoot, 'package.json'), join(product, 'package.json'));
  symlinkSync(join(projectRoot, 'node_modules'), join(product, 'node_modules'));
  symlinkSync(join(product, 'dist/mandate.js'), join(folder, 'innocent'));
  const send = (command: string, entry = 'dist/hook.cjs') => {
    writeFileSync(join(folder, 'event.json'), JSON.stringify({ session_id: 's', cwd: folder, ...claude(command) }));
    const line = hookCommand('claude-code', 'coding-agent', {
      command: [process.execPath, join(product, entry)],
      home: path,
    });
    return runShell(`(${line}) < event.json 2>/dev/null; echo "exit $?"`, folder, { PATH: process.env.PATH });
  };
  expect(await send('ls')).toBe('exit 0\n');
  expect(await send(`echo > "${product}/dist/hook.cjs"`)).toContain('guard_protected');
  expect(await send('./innocent approve 1')).toContain('guard_protected');
  expect(await send('ls', 'gone/hook.cjs')).toBe('exit 2\n');
});

test('--settings prints what hookSettings gives', async () => {
  const { cli, path } = await codingProject();
  const { stdout } = await cli(['hook', 'cursor', 'coding-agent', '--settings']);
  const { settings } = hookSettings('cursor', 'coding-agent', {
    command: [process.execPath, join(projectRoot, 'dist/hook.cjs')],
    home: path,
  });
  expect(JSON.parse(stdout)).toEqual(settings);
});

test('every template can be issued as it comes, and the coding one is for the current folder wherever it is saved', async () => {
  const { cli, user, folder, guard } = await codingProject();
  const names = (await cli(['template'])).stdout
    .trim()
    .split('\n')
    .map((line) => line.split(' ')[0]!);
  expect(names).toEqual(expect.arrayContaining(['coding-agent', 'payments', 'research-agent']));
  for (const name of ['coding-agent', 'payments', 'research-agent']) {
    writeFileSync(join(user, `${name}.yaml`), (await cli(['template', name])).stdout);
    expect(await cli(['issue', join(user, `${name}.yaml`)]), name).toMatchObject({ code: 0 });
  }
  const decide = async (name: string, tool: string, args: object) =>
    (await (await guard(name)).session().check({ tool, args, cwd: user })).decision;
  expect(await decide('coding-agent', 'Write', { file_path: join(folder, 'a') })).toBe('allow');
  expect(await decide('coding-agent', 'Write', { file_path: 'a' })).toBe('ask');
  expect(await decide('payments', 'pay', { to: 'alice', amount: 20 })).toBe('allow');
  expect(await decide('payments', 'pay', { to: 'mallory', amount: 20 })).toBe('deny');
  expect(await decide('research-agent', 'Write', { file_path: 'notes/a.md' })).toBe('allow');
  expect(await decide('research-agent', 'Bash', { command: 'ls' })).toBe('deny');
  expect(await cli(['template', '../package'])).toMatchObject({ code: 2, stderr: expect.stringContaining('payments') });
});
