import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { scratchHome } from '../../support/home.js';
import { exitsOf } from '../fetch/support.js';

const trial = '--unshare-all --ro-bind / / --proc /proc true'.split(' ');
export const hasBubblewrap = spawnSync('bwrap', trial).status === 0;

/** A mandate named box, a working folder, and a made-up home folder for the user. */
export async function boxed(sandbox: object = {}, more: object = {}, engine = 'bubblewrap') {
  const scratch = await scratchHome();
  const user = join(scratch.folder, '../user');
  mkdirSync(user);
  await scratch.issue({ name: 'box', scope: { valid_until: '1d' }, sandbox, ...more });
  const run = (command: string[], env = {}, input?: string) =>
    scratch.cli(['run', 'box', '--engine', engine, '--', ...command], { env: { HOME: user, ...env }, input });
  return {
    ...scratch,
    user,
    run,
    sh: (script: string, env = {}) => run(['sh', '-c', script], env),
    exits: () => exitsOf(scratch, 'box'),
    actor: { home: scratch.home, mandate: 'box', cwd: scratch.folder, stdio: ['pipe', 'pipe', 'inherit'] as const },
  };
}

/** The states, as ps gives them, of the processes whose command line starts with this text. */
export function statesOf(start: string) {
  const lines = spawnSync('ps', ['-A', '-ww', '-o', 'state=,args='], { encoding: 'utf8' }).stdout.split('\n');
  return lines.filter((line) => line.slice(2).startsWith(start)).map((line) => line[0]);
}

export const patiently = { timeout: 60_000 };
