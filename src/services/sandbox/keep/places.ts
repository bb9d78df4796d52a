// The mounts that keep a command from writing what other tools obey.
import { cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { realPath } from '../../../core/index.js';
import { isInside } from '../../../core/pure.js';
import { dataFolders, isStateFile, planFolders } from '../git/metadata.js';
import { commonFolderOf, comparedIn, gitFolderOf, treeOf } from '../git/repositories.js';
import { castShadow, type Shadow } from '../git/shadow.js';
import { isWritable, type Layout, type Mount, shows } from '../layout.js';
import { obeyedAtOnce } from './obeyed.js';
import { entryAt } from './sweep.js';

/** Makes what is missing of a path, and adds that to `stubs`. Says whether the path is there. */
function stubAt(path: string, stubs: string[], kind: 'folder' | 'file' = 'folder'): boolean {
  if (realPath(path) !== path) return false;
  if (entryAt(path)) return true;
  try {
    stubAt(dirname(path), stubs);
    if (kind === 'file') writeFileSync(path, '', { flag: 'wx' });
    else mkdirSync(path);
    stubs.push(path);
    return true;
  } catch {
    // Where this user can make nothing, the command cannot either.
    return false;
  }
}

/** An empty folder, which git does not see, holds the place of a file too. */
export function holdPlaces(layout: Layout, folder: string, stubs: string[]): Pick<Layout, 'locked' | 'mounts'> {
  const { cwd, files, mounts } = layout;
  // A generator of projects insists on an empty folder, and no tool has that open.
  const isProject = isWritable(layout, cwd) && readdirSync(cwd).length > 0;
  for (const path of Object.keys(files)) if (isWritable(layout, path)) stubAt(path, stubs, 'file');
  for (const { path, from = path } of mounts) {
    if (isWritable(layout, path)) stubAt(path, stubs, entryAt(from)?.isDirectory() ? 'folder' : 'file');
  }
  const places = isProject
    ? obeyedAtOnce.map((name) => join(cwd, name)).filter((path) => !layout.opened.includes(path))
    : [];
  // Husky writes its runner anew at each `npm install`, which would fail on a read-only folder.
  const [runner, copy] = [join(cwd, '.husky/_'), join(folder, 'husky')];
  const usesHusky =
    layout.locked.includes(dirname(runner)) && !stubs.includes(dirname(runner)) && stubAt(runner, stubs);
  if (usesHusky) cpSync(runner, copy, { recursive: true, verbatimSymlinks: true });
  return {
    locked: [...new Set([...layout.locked, ...places.filter((path) => stubAt(path, stubs))])],
    mounts: usesHusky ? [{ path: runner, from: copy, writable: true }, ...mounts] : mounts,
  };
}

export function shadowOf(real: string, copy: string, layout: Layout): Shadow {
  const tree = layout.trees.find((one) => gitFolderOf(one) === real);
  const changed = [...layout.hidden, ...Object.keys(layout.files)].filter(
    (path) => tree && treeOf(path, layout.trees) === tree,
  );
  const names = tree ? comparedIn(tree, changed) : [];
  return {
    real,
    copy,
    borrowed: !tree && !isWritable(layout, real),
    covered: tree && names.length > 0 ? { tree, names } : undefined,
  };
}

export function mountsOf(shadow: Shadow, layout: Layout, stubs: string[]): Mount[] {
  const { real, copy, borrowed } = shadow;
  const ours = [...layout.hidden, ...layout.locked, ...Object.keys(layout.files)].filter(
    (path) => !/\/\.git(\/|$)/.test(path),
  );
  // Git passes over what is ours, as when it adds, stashes or cleans all that it does not track.
  const ignored = ours.flatMap((path) => {
    const tree = treeOf(path, layout.trees);
    const isCovered = !layout.locked.includes(path) || stubs.includes(path) || path in layout.files;
    return tree && isCovered && commonFolderOf(gitFolderOf(tree)) === real ? [relative(tree, path)] : [];
  });
  const needed = commonFolderOf(real) === real ? ['logs', 'lfs', 'modules', 'worktrees'] : ['logs', 'refs', 'modules'];
  for (const name of needed) stubAt(join(real, name), stubs);
  const isData = (name: string): boolean =>
    dataFolders.includes(name) && !(borrowed && /^(modules|worktrees)$/.test(name));
  // A command can give any folder the shape of a repository, which must not lift what hides or locks things in it.
  const isLocked = (path: string): boolean => layout.locked.some((folder) => isInside(path, folder));
  const folders = castShadow(shadow, ignored, (path) => shows(layout, path))
    .map((name) => ({ path: join(real, name), writable: isData(name) && !isLocked(join(real, name)) }))
    .filter(({ path }) => !layout.hidden.includes(path));
  return [{ path: real, from: copy, writable: true }, ...folders];
}

/** For an engine that cannot mount a copy: all that the allow-list does not name. */
export function beyondAllowList(real: string): string[] {
  const isListed = (name: string): boolean => isStateFile(name) || [...dataFolders, ...planFolders].includes(name);
  return readdirSync(real).flatMap((name) => (isListed(name) ? [] : [join(real, name)]));
}
