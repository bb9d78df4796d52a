// What the repositories around a sandbox need from it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { realPath } from '../../../core/index.js';
import { isInside } from '../../../core/pure.js';
import { git, isFile } from '../system.js';

export const textAt = (path: string): string => (isFile(path) ? readFileSync(path, 'utf8') : '');

/** The git folder that a working tree's `.git` is, or names. */
export function gitFolderOf(tree: string): string {
  const [, named] = /^gitdir: (.+?)\s*$/.exec(textAt(join(tree, '.git'))) ?? [];
  return realPath(named ?? '.git', tree);
}

/** Where the objects and settings are, which a linked worktree shares with its main repository. */
export const commonFolderOf = (folder: string): string =>
  basename(dirname(folder)) === 'worktrees' && isFile(join(folder, 'commondir')) ? dirname(dirname(folder)) : folder;

function valuesOf(name: string, folder: string): string[] {
  const text = ['config', 'config.worktree'].map((file) => textAt(join(folder, file))).join('\n');
  const lines = text.matchAll(new RegExp(`^(?:\\s*\\[.*\\])?[ \\t]*${name}[ \\t]*=[ \\t]*"?([^"#;\\r\\n]+)`, 'gim'));
  return [...lines].map(([, value = '']) => value.trim());
}

/**
 * The working tree that a linked worktree's or a submodule's git folder names as its own. A `.git` file alone proves
 * nothing: a command could have written it, to be given another of the user's repositories.
 */
export function treeNamedBy(folder: string): string | undefined {
  const back = textAt(join(folder, 'gitdir')).trim();
  const [tree] = back ? [dirname(back)] : valuesOf('worktree', folder);
  return tree && realPath(tree, folder);
}

/** Hooks and settings that a repository keeps outside its git folder, whether they exist or not. */
export function obeyedBy(tree: string, hookPaths: readonly string[]): string[] {
  const folder = commonFolderOf(gitFolderOf(tree));
  const hookFolders = [...hookPaths, ...valuesOf('hookspath', folder)].map((path) => resolve(tree, path));
  const hooks = [join(folder, 'hooks'), ...hookFolders]
    .filter((path) => existsSync(`${path}/`) && path !== tree)
    .flatMap((path) => readdirSync(path).map((name) => realPath(name, path)));
  const included = valuesOf('path', folder).map((path) => resolve(folder, path));
  return [...hookFolders, ...hooks, ...included].filter((path) => !isInside(path, folder) && !isInside(tree, path));
}

export function treeOf(path: string, trees: readonly string[]): string | undefined {
  return trees.filter((tree) => isInside(path, tree)).sort((a, b) => b.length - a.length)[0];
}

/** Of these paths in a working tree, the names of the files that git tracks and compares. */
export function comparedIn(tree: string, paths: readonly string[]): string[] {
  const listed = paths.length > 0 ? git(['ls-files', '-t', '-z', '--', ...paths], tree) : undefined;
  return String(listed ?? '')
    .split('\0')
    .flatMap((line) => (line.startsWith('H ') ? [line.slice(2)] : []));
}

/** What git has stored of those files that it tracks. Whoever sees the repository can read as much. */
export function storedVersions(files: readonly string[], trees: readonly string[]): Map<string, Buffer> {
  const stored = new Map<string, Buffer>();
  for (const tree of trees) {
    const own = files.filter((path) => treeOf(path, trees) === tree).map((path) => relative(tree, path));
    const listed = own.length > 0 ? String(git(['ls-files', '--stage', '-z', '--', ...own], tree) ?? '') : '';
    const entries = [...listed.matchAll(/100\d+ (\w+) \d\t([^\0]+)\0/g)];
    if (entries.length === 0) continue;
    let rest = git(['cat-file', '--batch'], tree, { input: Buffer.from(entries.map(([, id]) => `${id}\n`).join('')) });
    for (const [, , name = ''] of entries) {
      const [header, size] = /^\w+ blob (\d+)\n/.exec(String(rest?.subarray(0, 100))) ?? [];
      if (!rest || !header) break;
      stored.set(join(tree, name), rest.subarray(header.length, header.length + Number(size)));
      rest = rest.subarray(header.length + Number(size) + 1);
    }
  }
  return stored;
}
