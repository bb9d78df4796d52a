import { lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, normalize, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const mostLinks = 40;
const longestPath = 4096;

/** An absolute form that keeps `..`, because `link/..` is not the folder that holds the link. */
export function absolutePath(path: string, cwd: string): string {
  if (path === '~' || path.startsWith('~/')) return homedir() + path.slice(1);
  return isAbsolute(path) ? path : cwd + sep + path;
}

const unquoted = (path: string): string => path.trim().replace(/^["']|["']$/g, '');

function isMissing(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === 'ENOENT' || code === 'ENOTDIR';
}

function unlessMissing<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** Some tools take a missing name for an entry that differs from it only in Unicode form. Three ASCII signs have one. */
function equivalentEntry(folder: string, name: string): string {
  if (!/[^ -~]|[K;`]/.test(name)) return name;
  const entries = unlessMissing(() => readdirSync(folder)) ?? [];
  return entries.includes(name) ? name : (entries.find((entry) => entry.normalize() === name.normalize()) ?? name);
}

function follow(path: string, lenient: boolean, links: { left: number }): string {
  const existing = unlessMissing(() => realpathSync.native(path));
  if (existing !== undefined || dirname(path) === path) return existing ?? path;
  const folder = follow(dirname(path), lenient, links);
  const place = join(folder, lenient ? equivalentEntry(folder, basename(path)) : basename(path));
  // Writing through a link whose target does not exist yet makes the target.
  if (!unlessMissing(() => lstatSync(place))?.isSymbolicLink()) return place;
  if (--links.left < 0) throw new Error(`${path} has too many links.`);
  const target = readlinkSync(place);
  return follow(isAbsolute(target) ? target : folder + sep + target, lenient, links);
}

/** Where a path leads once every link is followed, also when its end does not exist yet. */
export function realPath(path: string, cwd = process.cwd()): string {
  // The system is given U+FFFD for half a surrogate pair.
  return follow(absolutePath(path, cwd).toWellFormed(), false, { left: mostLinks });
}

/** Every real place that a tool could take the path to mean. Empty when that cannot be told, as with a loop of links. */
export function realLocations(path: string, cwd = process.cwd()): string[] {
  if (path === '' || path.length > longestPath) return [];
  try {
    const spellings = new Set<string>();
    // Tools differ: some trim spaces and quotes, and some fold `..` before the system follows links.
    for (const given of [path, unquoted(path)]) {
      const absolute = absolutePath(given, cwd);
      spellings.add(absolute).add(normalize(absolute));
    }
    const places = [...spellings].flatMap((spelling) => [
      realPath(spelling),
      follow(spelling, true, { left: mostLinks }),
      // Moving or deleting a link acts where the link is, not where it leads.
      join(realPath(dirname(spelling)), basename(spelling)),
    ]);
    return [...new Set(places)];
  } catch {
    return [];
  }
}

/** The same for a `file:` URL. */
export function realLocationsOfUrl(url: string): string[] {
  try {
    return [
      ...new Set(
        [fileURLToPath(url), decodeURIComponent(url.slice('file://'.length))].flatMap((path) =>
          realLocations(path, sep),
        ),
      ),
    ];
  } catch {
    return [];
  }
}

/** Where a relative path leads from each working folder above or beside these folders. */
export function reachedFromOutside(path: string, folders: readonly string[]): string[] {
  const relative = unquoted(path);
  if (isAbsolute(relative)) return [];
  // Whichever folder it climbs from, it comes down from one of those above.
  const descents = new Set([relative, normalize(relative).replace(/^(\.\.[\\/])+/, '')]);
  return folders.flatMap((folder) => {
    const places: string[] = [];
    for (let above = folder; above !== dirname(above); above = dirname(above)) {
      for (const descent of descents) places.push(...realLocations(descent, dirname(above)));
    }
    return places;
  });
}
