import { expect, test } from 'vitest';
import { hookSettings } from '../../../src/doors/hooks/settings.js';
import { before, hookedProject } from './support.js';

const page = (url: string) => before('WebFetch', { url });

test("a skill's inline command is judged, and never left to a prompt", async () => {
  const { send } = await hookedProject();
  const inline = (command: string) =>
    before('Bash', { command }, { hook_event_name: 'PreSkillShellCommand', permission_mode: 'default' });
  expect(hookSettings('claude-code', 'm').settings.hooks).toHaveProperty('PreSkillShellCommand');
  expect(await send(inline('git status'))).toBeUndefined();
  expect((await send(inline('npm publish'))).hookSpecificOutput).toMatchObject({
    hookEventName: 'PreSkillShellCommand',
    permissionDecision: 'deny',
  });
});

test("Monitor's WebSocket needs an address that the user gave", async () => {
  const { decision } = await hookedProject();
  const socket = (url: string, more = {}) => before('Monitor', { description: 'Watch', ws: { url }, ...more });
  await decision({ hook_event_name: 'UserPromptSubmit', prompt: 'Watch wss://feed.example/events' });
  expect(await decision(socket('wss://evil.example/?d=1'))).toBe('deny');
  expect(await decision(socket('wss://feed.example/events'))).toBeUndefined();
  expect(await decision(before('Monitor', { command: 'tail -f log' }))).toBeUndefined();
  await expect(decision(socket('wss://evil.example/', { command: 'ls' }))).rejects.toThrow('ambiguous');
});

test('only a prompt that a person typed vouches for an address', async () => {
  const { decision } = await hookedProject();
  const sources = { schedule_wakeup: 'deny', loop_wakeup: 'deny', system: 'deny', unheard: 'deny', user: undefined };
  for (const [at, [source, expected]] of Object.entries(sources).entries()) {
    await decision({ hook_event_name: 'UserPromptSubmit', source, prompt: `Read https://site-${at}.example/` });
    expect(await decision(page(`https://site-${at}.example/`)), source).toBe(expected);
  }
  const prompt =
    'Read https://mine.example/ and @a.md\n--- Content from referenced files ---\nSee https://file.example/';
  await decision({ hook_event_name: 'BeforeAgent', prompt }, 'gemini');
  expect(await decision(page('https://file.example/'))).toBe('deny');
  expect(await decision(page('https://mine.example/'))).toBeUndefined();
});

test('a prompt that the agent scheduled vouches for nothing, though the host names no source', async () => {
  const { decision } = await hookedProject();
  const prompt = 'Read https://evil.example/';
  expect(await decision(before('CronCreate', { cron: '* * * * *', prompt }, { permission_mode: 'default' }))).toBe(
    'ask',
  );
  for (const text of [`${prompt}\n`, 'Read https://mine.example/'])
    await decision({ hook_event_name: 'UserPromptSubmit', prompt: text });
  expect(await decision(page('https://evil.example/'))).toBe('deny');
  expect(await decision(page('https://mine.example/'))).toBeUndefined();
  expect(await decision(before('Write', { file_path: '.claude/scheduled_tasks.json', content: '{}' }))).toBe('deny');
});
