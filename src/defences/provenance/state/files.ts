import type { Erasing, View } from '../../../core/index.js';
import type { Write } from '../../../core/pure.js';
import { erasedPath } from '../../erased-path.js';
import { type UntrustedFiles, withWritten } from '../files.js';
import { readList, writeList } from './records.js';

// One list for a whole log, because a file outlives the session that wrote it.
const key = 'files';

export async function loadFiles(view: View): Promise<UntrustedFiles> {
  const files = await readList<UntrustedFiles>(view, key);
  // With the list lost, any file may have been on it.
  return files === 'lost' ? { '/': 0 } : (files ?? {});
}

export function noteWrites(files: UntrustedFiles, paths: readonly string[], receipt: number): Write[] {
  const updated = withWritten(files, paths, receipt);
  return updated === files ? [] : [writeList(key, updated)];
}

/** The files stay untrusted, under names that cannot be read. */
export async function eraseFiles(view: View, { covers }: Erasing): Promise<Write[]> {
  const files = await loadFiles(view);
  const erased = Object.entries(files).map(
    ([path, write]) => [covers(write) ? erasedPath(path) : path, write] as const,
  );
  return erased.every(([path]) => Object.hasOwn(files, path)) ? [] : [writeList(key, Object.fromEntries(erased))];
}

export function forgetFiles(): Write {
  return writeList(key, {});
}
