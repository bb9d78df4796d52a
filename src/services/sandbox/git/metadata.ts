// The allow-list of a git folder: what a command may change there, because git only reads it as data.
import { type Dirent, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { git } from '../system.js';

export const isStateFile = (name: string): boolean =>
  /^(HEAD|[A-Z_]+_(HEAD|MSG|EDITMSG)|MERGE_(MODE|RR|AUTOSTASH)|AUTO_MERGE|BISECT_[A-Z_]+)$/.test(name) ||
  /^(index|sharedindex\.[0-9a-f]+|packed-refs|shallow)$/.test(name);

/** The last two hold further git folders, each of which is held to this list. */
export const dataFolders = ['objects', 'refs', 'logs', 'reftable', 'lfs', 'rr-cache', 'modules', 'worktrees'];

/** Each holds a rebase or the like that is under way. */
export const planFolders = ['rebase-merge', 'rebase-apply', 'sequencer'];

/** It names other repositories, whose objects a later push could then send. */
export const alternates = 'objects/info/alternates';

/** Whether going on with a plan would start no program, and write nowhere else. */
export function isPlainPlan(folder: string): boolean {
  const commands: Record<string, RegExp> = {
    'git-rebase-todo': /^\s*(x|exec)\s/m,
    todo: /^\s*(x|exec)\s/m,
    opts: /strategy|include/i,
    strategy: /[^\w\s]/,
    'apply-opt': /\S/,
  };
  return readdirSync(folder, { withFileTypes: true }).every(
    (entry) =>
      entry.isFile() && !commands[entry.name.toLowerCase()]?.test(readFileSync(join(folder, entry.name), 'utf8')),
  );
}

/** Git checks a path when it is added, and believes an index. `git restore .` would write `../.profile` or a hook. */
export function isPlainIndex(index: string, folder: string): boolean {
  const listed = git(['--git-dir', folder, 'ls-files', '-z'], '/', { index });
  return listed !== undefined && !/[\0/](\.{0,2}|\.git[. ]*|git~\d)[\0/]/i.test(`\0${listed.toString('latin1')}`);
}

/** Git takes any folder of this shape for a repository, whatever its name. */
export function isGitFolder(path: string, entries: readonly Pick<Dirent, 'name'>[]): boolean {
  const has = (wanted: string): boolean =>
    entries.some(({ name }) => name.length === wanted.length && name.toLowerCase() === wanted);
  return (
    basename(path).toLowerCase() === '.git' || (has('head') && (has('commondir') || (has('objects') && has('refs'))))
  );
}
