// The first half of a snapshot: list what is there, and choose what fits. No file is opened.
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { isInGit, isRebuiltByContent, isRebuiltByName } from './kinds.js';
import type { Known } from './store.js';
import { type Entry, onDisk } from './tree.js';

export interface Found {
  readonly name: string;
  kind: Entry['kind'];
  readonly mode: number;
  /** These four tell whether it has changed. Nobody can set the first. */
  readonly changed: number;
  readonly modified: number;
  readonly inode: number;
  readonly size: number;
  /** What it counts toward `snapshot_bytes`, with all that is in it. */
  weight: number;
  /** Of a folder, unless it is as it was. */
  inside?: Found[];
}

export interface Surveying {
  readonly known: ReadonlyMap<string, Known>;
  /** The guard's home, which may lie in the project. */
  readonly home: string;
  readonly mostBytes: number;
  readonly largestFile: number;
  /** Also list folders whose stamps are as they were, and look at git's objects, which only malice changes in place. */
  readonly isThorough: boolean;
  isTracked(path: string): boolean;
  /** Lets other work run, and throws when the time is up. */
  pace(): Promise<void> | undefined;
}

/** So that the limit on bytes also bounds the number of files. */
const entryWeight = 4096;
/** So that no nest of folders can exhaust the stack, or the descriptors, of an undo. */
const deepest = 200;
const quietly = { throwIfNoEntry: false } as const;

export const isGone = (error: unknown): boolean => /^(ENOENT|ENOTDIR)$/.test(`${(error as { code?: string }).code}`);

export const ownStamp = ({ changed, modified, inode }: Found): string => `${changed} ${modified} ${inode}`;

/** One of the folders in which git keeps objects under their hashes. */
export const isOfObjects = (path: string): boolean => /\/objects\/[\da-f]{2}$/.test(path) && isInGit(path);

function foundAs(name: string, { mode, ctimeMs, mtimeMs, ino, size }: Stats): Found {
  const type = mode >> 12;
  const kind = type === 8 ? 'file' : type === 4 ? 'folder' : type === 10 ? 'link' : 'special';
  const weight = entryWeight + (kind === 'file' ? size : 0);
  return { name, kind, mode: mode & 0o7777, changed: ctimeMs, modified: mtimeMs, inode: ino, size, weight };
}

function leaveOut(found: Found, kind: 'rebuildable' | 'large' | 'unreadable'): void {
  Object.assign(found, { kind, inside: undefined, weight: entryWeight });
}

async function enter(folder: Found, path: string, isGit: boolean, surveying: Surveying, isRoot = false): Promise<void> {
  if (path.split('/').length > deepest) return leaveOut(folder, 'large');
  const known = surveying.known.get(path);
  // A folder that was held stays held, so no tag that the agent drops into it takes it out of later snapshots.
  const mayRebuild = !known && !isGit && !isRoot;
  if (mayRebuild && isRebuiltByName(folder.name) && !surveying.isTracked(path)) return leaveOut(folder, 'rebuildable');
  const listed = !surveying.isThorough && known?.own === ownStamp(folder) ? known : undefined;
  if (listed && isOfObjects(path)) {
    folder.weight = listed.weight;
    return;
  }
  const inside: Found[] = [];
  try {
    const names = listed?.names ? listed.names.split('/') : readdirSync(onDisk(path), 'latin1');
    if (mayRebuild && isRebuiltByContent(names) && !surveying.isTracked(path)) return leaveOut(folder, 'rebuildable');
    if (names.length * entryWeight > surveying.mostBytes && !isRoot) return leaveOut(folder, 'large');
    const isPlain = typeof onDisk(path + (listed?.names || names.join())) === 'string';
    for (const name of names) {
      const stats = lstatSync(isPlain ? `${path}/${name}` : onDisk(`${path}/${name}`), quietly);
      if (stats) inside.push(foundAs(name, stats));
      if (inside.length % 1024 === 0) await surveying.pace();
    }
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    if (!isGone(error)) return leaveOut(folder, 'unreadable');
  }
  await surveying.pace();
  folder.inside = inside.filter(({ kind, name }) => kind !== 'folder' || `${path}/${name}` !== surveying.home);
  for (const found of folder.inside) {
    if (found.kind === 'folder') await enter(found, `${path}/${found.name}`, isGit || found.name === '.git', surveying);
    else if (found.size > (isGit ? surveying.mostBytes : surveying.largestFile)) leaveOut(found, 'large');
    folder.weight += found.weight;
    // Far past the limit, there is no need to know by how much.
    if (folder.weight > 4 * surveying.mostBytes && !isRoot && folder.name !== '.git') return leaveOut(folder, 'large');
  }
}

/** Leaves out the heaviest things in a folder, as deep down as will do, and git's history last. */
function lighten(folder: Found, excess: number): void {
  const [target, order] = [folder.weight - excess, ({ name, weight }: Found): number => (name === '.git' ? 0 : weight)];
  for (const found of (folder.inside ?? []).toSorted((one, other) => order(other) - order(one))) {
    const [before, over] = [found.weight, folder.weight - target];
    if (over <= 0) return;
    if (before <= entryWeight) continue;
    // Where it takes many of a folder's files, the folder goes as one.
    if (found.inside?.some(({ weight }) => weight - entryWeight >= over)) lighten(found, over);
    else leaveOut(found, 'large');
    folder.weight -= before - found.weight;
  }
}

/** Undefined when nothing is at that path. */
export async function survey(path: string, isGit: boolean, surveying: Surveying): Promise<Found | undefined> {
  let root: Found;
  try {
    root = foundAs(basename(path), lstatSync(onDisk(path)));
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
  if (root.kind === 'folder') await enter(root, path, isGit || isInGit(path), surveying, true);
  if (root.weight > surveying.mostBytes) lighten(root, root.weight - surveying.mostBytes);
  if (root.weight > surveying.mostBytes) leaveOut(root, 'large');
  return root;
}
