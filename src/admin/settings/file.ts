import {
  chmodSync,
  chownSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { randomHex } from '../../core/keys/bytes.js';
import { InputError } from '../../core/operation/errors.js';
import { limit } from '../../core/operation/limits.js';

/** Every character of the file, its byte-order mark too. Undefined when there is no file. */
export function readIfThere(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw new InputError('it is not a file');
  if (stats.size > limit('message_bytes'))
    throw new InputError(`it is larger than the limit of ${limit('message_bytes')} bytes`);
  const bytes = readFileSync(file);
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new InputError('it is not UTF-8 text. Save it with the encoding UTF-8');
  }
}

/** A reader sees the old file or the new one, whole. A link stays a link, and the file keeps its mode and owner. */
export function replaceFile(file: string, text: string): void {
  const exists = lstatSync(file, { throwIfNoEntry: false }) !== undefined;
  const target = exists ? realpathSync(file) : file;
  // Renaming would get past a file's being read-only, which its owner meant.
  if (exists && !(statSync(target).mode & 0o200)) throw new InputError('it is read-only');
  mkdirSync(dirname(target), { recursive: true });
  const draft = `${target}.${randomHex(4)}.tmp`;
  try {
    writeFileSync(draft, text, { mode: 0o600, flag: 'wx', flush: true });
    if (exists) {
      const { mode, uid, gid } = statSync(target);
      if (process.getuid?.() === 0) chownSync(draft, uid, gid);
      chmodSync(draft, mode);
    }
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}
