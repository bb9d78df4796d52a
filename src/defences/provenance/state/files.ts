import type { Erasing } from '../../../core/call/defence.js';
import type { Draft, View } from '../../../core/journal/view.js';
import { quoted } from '../../../core/operation/text.js';
import { erasedPath } from '../../erased-path.js';
import { type UntrustedFiles, withWritten, writeBehind } from '../files.js';
import type { Origin } from '../memory.js';
import { readAnchored, writeAnchored } from './records.js';

// One list for a whole log, because a file outlives the session that wrote it.
const key = 'files';

export async function loadFiles(view: View): Promise<UntrustedFiles> {
  const files = await readAnchored<UntrustedFiles>(view, key);
  // With the list lost, any file may have been on it.
  return files === 'lost' ? { '/': 0 } : (files ?? {});
}

/** The first of these paths that holds something written after untrusted input. */
export async function untrustedFile(view: View, paths: readonly string[]): Promise<Origin | undefined> {
  const files = paths.length > 0 ? await loadFiles(view) : {};
  for (const path of paths) {
    const receipt = writeBehind(files, path);
    if (receipt !== undefined) return { origin: `${quoted(path)}, written to after untrusted input`, receipt };
  }
  return undefined;
}

export async function noteWrites(draft: Draft, paths: readonly string[], receipt: number): Promise<void> {
  if (paths.length === 0) return;
  const files = await loadFiles(draft);
  const updated = withWritten(files, paths, receipt);
  if (updated !== files) writeAnchored(draft, key, updated);
}

/** The files stay untrusted, under names that cannot be read. */
export async function eraseFiles(draft: Draft, { covers }: Erasing): Promise<void> {
  const files = Object.entries(await loadFiles(draft));
  const erased = files.map(([path, receipt]) => [covers(receipt) ? erasedPath(path) : path, receipt] as const);
  if (erased.some(([path], at) => path !== files[at]?.[0])) writeAnchored(draft, key, Object.fromEntries(erased));
}

export function forgetFiles(draft: Draft): void {
  writeAnchored(draft, key, {});
}
