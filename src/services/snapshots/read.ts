// The second half of a snapshot: read what has changed into the store.
import { createHash } from 'node:crypto';
import { closeSync, fstatSync, readlinkSync, readSync } from 'node:fs';
import { openReal } from './handles.js';
import { type Known, Late, type Store } from './store.js';
import { type Found, isGone, isOfObjects, ownStamp, type Surveying } from './survey.js';
import { type Entry, type Gap, onDisk } from './tree.js';

export interface Reading extends Pick<Surveying, 'known' | 'pace'> {
  readonly store: Store;
  /** When the survey began, by the disk's clock. */
  readonly began: number;
  readonly gaps: [string, Gap][];
  readonly rebuildable: string[];
  /** The folders that were met. */
  readonly met: Set<string>;
}

const pieceBytes = 4 * 1024 * 1024;
const mostTries = 3;
const stampBytes = 32;

/** File systems stamp by a coarse clock, so what changed just now could change again and keep its stamp. */
const isFresh = ({ changed }: Found, { began }: Reading): boolean => changed > began - (changed % 1000 ? 25 : 2000);

function stampsOf(inside: readonly Found[]): Buffer {
  const stamps = new Float64Array(inside.length * 4);
  for (let at = 0; at < inside.length; at += 1) {
    const { kind, changed, modified, inode, size, mode } = inside[at] as Found;
    if (kind === 'folder' || kind === 'rebuildable') stamps[at * 4] = mode;
    else {
      stamps[at * 4] = changed;
      stamps[at * 4 + 1] = modified;
      stamps[at * 4 + 2] = inode;
      stamps[at * 4 + 3] = size * 4096 + mode;
    }
  }
  return Buffer.from(stamps.buffer);
}

async function readFile({ name, size: surveyed }: Found, path: string, reading: Reading): Promise<Entry> {
  const file = openReal(path);
  try {
    for (let tries = 1, stats = fstatSync(file); ; tries += 1) {
      const { size, ctimeMs, mode } = stats;
      if (!stats.isFile()) return { name, kind: 'special', mode: 0, content: '' };
      // It had its share of the limit by the size that it had then.
      if (size > 2 * surveyed + pieceBytes) return { name, kind: 'large', mode: 0, content: '' };
      const piece = Buffer.allocUnsafe(Math.min(size, pieceBytes));
      let content = '';
      for (let at = 0, length = 1; at < size && length > 0; at += length) {
        length = readSync(file, piece, 0, Math.min(piece.length, size - at), at);
        if (length > 0) content += reading.store.put(piece.subarray(0, length));
        await reading.pace();
      }
      stats = fstatSync(file);
      const isSteady = stats.ctimeMs === ctimeMs && stats.size === size;
      if (!isSteady && tries < mostTries) continue;
      if (!isSteady) reading.gaps.push([path, 'changing']);
      return { name, kind: 'file', mode: mode & 0o7777, content };
    }
  } finally {
    closeSync(file);
  }
}

/** Undefined for what has gone since the survey. */
async function readLeaf(found: Found, path: string, reading: Reading): Promise<Entry | undefined> {
  const { name, kind, size, modified } = found;
  try {
    if (kind === 'file') return await readFile(found, path, reading);
    if (kind === 'link') return { name, kind, mode: 0, content: readlinkSync(onDisk(path), 'latin1') };
    return { name, kind, mode: 0, content: kind === 'large' ? `${size} ${modified}` : '' };
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall && (error as NodeJS.ErrnoException).code !== 'ELOOP') throw error;
    return isGone(error) ? undefined : { name, kind: 'unreadable', mode: 0, content: '' };
  }
}

function note(kind: Entry['kind'], path: string, reading: Reading): void {
  if (kind === 'rebuildable') reading.rebuildable.push(path);
  else if (kind === 'large' || kind === 'unreadable') reading.gaps.push([path, kind]);
}

/** The files and links that were read before, each with the stamp that it had. */
function readBefore(known: Known | undefined, store: Store): Map<string, { entry: Entry; stamp: Uint8Array }> {
  if (!known) return new Map();
  const stamps = store.stampsIn(known.path);
  const stampAt = (at: number): Uint8Array => stamps.subarray(at * stampBytes, (at + 1) * stampBytes);
  return new Map(store.tree(known.tree).map((entry, at) => [entry.name, { entry, stamp: stampAt(at) }]));
}

async function readFolder(folder: Found, path: string, reading: Reading): Promise<string> {
  const { store } = reading;
  const [known, { inside, weight }] = [reading.known.get(path), folder];
  reading.met.add(path);
  if (!inside) return (known as Known).tree;
  const folders = new Map<Found, string>();
  let others = '';
  for (const found of inside) {
    const { name, kind } = found;
    if (kind === 'file') continue;
    if (kind === 'folder') folders.set(found, await readFolder(found, `${path}/${name}`, reading));
    else note(kind, `${path}/${name}`, reading);
    others += `/${name}/${folders.get(found) ?? kind}`;
  }
  const [stamps, listed] = [stampsOf(inside), inside.map(({ name }) => name).join('/')];
  const names = isOfObjects(path) ? '' : listed;
  let digest = createHash('sha256').update(`${listed}/${others}`).update(stamps).digest('base64');
  let own = isFresh(folder, reading) ? '' : ownStamp(folder);
  if (known?.digest === digest) {
    if (known.own !== own) store.remember({ ...known, own }, stamps);
    return known.tree;
  }

  const [earlier, entries, kept] = [readBefore(known, store), [] as Entry[], [] as Uint8Array[]];
  const remember = (): string => {
    const tree = store.putTree(entries);
    store.remember({ path, tree, digest, own, weight, names }, Buffer.concat(kept));
    return tree;
  };
  try {
    for (const [at, found] of inside.entries()) {
      const { name, kind, mode } = found;
      const [stamp, before] = [stamps.subarray(at * stampBytes, (at + 1) * stampBytes), earlier.get(name)];
      const [content, gaps] = [folders.get(found), reading.gaps.length];
      const isKnown = before?.entry.kind === kind && stamp.equals(before.stamp);
      const entry = content
        ? { name, kind, mode, content }
        : isKnown
          ? before.entry
          : await readLeaf(found, `${path}/${name}`, reading);
      if (entry && entry.kind !== kind) note(entry.kind, `${path}/${name}`, reading);
      const isSettled = entry?.kind === kind && reading.gaps.length === gaps && (content || !isFresh(found, reading));
      if (!isSettled) [digest, own] = ['', ''];
      if (!entry) continue;
      entries.push(entry);
      kept.push(isSettled ? stamp : Buffer.alloc(stampBytes, 0xff));
    }
  } catch (error) {
    [digest, own] = ['', ''];
    if (error instanceof Late && entries.length > earlier.size) remember();
    throw error;
  }
  return remember();
}

export async function read(found: Found, path: string, reading: Reading): Promise<Entry | undefined> {
  const { name, kind, mode } = found;
  if (kind === 'folder') return { name, kind, mode, content: await readFolder(found, path, reading) };
  const entry = await readLeaf(found, path, reading);
  if (entry) note(entry.kind, path, reading);
  return entry;
}
