import { link, mkdir, open, readdir, readFile, rename, rm, unlink } from 'node:fs/promises';
import { dirname } from 'node:path';
import { randomHex } from '../../core/pure.js';
import { syncFolderOf } from '../files/write-whole.js';

// Small files whose creation and removal must survive a crash and exclude other processes.

/** A public file is left to the umask, so that other users can read a shared folder. */
type Access = 'private' | 'public';

/** The result of a file operation, or undefined when it fails with this one code. */
async function unless<Result>(code: string, work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === code) return undefined;
    throw error;
  }
}

async function publish(path: string, value: object, place: typeof link, access: Access = 'private'): Promise<true> {
  await mkdir(dirname(path), { recursive: true, mode: access === 'private' ? 0o700 : 0o777 });
  const draft = `${path}.${randomHex(8)}.tmp`;
  const file = await open(draft, 'wx', access === 'private' ? 0o600 : 0o666);
  try {
    await file.writeFile(`${JSON.stringify(value)}\n`);
    await file.sync();
    await place(draft, path);
  } finally {
    await file.close();
    await rm(draft, { force: true });
  }
  await syncFolderOf(path);
  return true;
}

export async function saveFile(path: string, value: object, access?: Access): Promise<void> {
  await publish(path, value, rename, access);
}

/** Resolves to false, and changes nothing, when the file exists. */
export async function createFile(path: string, value: object): Promise<boolean> {
  return (await unless('EEXIST', publish(path, value, link))) ?? false;
}

export async function loadFile<Value>(path: string): Promise<Value | undefined> {
  const text = await unless('ENOENT', readFile(path, 'utf8'));
  return text === undefined ? undefined : JSON.parse(text);
}

/** Reads and removes a file. Only the process whose removal succeeded gets the value. */
export async function takeFile<Value>(path: string): Promise<Value | undefined> {
  const value = await loadFile<Value>(path);
  const removal = unlink(path).then(() => true);
  if (!(await unless('ENOENT', removal))) return undefined;
  await syncFolderOf(path);
  return value;
}

/** The names of the finished files in a folder that may not exist. */
export async function filesIn(folder: string): Promise<string[]> {
  return ((await unless('ENOENT', readdir(folder))) ?? []).filter((name) => name.endsWith('.json'));
}
