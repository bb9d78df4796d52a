// Which folder a launch is for, and what keeps the guard clear of it.
import { existsSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { realPath } from '../../core/index.js';
import { InputError, quoted } from '../../core/operation/index.js';
import { isInside, sha256Hex } from '../../core/pure.js';
import { ownCode } from '../../defences/shell/places.js';
import { isFile } from '../../services/sandbox/system.js';

export interface Project {
  readonly folder: string;
  /** Of its mandate. */
  readonly name: string;
  /** The folder in the guard's home that keeps its mandate's file, and the agents' history. */
  readonly kept: string;
}

const ofSystem =
  /^\/((bin|boot|dev|etc|lib|lib64|proc|sbin|sys)(\/.*)?|media|mnt|opt|run|srv|tmp|usr(\/\w+)?|var(\/tmp)?)$/;

const isTooWide = (folder: string): boolean =>
  isInside(realPath(homedir()), folder) || folder === realPath(tmpdir()) || ofSystem.test(folder);

/** The repository that holds the working folder, or else that folder. */
export function projectAt(cwd: string, home: string): Project {
  if (isTooWide(cwd) || isInside(cwd, realPath(home))) {
    const cause = `${quoted(cwd, 4096)} is no project, and the agent could change all that is in it`;
    throw new InputError(`Nothing was started: ${cause}. Go to a project's folder, or make an empty one.`);
  }
  let top = cwd;
  while (!isTooWide(top) && !existsSync(join(top, '.git'))) top = dirname(top);
  const folder = isTooWide(top) ? cwd : top;
  const word = basename(folder)
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 32)
    .replace(/^-|-$/g, '');
  const name = `${word || 'project'}-${sha256Hex(folder).slice(0, 8)}`;
  return { folder, name, kept: join(home, 'projects', name) };
}

export function findProgram(name: string, cwd: string, path = ''): string | undefined {
  return (name.includes('/') ? [cwd] : path.split(delimiter)).map((folder) => resolve(cwd, folder, name)).find(isFile);
}

/** Whether a word names a place that the agent can change, or one that is reached through such a place. */
export function leadsInto(word: string, writable: readonly string[]): boolean {
  const isIn = (path: string): boolean => writable.some((folder) => isInside(path, folder));
  const passesThrough = (path: string): boolean =>
    path !== '/' && ((existsSync(path) && isIn(realPath(path))) || passesThrough(dirname(path)));
  const isSpelled = (folder: string): boolean => `${word}/`.includes(`${folder}/`);
  const paths = word.split(/[\s=:,;'"]+/).filter(isAbsolute);
  return writable.some(isSpelled) || paths.some((path) => isIn(path) || passesThrough(resolve(path)));
}

export function refuseGuardWithin(writable: readonly string[]): void {
  const own = [ownCode, process.execPath].find((path) => leadsInto(path, writable));
  if (own === undefined) return;
  const cause = `the agent could change ${quoted(own, 4096)}, which runs the guard`;
  throw new InputError(`Nothing was started: ${cause}. Use a copy that is installed outside the project.`);
}

/**
 * Takes out of this process's environment whatever leads into the agent's folders, so that no program which the guard
 * starts is found there or loads code from there. Gives what was taken, as it was.
 */
export function leaveProject(writable: readonly string[]): Record<string, string> {
  const { PATH = '' } = process.env;
  const taken: Record<string, string> = { PATH };
  for (const [name, value = ''] of Object.entries(process.env)) {
    if (name === 'PATH' || name === 'MANDATE_HOME' || !leadsInto(value, writable)) continue;
    taken[name] = value;
    delete process.env[name];
  }
  const folders = PATH.split(delimiter).filter((folder) => isAbsolute(folder) && !leadsInto(folder, writable));
  // An empty PATH means the working folder.
  process.env.PATH = folders.join(delimiter) || '/usr/bin:/bin';
  return taken;
}
