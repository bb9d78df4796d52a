// Carries out a plan. Every file is written beside its place and renamed into it, so nothing is written through a
// link, whether soft or hard, and an undo that is cut off leaves only whole files.
import {
  chmodSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname } from 'node:path';
import { messageOf } from '../../core/operation/index.js';
import { randomHex } from '../../core/pure.js';
import { inFolder, inRealFolder, isLinux, openReal, pathOf, using } from './handles.js';
import { asideMark, type Plan, type Step } from './plan.js';
import { look } from './repository.js';
import { piecesOf, type Store } from './store.js';
import { isGone } from './survey.js';
import { type Entry, onDisk } from './tree.js';

export type Failed = [path: string, cause: string];

/** Whose a new file is. Root would otherwise leave files in a project that its owner cannot change. */
type Owner = { readonly uid: number; readonly gid: number } | undefined;

interface Restoring {
  readonly store: Store;
  readonly failed: Failed[];
}

const causeOf = (error: unknown): string =>
  (error as NodeJS.ErrnoException).syscall ? messageOf(error).replace(/^\w+: |,.*/gs, '') : messageOf(error);

function write(want: Entry, here: string, owner: Owner, store: Store): void {
  const draft = onDisk(`${here}/.mandate-undo-${randomHex(8)}`);
  try {
    if (want.kind === 'link') {
      symlinkSync(Buffer.from(want.content, 'latin1'), draft);
      if (owner) lchownSync(draft, owner.uid, owner.gid);
    } else {
      using(openSync(draft, 'wx', 0o600), (file) => {
        for (const piece of piecesOf(want)) writeFileSync(file, store.get(piece));
        if (owner) fchownSync(file, owner.uid, owner.gid);
        fchmodSync(file, want.mode);
      });
    }
    renameSync(draft, onDisk(`${here}/${want.name}`));
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

function enter(
  { name, now, want, inside }: Step,
  here: string,
  path: string,
  owner: Owner,
  restoring: Restoring,
): void {
  inFolder(`${here}/${name}`, (there, folder) => {
    if (owner && now?.kind !== 'folder') fchownSync(folder, owner.uid, owner.gid);
    const { mode: was, uid, gid } = fstatSync(folder);
    const mode = want?.kind === 'folder' ? want.mode : was & 0o7777;
    if (!(was & 0o200)) fchmodSync(folder, (was & 0o7777) | 0o200);
    // Removals come first, since a file system may take two spellings for one name.
    for (const step of inside.toSorted((one, other) => Number(!other.want) - Number(!one.want)))
      apply(step, there, `${path}/${step.name}`, owner && { uid, gid }, restoring);
    if ((fstatSync(folder).mode & 0o7777) !== mode) fchmodSync(folder, mode);
  });
}

function apply(step: Step, here: string, path: string, owner: Owner, restoring: Restoring): void {
  const { name, now, want, isAside } = step;
  const place = onDisk(`${here}/${name}`);
  const putAside = (): void => renameSync(place, onDisk(`${here}/${name.slice(0, 200)}${asideMark}${randomHex(3)}`));
  try {
    if (isAside) putAside();
    else if (now?.kind === 'folder') {
      enter(step, here, path, owner, restoring);
      if (want?.kind === 'folder') return;
      // What is still in it is what no snapshot holds.
      if (readdirSync(place).length === 0) rmdirSync(place);
      else if (want) putAside();
    } else if (now && (!want || want.kind === 'folder')) unlinkSync(place);
    if (want?.kind === 'folder') {
      mkdirSync(place, 0o700);
      enter(step, here, path, owner, restoring);
    } else if (want) write({ ...want, name }, here, owner, restoring.store);
  } catch (error) {
    if (want || !isGone(error)) restoring.failed.push([path, causeOf(error)]);
  }
}

/** Goes on past a file that fails, and returns those. */
export function restore(store: Store, { steps }: Plan, owner: Owner): Failed[] {
  const restoring: Restoring = { store, failed: [] };
  for (const { path, step } of steps) {
    try {
      makeFolder(dirname(path));
      inRealFolder(dirname(path), (here) =>
        apply(step, here, path, process.getuid?.() === 0 ? owner : undefined, restoring),
      );
    } catch (error) {
      restoring.failed.push([path, causeOf(error)]);
    }
  }
  return restoring.failed;
}

function makeFolder(path: string): void {
  if (look(path)) return;
  makeFolder(dirname(path));
  inRealFolder(dirname(path), (here) => mkdirSync(onDisk(`${here}/${basename(path)}`)));
}

function removeBelow(path: string): void {
  if (!lstatSync(onDisk(path)).isDirectory()) {
    unlinkSync(onDisk(path));
    return;
  }
  inFolder(path, (here, folder) => {
    if (!(fstatSync(folder).mode & 0o200)) fchmodSync(folder, 0o700);
    for (const name of readdirSync(onDisk(here), 'latin1')) removeBelow(`${here}/${name}`);
  });
  rmdirSync(onDisk(path));
}

export function removeFolder(path: string): Failed[] {
  try {
    inRealFolder(dirname(path), (here) => removeBelow(`${here}/${basename(path)}`));
    return [];
  } catch (error) {
    return [[path, causeOf(error)]];
  }
}

/** Linux's flag for opening a thing only to name it, which needs no right to it. */
const onlyToName = 0o10000000;

/** Lets the owner read what was closed to them, and says whether that changed anything. */
export function openUp(path: string): boolean {
  try {
    if (!isLinux) return false;
    return using(openReal(path, onlyToName), (opened) => {
      const stats = fstatSync(opened);
      const needed = stats.isDirectory() ? 0o500 : stats.isFile() && stats.nlink === 1 ? 0o400 : 0;
      if ((stats.mode & needed) === needed) return false;
      chmodSync(pathOf(opened), (stats.mode & 0o7777) | needed);
      return true;
    });
  } catch {
    return false;
  }
}
