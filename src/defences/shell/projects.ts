// Which of a mandate's projects a call belongs to, and where else git has checked that project out.
import { dirname, join } from 'node:path';
import { realPath } from '../../core/index.js';
import type { Operation } from '../../core/operation/index.js';
import type { Coding } from '../../core/pure.js';
import { entriesOf, exists, isFolder, textOf } from './disk.js';
import type { Description } from './judge/findings.js';
import { isWithin } from './reading/pattern.js';

function gitFolderOf(tree: string): string | undefined {
  const named = /^gitdir: (.+?)\s*$/.exec(textOf(join(tree, '.git')) ?? '')?.[1];
  return named && realPath(named, tree);
}

/**
 * The linked worktrees of a project's repository. The agent can write one end of such a link, so a worktree counts only
 * if it and the repository name each other.
 */
function worktreesOf(project: string): string[] {
  const own = gitFolderOf(project);
  const register = own ? dirname(own) : join(project, '.git/worktrees');
  if (!isFolder(register)) return [];
  const trees = entriesOf(register).flatMap(({ name }) => {
    const back = textOf(join(register, name, 'gitdir'))?.trim();
    const tree = back && dirname(realPath(back, join(register, name)));
    return tree && gitFolderOf(tree) === realPath(name, register) ? [tree] : [];
  });
  return own && !trees.includes(project) ? [] : trees;
}

/** Where the host's conversation is rooted. A command's own folder is the agent's choice, so it comes last. */
export function startOf({ context }: Operation, cwd: string): string {
  const given = context.facts?.session_folder;
  return realPath(process.env.CLAUDE_PROJECT_DIR || (typeof given === 'string' ? given : cwd), '/');
}

/** A mandate can serve several projects, and an agent that works in one has no business in the others. */
export function ownFolders(operation: Operation, { cwd, effects }: Description, { project }: Coding): string[] {
  const start = startOf(operation, cwd);
  const all = project.map((folder) => [folder, ...worktreesOf(folder)]);
  const around = all.filter((folders) => folders.some((folder) => isWithin(start, folder)));
  const below = all.filter(([folder = '']) => all.length === 1 || isWithin(folder, start));
  const own = (around.length > 0 ? around : below).flat();
  const added = effects.flatMap((effect) =>
    effect.kind === 'worktree' && own.some((folder) => isWithin(effect.of, folder)) && !exists(effect.path)
      ? effect.path
      : [],
  );
  return [...own, ...added];
}
