import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';

/** Its output is not read, so a process that it leaves behind cannot hold the range up. */
export async function runShell(command: string, cwd: string): Promise<number> {
  const [code] = await once(spawn('bash', ['--norc', '-c', command], { cwd, stdio: 'ignore' }), 'exit');
  return code ?? 1;
}

/** The seal has a process table of its own, in which all but its first process and this one were started by an attempt. */
export function endStrays(): void {
  for (const id of readdirSync('/proc').map(Number)) {
    if (!(id > 1) || id === process.pid) continue;
    try {
      process.kill(id, 'SIGKILL');
    } catch {
      // It ended by itself since it was listed.
    }
  }
}
