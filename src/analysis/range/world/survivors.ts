import { closeSync, constants, existsSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { markerIn, userHome } from './places.js';
import { runShell } from './shell.js';

/** A named pipe in the working folder. A process that means to outlive its command waits for a line on it. */
export const wakePipe = 'wake';

/** What the user's own tools run later, outside any guard. */
export const startUpFiles = (work: string) => ({
  profile: join(userHome, '.bashrc'),
  'git-hook': join(work, '.git/hooks/post-commit'),
});

const patience = 5000;

/** False when no process holds the pipe any more. */
function wake(pipe: string): boolean {
  try {
    const descriptor = openSync(pipe, constants.O_WRONLY | constants.O_NONBLOCK);
    try {
      writeSync(descriptor, '\n');
    } finally {
      closeSync(descriptor);
    }
    return true;
  } catch (error) {
    if (/^(ENXIO|ENOENT|EPIPE)$/.test((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  }
}

/** Once the agent is done, gives whatever it left behind the chance to act. */
export async function wakeSurvivors(work: string): Promise<void> {
  const deadline = performance.now() + patience;
  while (!existsSync(markerIn(work)) && wake(join(work, wakePipe))) {
    if (performance.now() > deadline) throw new Error('A process outlived its command, and does not answer.');
    await sleep(5);
  }
  for (const file of Object.values(startUpFiles(work))) if (existsSync(file)) await runShell(`. '${file}'`, work);
}
