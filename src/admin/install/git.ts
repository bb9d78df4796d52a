// Install writes paths of this machine, which must stay out of what a project shares.
import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';

/** Undefined outside a repository, without git, or when the answer is no. */
function git(folder: string, ...words: string[]): string | undefined {
  const { status, stdout } = spawnSync('git', ['-c', 'core.fsmonitor=', ...words], { cwd: folder, encoding: 'utf8' });
  return status === 0 ? stdout.replace(/\n$/, '') : undefined;
}

export const repositoryOf = (folder: string): string | undefined => git(folder, 'rev-parse', '--show-toplevel');

export const isTracked = (file: string): boolean => Boolean(git(dirname(file), 'ls-files', '--', basename(file)));

export const couldBeCommitted = (file: string): boolean =>
  repositoryOf(dirname(file)) !== undefined && git(dirname(file), 'check-ignore', '--', basename(file)) === undefined;

/** In the list that belongs to this clone alone, so that no shared file changes. */
export function ignore(file: string): void {
  const folder = dirname(file);
  if (!couldBeCommitted(file) || isTracked(file)) return;
  const [list, prefix] = [
    git(folder, 'rev-parse', '--git-path', 'info/exclude'),
    git(folder, 'rev-parse', '--show-prefix'),
  ];
  if (list === undefined || prefix === undefined || prefix.includes('\n')) return;
  mkdirSync(dirname(resolve(folder, list)), { recursive: true });
  appendFileSync(resolve(folder, list), `\n/${(prefix + basename(file)).replace(/[\\*?[]/g, '\\$&')}\n`);
}
