import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { type HookOptions, hookCommand } from '../../src/doors/hooks/settings.js';
import { mandateCommand, type Scratch } from './home.js';

function wordsOf(pid: string, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8').split('\0');
  } catch {
    return [];
  }
}

/** The processes that were started as the resident guard of this home. */
export const residentsOf = (home: string) =>
  readdirSync('/proc')
    .filter((pid) => wordsOf(pid, 'cmdline').at(-3) === 'resident')
    .filter((pid) => wordsOf(pid, 'environ').includes(`MANDATE_HOME=${home}`))
    .map(Number);

export const eventually = <Value>(read: () => Value) => expect.poll(read, { timeout: 60_000, interval: 25 });

/** Sends events of Claude Code through the command that install writes. */
export function installedHook(scratch: Scratch, mandate: string, options: HookOptions = {}) {
  const { path: home, folder } = scratch;
  const residents = () => residentsOf(home);
  onTestFinished(() => {
    for (const pid of residents()) process.kill(pid, 'SIGKILL');
  });
  const send = (event: object, { env = {}, ...more }: HookOptions & { env?: object } = {}) =>
    new Promise<{ decision: string; reason: string }>((resolve) => {
      const all = { command: [process.execPath, mandateCommand], home, hold: 0, ...options, ...more } as const;
      // A busy machine must not be taken for a stuck guard.
      const settings = { cwd: folder, env: { ...scratch.env, MANDATE_LIMIT_HOOK_MS: '60000', ...env } };
      const child = execFile(
        '/bin/sh',
        ['-c', hookCommand('claude-code', mandate, all)],
        settings,
        (_, out, stderr) => {
          const answer = out ? JSON.parse(out).hookSpecificOutput : undefined;
          const decision = child.exitCode === 0 ? (answer?.permissionDecision ?? 'pass') : `exit ${child.exitCode}`;
          resolve({ decision, reason: answer?.permissionDecisionReason ?? stderr });
        },
      );
      const whole = { hook_event_name: 'PreToolUse', session_id: 'conversation', cwd: folder, ...event };
      child.stdin?.on('error', () => undefined).end(JSON.stringify(whole));
    });
  return { send, residents };
}
