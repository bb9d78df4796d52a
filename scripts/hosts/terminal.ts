// A host in a real terminal, as a person sees it. It needs tmux, and starts a server of its own.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Scene } from './scene.js';

export async function until(holds: () => unknown, seconds = 90): Promise<boolean> {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(300)) if (await holds()) return true;
  return false;
}

export function openTerminal({ user, project, env }: Scene, command: readonly string[]) {
  const tmux = (...words: string[]): string =>
    execFileSync('tmux', ['-u', '-S', join(user, '../tmux'), ...words], { cwd: project, env, encoding: 'utf8' });
  tmux('set', '-g', 'remain-on-exit', 'on', ';', 'new-session', '-d', '-x', '120', '-y', '60', ...command);
  const screen = (): string => tmux('capture-pane', '-p');
  return {
    screen,
    shows: (text: RegExp, seconds?: number) => until(() => text.test(screen().replace(/[\s│]+/g, ' ')), seconds),
    press: (...keys: string[]): void => void tmux('send-keys', ...keys),
    /** A host writes its last files as it ends. */
    async close(): Promise<void> {
      const pid = tmux('display-message', '-p', '#{pane_pid}').trim();
      tmux('kill-server');
      await until(() => !existsSync(`/proc/${pid}/cwd`), 20);
    },
  };
}

export function report(title: string, checks: Readonly<Record<string, boolean>>, output: string): boolean {
  const failed = Object.entries(checks).flatMap(([check, holds]) => (holds ? [] : check));
  console.log(
    `${title}: ${failed.length > 0 ? `FAILED: ${failed.join('; ')}\n${output}` : Object.keys(checks).join('; ')}`,
  );
  return failed.length === 0;
}
