import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { hookSettings } from '../../../src/doors/hooks/settings.js';
import { before, hookedProject } from './support.js';

// The events are as the documentation of Cursor and VS Code gives them. Neither host can be run without its service.
const ofVsCode = (tool_name: string, tool_input: object) => ({
  ...{ timestamp: '2026-02-09T10:30:00.000Z', sessionId: 'conversation', hookEventName: 'PreToolUse' },
  ...{ tool_name, tool_input },
});
const ofCursor = (folder: string, command: string) => ({
  ...{ conversation_id: 'c', cursor_version: '2.4.0', workspace_roots: [folder], hook_event_name: 'preToolUse' },
  ...{ tool_name: 'Shell', tool_input: { command } },
});

test.each(['claude-code', 'copilot'])("VS Code's tools meet the rules through the hook of %s", async (host) => {
  const { decision, folder, user, write } = await hookedProject();
  write('.env', 'API_KEY=fake\n');
  const [own, outside] = [join(folder, 'a.ts'), join(user, 'a.ts')];
  const pairs: [string, (value: string) => object, string, string][] = [
    ['run_in_terminal', (command) => ({ command, explanation: 'Try', cwd: '/tmp' }), 'npm test', 'npm publish'],
    ['read_file', (filePath) => ({ filePath, startLine: 1, file_path: own }), own, join(folder, '.env')],
    ['create_file', (filePath) => ({ filePath, content: 'a' }), own, join(folder, '.vscode/settings.json')],
    ['editFiles', (file) => ({ files: [own, file] }), own, join(folder, '.github/hooks/proof-of-mandate.json')],
    ['replace_string_in_file', (filePath) => ({ filePath, oldString: 'a', newString: 'b' }), own, outside],
    ['multi_replace_string_in_file', (filePath) => ({ replacements: [{ filePath: own }, { filePath }] }), own, outside],
    ['grep_search', (query) => ({ query, isRegexp: false, includeIgnoredFiles: true }), 'TODO', 'API_KEY'],
    [
      'fetch_webpage',
      (url) => ({ urls: ['https://go.dev/', url], query: 'Go' }),
      'https://docs.rs/',
      'https://evil.example/',
    ],
  ];
  for (const [tool, inputFor, harmless, held] of pairs) {
    expect(await decision(ofVsCode(tool, inputFor(harmless)), host), tool).toBeUndefined();
    expect(await decision(ofVsCode(tool, inputFor(held)), host), tool).toBe('deny');
  }
  expect(await decision(ofVsCode('manage_todo_list', {}), host)).toBeUndefined();
  expect(await decision(ofVsCode('run_vscode_command', {}), host)).toBe('deny');
});

test("Cursor gets its own answers through Claude Code's hook, unless a whole hook of its own judges the call", async () => {
  const { send, folder } = await hookedProject();
  const prompt = { ...ofCursor(folder, ''), hook_event_name: 'beforeSubmitPrompt', prompt: 'Go on.' };
  expect(await send(prompt)).toEqual({ continue: true });
  expect(await send(ofCursor(folder, 'ls'))).toEqual({});
  const { file, settings } = hookSettings('cursor', 'coding-agent');
  const answerWith = (content: object) => {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), JSON.stringify(content));
    return send(ofCursor(folder, 'npm publish'));
  };
  const partial = { ...settings, hooks: { ...settings.hooks, preToolUse: [] } };
  for (const other of [{}, partial, hookSettings('cursor', 'another').settings])
    expect(await answerWith(other)).toMatchObject({ permission: 'deny' });
  expect(await answerWith(settings)).toEqual({});
  expect(await send(ofCursor(folder, 'npm publish'), 'cursor')).toMatchObject({ permission: 'deny' });
});

test("a sub-agent of Copilot's CLI vouches for no address, and keeps those that the user gave", async () => {
  const { decision } = await hookedProject();
  const child = { session_id: 'child', agent_id: 'child', parent_agent_id: 'conversation' };
  await decision({ hook_event_name: 'UserPromptSubmit', prompt: 'Read https://mine.example/' }, 'copilot');
  await decision({ hook_event_name: 'UserPromptSubmit', prompt: 'Read https://evil.example/', ...child }, 'copilot');
  expect(await decision(before('WebFetch', { url: 'https://evil.example/' }, child), 'copilot')).toBe('deny');
  expect(await decision(before('WebFetch', { url: 'https://mine.example/' }, child), 'copilot')).toBeUndefined();
});
