// Differences between snapshots, as people are told of them.
import { lstatSync, readdirSync } from 'node:fs';
import { relative } from 'node:path';
import { isBuildScript, isInGit, isObeyed } from './kinds.js';
import { isEmptyFolder } from './store.js';
import { type Difference, onDisk, readable, type Snapshot } from './tree.js';

export interface FileChange {
  /** From the project's folder. A folder's ends in a slash. */
  readonly path: string;
  readonly change: 'added' | 'removed' | 'changed' | 'mode';
  /** Other tools obey it without asking, or a build runs it. */
  readonly runs?: 'start-up' | 'build';
}

export interface FileChanges {
  readonly files: readonly FileChange[];
  /** Branches, tags and stashes, and `HEAD`. */
  readonly refs: readonly FileChange[];
  /** How many other files of git's own. */
  readonly in_git: number;
}

export const fromProject = ({ roots }: Snapshot, path: string): string =>
  readable(relative(roots[0].path, path)) || '.';

export const unheldIn = (snapshot: Snapshot): string[] => snapshot.gaps.map(([path]) => fromProject(snapshot, path));

/** The path in the project, as if git's folder were always `.git`. */
function roleOf({ roots: [project, outside] }: Snapshot, path: string): string {
  return outside && path.startsWith(`${outside.path}/`) && !path.startsWith(`${project.path}/`)
    ? `/.git${path.slice(outside.path.length)}`
    : path.slice(project.path.length);
}

export function sortOut(snapshot: Snapshot, found: Iterable<Difference>): FileChanges {
  const [files, refs] = [[] as FileChange[], [] as FileChange[]];
  let inGit = 0;
  for (const { path, before, after } of found) {
    const sides = [before, after].filter((entry) => entry !== undefined);
    const role = roleOf(snapshot, path);
    const isFolder = sides.every(({ kind }) => kind === 'folder');
    // An empty folder with a start-up file's name is where a sandbox has a mount.
    if (sides.every(({ kind }) => kind === 'rebuildable') || (sides.every(isEmptyFolder) && isObeyed(role))) continue;
    const isSameContent = isFolder || (before?.kind === after?.kind && before?.content === after?.content);
    const change = !before ? 'added' : !after ? 'removed' : isSameContent ? 'mode' : 'changed';
    const named = fromProject(snapshot, path) + (isFolder ? '/' : '');
    const [, ref] = (!isFolder && /^\/\.git\/(?:worktrees\/[^/]+\/)?(HEAD|packed-refs|refs\/.+)$/s.exec(role)) || [];
    const runs = isFolder
      ? undefined
      : isObeyed(role)
        ? 'start-up'
        : !isInGit(role) && isBuildScript(role)
          ? 'build'
          : undefined;
    if (ref) refs.push({ path: readable(ref).replace(/^refs\/(heads\/)?/, ''), change });
    else if (isInGit(role) && !runs) inGit += 1;
    else files.push({ path: named, change, runs });
  }
  return { files, refs, in_git: inGit };
}

/** No snapshot holds a dependency folder, but nobody can set back the time at which a file changed. */
export function wasTouched(path: string, since: number, until = Infinity): boolean {
  for (const queue = [path]; queue.length > 0; ) {
    const next = queue.pop() as string;
    try {
      const stats = lstatSync(onDisk(next));
      if (stats.ctimeMs > since + 1 && stats.ctimeMs < until) return true;
      if (stats.isDirectory()) for (const name of readdirSync(onDisk(next), 'latin1')) queue.push(`${next}/${name}`);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') return true;
    }
  }
  return false;
}
