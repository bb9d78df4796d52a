// The agent may still be running, and may swap any folder for a link at any moment. So what is read or written is first
// opened, and then asked where it is.
import { closeSync, constants, openSync, readlinkSync, realpathSync } from 'node:fs';
import { onDisk } from './tree.js';

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;

export const isLinux = process.platform === 'linux';

/** Node has no `openat`. On Linux this path does the same: it leads to what was opened, wherever that has gone. */
export const pathOf = (descriptor: number): string => `/proc/self/fd/${descriptor}`;

/** Opens what lies at a real path, and throws if a link is on the way. Opening a pipe does not wait. */
export function openReal(path: string, flags = O_RDONLY | O_NONBLOCK): number {
  const descriptor = openSync(onDisk(path), flags | O_NOFOLLOW);
  try {
    const real = isLinux ? readlinkSync(pathOf(descriptor), 'latin1') : realpathSync.native(onDisk(path), 'latin1');
    if ([path, `${path} (deleted)`].some((form) => form.toLowerCase() === real.toLowerCase())) return descriptor;
    throw Object.assign(new Error('a link lies on the way to it'), { code: 'ELOOP' });
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

export function using<Result>(descriptor: number, work: (descriptor: number) => Result): Result {
  try {
    return work(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** `work` is given the path by which to name what is in the folder. */
export function inFolder<Result>(path: string, work: (here: string, descriptor: number) => Result): Result {
  const opened = openSync(onDisk(path), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  return using(opened, () => work(isLinux ? pathOf(opened) : path, opened));
}

export const inRealFolder = <Result>(path: string, work: (here: string) => Result): Result =>
  using(openReal(path, O_RDONLY | O_DIRECTORY), (opened) => work(isLinux ? pathOf(opened) : path));
