import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  chownSync,
  lstatSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { InputError } from '../../core/operation/index.js';

/**
 * A reader sees the old file or the new one, whole. A link stays a link, and the file keeps its mode and owner.
 * The usual packages for this take a short write on a full disk for success, and then rename it over the file.
 */
export function replaceFile(file: string, content: string | Uint8Array): void {
  const exists = lstatSync(file, { throwIfNoEntry: false }) !== undefined;
  const target = exists ? realpathSync(file) : file;
  // Renaming would get past a file's being read-only, which its owner meant.
  if (exists && !(statSync(target).mode & 0o200)) throw new InputError('it is read-only');
  mkdirSync(dirname(target), { recursive: true });
  const draft = `${target}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600, flag: 'wx', flush: true });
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
