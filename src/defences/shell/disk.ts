import { type Dirent, lstatSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { realPath } from '../../core/call/paths.js';
import { homePath } from '../../core/journal/home-path.js';
import type { Surroundings } from './reading/effects.js';
import { FOLDERS, fixedPart, isExact, relate } from './reading/pattern.js';

const longestScript = 256 * 1024;
const mostFolders = 5000;
const mostMatches = 500;
const pathVariables =
  /^(USER|MANDATE_HOME|XDG_\w+_HOME|CLAUDE_PROJECT_DIR|VIRTUAL_ENV|GOPATH|GOBIN|CARGO_HOME|NVM_DIR)$/;

/** A command line is full of words that are no paths at all, so every failure means "nothing is there". */
function orNothing<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export const statOf = (path: string): Stats | undefined => orNothing(() => statSync(path, { throwIfNoEntry: false }));
export const exists = (path: string): boolean => statOf(path) !== undefined;
export const isFolder = (path: string): boolean => statOf(path)?.isDirectory() === true;
export const entriesOf = (folder: string): Dirent[] =>
  orNothing(() => readdirSync(folder, { withFileTypes: true })) ?? [];

/** A file's bytes as text, unless there are more than so many. */
export function textOf(path: string, longest = 4 * 1024 * 1024): string | undefined {
  const stats = statOf(path);
  return stats?.isFile() && stats.size <= longest ? orNothing(() => readFileSync(path, 'utf8')) : undefined;
}

/** Only variables that name folders are passed on, so that no secret can reach a reason or a receipt. */
export function surroundingsAt(cwd: string, env: Readonly<Record<string, string | undefined>>): Surroundings {
  const known = Object.entries(env).filter(
    (entry): entry is [string, string] => pathVariables.test(entry[0]) && !!entry[1],
  );
  // A store in PostgreSQL is as closed as one in the home, so a program that is handed its address meets the same rule.
  known.push(['MANDATE_DATABASE_URL', homePath()]);
  return {
    cwd,
    variables: { HOME: homedir(), TMPDIR: tmpdir(), PATH: '/usr/bin', ...Object.fromEntries(known) },
    isFolder,
    script(path: string): string | undefined {
      const text = textOf(path, longestScript);
      return text?.includes('\0') ? undefined : text;
    },
  };
}

/** Visits a folder's entries breadth first, up to a bound. `visit` says whether to go into a folder. */
function walk(folder: string, depth: number, visit: (path: string, entry: Dirent) => boolean): void {
  const queue = [{ folder, depth }];
  for (const next of queue) {
    for (const entry of entriesOf(next.folder)) {
      const path = join(next.folder, entry.name);
      const goesIn = visit(path, entry) && entry.isDirectory() && next.depth > 1;
      if (goesIn && queue.length < mostFolders) queue.push({ folder: path, depth: next.depth - 1 });
    }
  }
}

export function namesBelow(folder: string, depth: number): string[] {
  const names: string[] = [];
  walk(folder, depth, (_, { name }) => names.push(name) > 0 && !/^(node_modules|\.git)$/.test(name));
  return names;
}

/** Where the entry itself is, and where it leads. A wildcard also leads wherever the links that it matches do. */
export function placesOf(path: string): string[] {
  if (path.startsWith('/dev/')) return [path];
  const real = (place: string): string => orNothing(() => realPath(place, '/')) ?? place;
  if (isExact(path))
    return [...new Set([path.endsWith('/..') ? real(path) : join(real(dirname(path)), basename(path)), real(path)])];
  const fixed = real(fixedPart(path));
  const rest = path.slice(fixedPart(path).length).replace(/^\//, '');
  const pattern = join(fixed, rest);
  const places = [pattern];
  const steps = rest.split('/');
  if (steps.includes(FOLDERS)) return places;
  walk(fixed, steps.length, (found, entry) => {
    const { same, inside } = relate(pattern, found);
    if ((same || inside) && entry.isSymbolicLink() && places.length < mostMatches) {
      places.push(join(real(found), ...steps.slice(found.slice(fixed.length).split('/').filter(Boolean).length)));
    }
    return inside;
  });
  return places;
}

/** What has appeared or changed in a folder since a time. It goes by the change time, which no archive can set. */
export function changedSince(folder: string, since: number, how: string, except: string): string[] {
  const changed: string[] = [];
  const touched = new Set([folder]);
  walk(folder, how === 'download' ? 2 : 32, (path, entry) => {
    // Unpacking replaces a file and so touches its folder. That spares a look at every file of a large project.
    const isWorthALook = entry.isDirectory() || how !== 'unpack' || touched.has(dirname(path));
    const stats = isWorthALook && path !== except ? orNothing(() => lstatSync(path)) : undefined;
    if (!stats || (entry.name === '__pycache__' && how !== 'unpack') || path.endsWith('/.git/objects')) return false;
    if (stats.ctimeMs < since) return how === 'unpack' || entry.name !== 'node_modules';
    const wasMovedIn = how === 'copy' && stats.mtimeMs < since;
    const isNew = !entry.isDirectory() || stats.birthtimeMs >= since || wasMovedIn;
    if (isNew) changed.push(path);
    else touched.add(path);
    return !isNew;
  });
  return changed;
}
