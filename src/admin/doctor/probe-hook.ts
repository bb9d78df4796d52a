import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { probeTool } from '../../core/pure.js';
import type { HostName } from '../../doors/hooks/hosts.js';
import type { Place } from '../clients.js';
import { bareEnvironment, start } from './launch.js';

/** Each host's event for a tool that is about to run. */
export const beforeTool: Readonly<Record<HostName, string>> = {
  'claude-code': 'PreToolUse',
  codex: 'PreToolUse',
  copilot: 'PreToolUse',
  cursor: 'preToolUse',
  gemini: 'BeforeTool',
  opencode: 'tool.execute.before',
};

/** Runs the hook's command as the host would, for a tool that no mandate allows. Rejects unless it answers "deny". */
export async function probeHook(
  host: HostName,
  command: string,
  place: Place,
  nonce: string,
  patience: number,
): Promise<void> {
  const { project: cwd } = place;
  const { child, ended, lastWords, stop } = start({
    command: ['/bin/sh', '-c', command],
    env: bareEnvironment(place),
    cwd,
  });
  const ids = { [host === 'cursor' ? 'conversation_id' : 'session_id']: 'doctor' };
  const event = { ...ids, cwd, hook_event_name: beforeTool[host], tool_name: probeTool, tool_input: { nonce } };
  child.stdin.end(JSON.stringify(event));
  const output = text(child.stdout).catch(() => '');
  const status = await Promise.race([ended, sleep(patience, 'late', { ref: false })]);
  await stop();
  if (status === 'late')
    throw new Error(`No answer within ${patience / 1000} s, and the host would then run the tool.`);
  const effect = status === 2 ? 'so every tool call is blocked' : 'and the host runs the tool all the same';
  if (status !== 0) throw new Error(`It does not start, ${effect}. ${lastWords()}`);
  if (!(await output).includes('"deny"')) throw new Error('It did not refuse a call that no mandate allows.');
}
