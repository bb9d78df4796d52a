// What is known of git is read from its files. Git itself is never started, since a project can make it run anything.
import { fstatSync, lstatSync, readdirSync, readFileSync, type Stats } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { isWithin, upFrom } from '../../defences/shell/reading/pattern.js';
import { openReal, using } from './handles.js';
import { onDisk } from './tree.js';

const largestIndex = 256 * 1024 * 1024;

export function look(path: string): Stats | undefined {
  try {
    return lstatSync(onDisk(path), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function bytesAt(path: string, most: number): Buffer | undefined {
  try {
    return using(openReal(path), (file) => {
      const stats = fstatSync(file);
      return stats.isFile() && stats.size <= most ? readFileSync(file) : undefined;
    });
  } catch {
    return undefined;
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(onDisk(folder), 'latin1');
  } catch {
    return [];
  }
}

const textAt = (path: string): string => bytesAt(path, 1024 * 1024)?.toString('latin1') ?? '';

const pathIn = (text: string, pattern: RegExp, from: string): string | undefined =>
  pattern
    .exec(text)
    ?.slice(1)
    .map((path) => resolve(from, path))[0];

export interface Repository {
  readonly top: string;
  /** The folder with its index and `HEAD`, and the one with its history. Undefined when they are not known to be its own. */
  readonly folders?: { readonly own: string; readonly common: string };
}

const worktreeOf = (own: string): string | undefined => pathIn(textAt(`${own}/gitdir`), /^(.+)\/\.git\r?$/m, own);

/** The agent can write any path into a `.git` file, so it counts only if that folder names this one in turn. */
export function repositoryAt(top: string): Repository {
  const inside = `${top}/.git`;
  if (look(inside)?.isDirectory()) return { top, folders: { own: inside, common: inside } };
  const own = pathIn(textAt(inside), /^gitdir: (.+?)\r?$/m, top);
  if (own === undefined) return { top };
  if (basename(dirname(own)) === 'worktrees' && worktreeOf(own) === top) {
    const common = dirname(dirname(own));
    return look(`${common}/HEAD`) && look(`${common}/objects`) ? { top, folders: { own, common } } : { top };
  }
  const isSubmodule = pathIn(textAt(`${own}/config`), /^\s*worktree = (.+?)\r?$/m, own) === top;
  return isSubmodule && own.includes('/modules/') ? { top, folders: { own, common: own } } : { top };
}

export function repositoryAround(path: string): Repository | undefined {
  const top = upFrom(path).find((folder) => look(`${folder}/.git`));
  return top === undefined ? undefined : repositoryAt(top);
}

/** In an index, a path follows its length, or two further bytes of flags, and ends in a zero. */
function hasPath(index: Buffer, start: string): boolean {
  for (let at = index.indexOf(start, 12, 'latin1'); at > 0; at = index.indexOf(start, at + 1, 'latin1')) {
    const length = Math.min(index.indexOf(0, at) - at, 0xfff);
    if ([2, 4].some((back) => (index.readUInt16BE(at - back) & 0xfff) === length)) return true;
  }
  return false;
}

/** Returns the test of whether git may track a path, or anything below it. Each index is read once. */
export function tracking(): (path: string) => boolean {
  const indexes = new Map<string, Buffer | undefined>();
  return (path) => {
    const { top = '', folders } = repositoryAround(dirname(path)) ?? {};
    if (!folders) return false;
    if (!indexes.has(top)) indexes.set(top, bytesAt(`${folders.own}/index`, largestIndex));
    const index = indexes.get(top);
    if (!index || index.length < 12) return false;
    const ending = look(path)?.isDirectory() ? '/' : '\0';
    // Version 4 leaves out what a path shares with the one before it, so any path might be there.
    return index.readUInt32BE(4) > 3
      ? ending !== '/' || index.includes(`${basename(path)}/`, 0, 'latin1')
      : hasPath(index, path.slice(top.length + 1) + ending);
  };
}

/** What worktrees outside the project have in its repository. Undoing a task here must not undo their work. */
export interface Neighbours {
  readonly branches: readonly string[];
  /** Whether a path in git's folder, such as `refs/heads/main`, is theirs. */
  owns(path: string): boolean;
}

export function neighboursOf(project: string, common: string): Neighbours | undefined {
  const folder = `${common}/worktrees`;
  const names = namesIn(folder);
  const others = names.flatMap((name) => {
    const top = worktreeOf(`${folder}/${name}`);
    // It must name this folder in turn, or the agent could make one up to keep a branch from going back.
    const isOther =
      top !== undefined && !isWithin(top, project) && repositoryAt(top).folders?.own === `${folder}/${name}`;
    return isOther ? `worktrees/${name}` : [];
  });
  const isSubmodule = /^\s*worktree = /m.test(textAt(`${common}/config`));
  const isMainOther = !isWithin(common, project) && !isSubmodule && look(`${common}/HEAD`) !== undefined;
  if (others.length === 0 && !isMainOther) return undefined;
  const heads = [...others.map((other) => `${other}/HEAD`), ...(isMainOther ? ['HEAD'] : [])];
  const branches = heads.flatMap((head) => /^ref: (\S+)/.exec(textAt(`${common}/${head}`))?.[1] ?? []);
  const theirs = [...others, ...branches, ...branches.map((branch) => `logs/${branch}`)];
  const shared = /^(logs$|(objects|refs|logs\/refs|packed-refs|worktrees|config|hooks|info|lfs)(\/|$))/;
  return { branches, owns: (path) => theirs.some((own) => isWithin(path, own)) || (isMainOther && !shared.test(path)) };
}
