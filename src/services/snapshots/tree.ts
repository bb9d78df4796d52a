// A snapshot is a tree of entries, named by their hashes. A file's name may be any bytes, so every path in it is
// "raw": a string with one character for each byte.
import { isUtf8 } from 'node:buffer';

/** Why something was left out, though it cannot be rebuilt. A `changing` file is there, but its copy may be torn. */
export type Gap = 'large' | 'unreadable' | 'changing';

export interface Entry {
  readonly name: string;
  /** `special` is a socket, a pipe or a device. */
  readonly kind: 'file' | 'link' | 'folder' | 'special' | 'rebuildable' | 'large' | 'unreadable';
  readonly mode: number;
  /** The hashes of a file's pieces, a link's target, or a folder's hash. Of what is `large`, its size and time. */
  readonly content: string;
}

/** A folder that a snapshot holds. It has no entry when it did not exist. */
export interface Root {
  readonly path: string;
  readonly entry?: Entry;
}

export interface Snapshot {
  readonly hash: string;
  /** The project, and then git's folder if that lies outside, as for a linked worktree. */
  readonly roots: readonly [Root, ...Root[]];
  /** Whose the project's folder was. */
  readonly owner?: { readonly uid: number; readonly gid: number };
  readonly gaps: readonly (readonly [path: string, why: Gap])[];
  readonly rebuildable: readonly string[];
}

export interface Trees {
  entriesOf(folder: Entry | undefined): ReadonlyMap<string, Entry>;
}

export const raw = (text: string): string => Buffer.from(text).toString('latin1');

export const onDisk = (path: string): string | Buffer =>
  /[\x80-\xff]/.test(path) ? Buffer.from(path, 'latin1') : path;

/** As people read it. In a name that is not UTF-8, the bytes beyond ASCII are written as `\xNN`. */
export function readable(path: string): string {
  const bytes = Buffer.from(path, 'latin1');
  if (isUtf8(bytes)) return bytes.toString();
  if (path.includes('/')) return path.split('/').map(readable).join('/');
  return path.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
}

export const isHeld = ({ kind }: Entry): boolean => kind === 'file' || kind === 'link' || kind === 'folder';

export const isSame = (one: Entry | undefined, other: Entry | undefined): boolean =>
  one?.kind === other?.kind && one?.mode === other?.mode && one?.content === other?.content;

export interface Difference {
  readonly path: string;
  readonly before?: Entry;
  readonly after?: Entry;
}

/** A folder counts only for its own mode, or where it comes or goes empty. */
export function* differences(trees: Trees, { path, before, after }: Difference): Generator<Difference> {
  if (isSame(before, after)) return;
  const both = before && after ? [before, after] : [];
  // What is inside a folder that one side left out is not known.
  if (both.some(({ kind }) => kind === 'large' || kind === 'unreadable')) return yield { path, before, after };
  const [earlier, later] = [trees.entriesOf(before), trees.entriesOf(after)];
  const names = new Set([...earlier.keys(), ...later.keys()]);
  const areFolders = before?.kind === 'folder' && after?.kind === 'folder';
  if (areFolders ? before.mode !== after.mode : names.size === 0 || both.length > 0) yield { path, before, after };
  for (const name of [...names].sort())
    yield* differences(trees, { path: `${path}/${name}`, before: earlier.get(name), after: later.get(name) });
}
