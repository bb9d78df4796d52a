import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { changesOf } from '../../../src/services/snapshots/changes.js';
import { findTask, latestTask } from '../../../src/services/snapshots/find.js';
import { beginAtPrompt } from '../../../src/services/snapshots/prompt.js';
import { prepareUndo } from '../../../src/services/snapshots/undo.js';
import { codingProject } from '../../defences/shell/support.js';

export const mandate = 'coding-agent';

/** Every name, mode and byte below a folder, read with no code of the product's. */
export function stateOf(folder: string | Buffer, name = '.', state: Record<string, string> = {}) {
  const stats = lstatSync(folder, { throwIfNoEntry: false });
  if (!stats) return state;
  const mode = (stats.mode & 0o7777).toString(8);
  if (stats.isSymbolicLink()) state[name] = `link ${readlinkSync(folder, 'latin1')}`;
  else if (stats.isFile()) state[name] = `${mode} ${createHash('sha1').update(readFileSync(folder)).digest('hex')}`;
  else state[name] = `${stats.isDirectory() ? 'folder' : 'special'} ${mode}`;
  for (const child of stats.isDirectory() ? readdirSync(folder, 'buffer') : [])
    stateOf(
      Buffer.concat([Buffer.from(folder), Buffer.from('/'), child]),
      `${name}/${child.toString('latin1')}`,
      state,
    );
  return state;
}

const identity = ['AUTHOR', 'COMMITTER'].flatMap((who) => [
  [`GIT_${who}_NAME`, 'Tester'],
  [`GIT_${who}_EMAIL`, 'tester@example.com'],
]);

/** A project under the coding-agent template. `sh` really runs a script in it. */
export async function project(options?: Parameters<typeof codingProject>[0]) {
  const scratch = await codingProject(options);
  const { home, folder } = scratch;
  const env = { ...scratch.env, ...Object.fromEntries(identity), GIT_CONFIG_NOSYSTEM: '1' };
  const sh = (script: string, cwd = folder) =>
    execFileSync('bash', ['-ec', script], {
      cwd: existsSync(cwd) ? cwd : scratch.user,
      env,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'pipe'],
    });
  const task = async (to?: number) =>
    (to === undefined ? await latestTask(home, [mandate], folder, true) : await findTask(home, mandate, to)) as any;
  return {
    ...scratch,
    sh,
    state: () => stateOf(folder),
    prompt: (prompt = 'Tidy up', session = 'conversation') =>
      beginAtPrompt({ home, mandate, session, prompt, cwd: folder }),
    changes: async (at?: number) => changesOf(home, await task(at)),
    prepare: async (options: { to?: number } = {}) => prepareUndo(home, await task(options.to), options),
    async undo(options: { to?: number; startUpFiles?: boolean; dependencies?: boolean } = {}) {
      const { preview, apply } = await prepareUndo(home, await task(options.to), options);
      return { ...preview, ...(await apply(options)) };
    },
  };
}

/** Commits, a branch, a stash, staged and unstaged work, ignored files, links, and two nested repositories. */
export const workInProgress = `
  git init -q -b main; printf '.env\\nnode_modules\\n' > .gitignore; mkdir -p src empty/inner
  echo one > src/a.txt; printf 'crlf\\r\\n' > b.txt; printf '#!/bin/sh\\n' > run.sh; chmod 755 run.sh; ln -s src/a.txt link
  git add -A; git commit -qm first; git branch side
  echo stashed > src/a.txt; git stash -q
  echo staged > b.txt; git add b.txt; echo unstaged >> b.txt; echo untracked > notes.txt
  echo KEY=fake > .env; chmod 600 .env; chmod 750 src
  git init -q nested; (cd nested; echo n > n; git add n; git commit -qm n); git init -q unborn`;
