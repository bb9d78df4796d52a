import { once } from 'node:events';
import {
  closeSync,
  createWriteStream,
  lstatSync,
  openSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { finished } from 'node:stream/promises';
import { Failure, InputError, messageOf, quoted } from '../../core/operation/index.js';
import { randomHex } from '../../core/pure.js';

/** Writes the new content. `earlier` is the file that it would replace, if that holds anything: throw to keep it. */
type Fill<Result> = (
  write: (piece: string | Uint8Array) => Promise<void>,
  earlier: string | undefined,
) => Promise<Result>;

const look = (path: string): Stats | undefined => lstatSync(path, { throwIfNoEntry: false });

const versionOf = (found: Stats | undefined): string => `${found?.ino} ${found?.size} ${found?.mtimeMs}`;

/** A link is followed, so that it stays a link and its file gets the content. */
function targetOf(file: string): string {
  if (file === '-') throw new InputError('Name a file: standard output cannot be written whole or not at all.');
  if (!look(file)) return file;
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new InputError('It is a folder, a pipe, a device or a broken link. Name an ordinary file.');
  return realpathSync(file);
}

/** The lock covers only the last look and the rename, so that of two writers the second always sees the first. */
function putInPlace(draft: string, target: string, expected: Stats | undefined): void {
  const lock = `${target}.lock`;
  closeSync(openSync(lock, 'wx'));
  try {
    if (versionOf(look(target)) !== versionOf(expected))
      throw new InputError('Another program wrote it meanwhile. Try again.');
    renameSync(draft, target);
  } finally {
    rmSync(lock);
  }
}

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** A writer that was killed left its draft. One that only seems gone, as on another machine, fails at its rename. */
function clearDrafts(folder: string): void {
  for (const name of readdirSync(folder)) {
    const [, pid] = /\.mandate-(\d{1,9})-[\da-f]{8}\.partial$/.exec(name) ?? [];
    const path = join(folder, name);
    const isOurs = pid && look(path)?.uid === (process.getuid?.() ?? 0);
    if (isOurs && hasEnded(Number(pid))) rmSync(path, { force: true });
  }
}

const stops = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export async function syncFolderOf(path: string): Promise<void> {
  // Windows cannot open a folder; NTFS journals the change itself.
  if (process.platform === 'win32') return;
  const folder = await open(dirname(path), 'r');
  await folder.sync().finally(() => folder.close());
}

/** Writes a file that a person named. It is whole and on the disk afterwards, or else nothing has changed. */
export async function writeWhole<Result>(file: string, fill: Fill<Result>, mode = 0o600): Promise<Result> {
  let draft: string | undefined;
  const stop = (signal: NodeJS.Signals): void => {
    if (draft) rmSync(draft, { force: true });
    if (process.listenerCount(signal) === 0) process.kill(process.pid, signal);
  };
  for (const signal of stops) process.prependOnceListener(signal, stop);
  try {
    const target = targetOf(file);
    const found = look(target);
    clearDrafts(dirname(target));
    const name = `${target}.mandate-${process.pid}-${randomHex(4)}.partial`;
    const fd = openSync(name, 'wx', mode);
    draft = name;
    const stream = createWriteStream(draft, { fd, flush: true });
    const write = async (piece: string | Uint8Array): Promise<void> => {
      if (stream.errored) throw stream.errored;
      if (!stream.write(piece)) await once(stream, 'drain');
    };
    const filled = fill(write, found?.size ? target : undefined).finally(() => stream.end());
    const [result] = await Promise.all([filled, finished(stream)]);
    putInPlace(draft, target, found);
    await syncFolderOf(target);
    return result;
  } catch (error) {
    if (draft) rmSync(draft, { force: true });
    throw error instanceof Failure
      ? error
      : new InputError(`${quoted(file, 4096)} was not written. ${messageOf(error)}`);
  } finally {
    for (const signal of stops) process.off(signal, stop);
  }
}
