import {
  closeSync,
  type Dirent,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  type Stats,
  statSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { homePath } from '../../core/home-path.js';
import { realPath } from '../../core/index.js';
import { Failure, limit, quoted } from '../../core/operation/index.js';
import type { Surroundings } from './reading/effects.js';
import { FOLDERS, fixedPart, isExact, relate, shown, UNKNOWN } from './reading/pattern.js';

const pathVariables =
  /^(USER|MANDATE_HOME|XDG_\w+_HOME|CLAUDE_PROJECT_DIR|VIRTUAL_ENV|GOPATH|GOBIN|CARGO_HOME|NVM_DIR)$/;
/** How ELF and Mach-O files begin. A NUL would prove nothing, since shells read on past one. */
const compiled = /^(7f454c46|c[ef]faedfe|cafebabe)$/;

/** A command line is full of words that are no paths at all, so only a failure of the machine itself counts. */
function orNothing<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch (error) {
    if (/^E([MN]FILE|IO|NOMEM)$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error;
    return undefined;
  }
}

const entryAt = (path: string): Stats | undefined => orNothing(() => lstatSync(path, { throwIfNoEntry: false }));
export const statOf = (path: string): Stats | undefined => orNothing(() => statSync(path, { throwIfNoEntry: false }));
export const exists = (path: string): boolean => statOf(path) !== undefined;
export const isFolder = (path: string): boolean => statOf(path)?.isDirectory() === true;
const listing = (folder: string): Dirent[] | undefined => orNothing(() => readdirSync(folder, { withFileTypes: true }));
export const entriesOf = (folder: string): Dirent[] => listing(folder) ?? [];

/** Only what is known not to be there: a closed folder, or a name that is not UTF-8, may hide a file. */
export const isGone = (path: string): boolean =>
  !path.includes('\uFFFD') && orNothing(() => !lstatSync(path, { throwIfNoEntry: false })) === true;

/** A file's bytes as text. Undefined when it cannot be read or is too long, which callers take for the worst. */
export function textOf(path: string): string | undefined {
  const stats = statOf(path);
  return stats?.isFile() && stats.size <= limit('script_bytes')
    ? orNothing(() => readFileSync(path, 'utf8'))
    : undefined;
}

function scriptAt(path: string): string | undefined {
  const file = statOf(path)?.isFile() ? orNothing(() => openSync(path, 'r')) : undefined;
  if (file === undefined) return undefined;
  const start = Buffer.alloc(4);
  orNothing(() => readSync(file, start));
  closeSync(file);
  return compiled.test(start.toString('hex')) ? undefined : (textOf(path)?.replaceAll('\0', '') ?? UNKNOWN);
}

function packagesBelow(root: string): string[] {
  const folders: string[] = [];
  walk(root, (path, { name }) => {
    if (name === 'package.json') folders.push(dirname(path));
    return !/^(node_modules$|\.)/.test(name) && path.slice(root.length).split('/').length <= 4;
  });
  return folders;
}

/** Only variables that name folders are passed on, so that no secret can reach a reason or a receipt. */
export function surroundingsAt(cwd: string, env: Readonly<Record<string, string | undefined>>): Surroundings {
  const known = Object.entries(env).filter(
    (entry): entry is [string, string] => pathVariables.test(entry[0]) && !!entry[1],
  );
  // A store in PostgreSQL is as closed as one in the home, so a program that is handed its address meets the same rule.
  known.push(['MANDATE_DATABASE_URL', homePath()]);
  const variables = { HOME: homedir(), TMPDIR: tmpdir(), PATH: '/usr/bin', ...Object.fromEntries(known) };
  return { cwd, variables, isFolder, packagesBelow, script: scriptAt };
}

/**
 * Visits a folder's entries breadth first. `visit` says whether to go into a folder. Returns the folders that were
 * closed to it, and those that were left at `disk_folders` or at the time `until`.
 */
function walk(
  root: string,
  visit: (path: string, entry: Dirent) => boolean,
  until = Infinity,
): { closed: string[]; left: string[] } {
  const queue = isFolder(root) ? [root] : [];
  const closed: string[] = [];
  for (const [count, folder] of queue.entries()) {
    if (count >= limit('disk_folders') || performance.now() > until) return { closed, left: queue.slice(count) };
    const entries = listing(folder);
    if (!entries) closed.push(folder);
    for (const entry of entries ?? []) {
      const path = join(folder, entry.name);
      if (visit(path, entry) && entry.isDirectory()) queue.push(path);
    }
  }
  return { closed, left: [] };
}

export function holds(folder: string, wanted: RegExp, isDeep: boolean): boolean {
  let isFound = false;
  const { left } = walk(folder, (_, { name }) => {
    isFound ||= wanted.test(name);
    return isDeep && !isFound && !/^(node_modules|\.git)$/.test(name);
  });
  return isFound || left.length > 0;
}

/** Visits what a wildcard matches, and the entries on the way to it. */
export function visitMatches(pattern: string, visit: (path: string, entry: Dirent) => void): void {
  const { left } = walk(fixedPart(pattern), (found, entry) => {
    const { same, inside } = relate(pattern, found);
    if (same || inside) visit(found, entry);
    return inside;
  });
  if (left.length > 0)
    throw new Failure(
      'overloaded',
      `${quoted(shown(pattern))} leads through too many folders (disk_folders). Name fewer.`,
    );
}

/** Where the entry itself is, and where it leads. A wildcard also leads wherever the links that it matches do. */
export function placesOf(path: string, folders = new Map<string, string>()): string[] {
  if (path.startsWith('/dev/')) return [path];
  const real = (place: string): string => orNothing(() => realPath(place, '/')) ?? place;
  if (path.endsWith('/..') && isExact(path)) return [real(path)];
  if (isExact(path)) {
    const folder = folders.get(dirname(path)) ?? real(dirname(path));
    folders.set(dirname(path), folder);
    const entry = join(folder, basename(path));
    return [...new Set([entry, entryAt(entry) ? real(entry) : entry])];
  }
  const pattern = join(real(fixedPart(path)), path.slice(fixedPart(path).length));
  const steps = pattern.split('/');
  const places = [pattern];
  if (steps.includes(FOLDERS)) return places;
  visitMatches(pattern, (found, entry) => {
    if (entry.isSymbolicLink()) places.push(join(real(found), ...steps.slice(found.split('/').length)));
  });
  return places;
}

/**
 * What has appeared or changed in a folder since a time. It goes by the change time, which no archive can set.
 * A folder that there was no room or time to look into counts as changed.
 */
export function changedSince(folder: string, since: number, how: string, except: string, until: number): string[] {
  const changed: string[] = [];
  const touched = new Set([folder]);
  const visit = (path: string, entry: Dirent): boolean => {
    if (path === except || (entry.name === '__pycache__' && how !== 'unpack') || path.endsWith('/.git/objects'))
      return false;
    // A download goes into the folder, one of its subfolders or a new file. That spares a look at most of a project.
    const isNear = touched.has(dirname(path)) || dirname(dirname(path)) === folder;
    if (how === 'download' && !isNear && !entry.isDirectory()) return false;
    const stats = entryAt(path);
    if (stats ? stats.ctimeMs < since : isGone(path) || !touched.has(dirname(path))) return stats !== undefined;
    const isNew = !stats?.isDirectory() || stats.birthtimeMs >= since || (how === 'copy' && stats.mtimeMs < since);
    if (isNew) changed.push(path);
    else touched.add(path);
    return !isNew;
  };
  const { closed, left } = walk(folder, visit, until);
  return [...changed, ...closed.filter((path) => touched.has(path)), ...left];
}
