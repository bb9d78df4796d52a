import { folded, limit, maskMark, quoted } from '../../core/operation/index.js';
import { erasedPath } from '../erased-path.js';
import type { Origin } from './memory.js';

/** Files and folders written after untrusted input, by real path, each with the receipt of the write. */
export type UntrustedFiles = Readonly<Record<string, number>>;

/** Letter case is ignored, as on macOS and Windows. Elsewhere that can only widen what is untrusted. */
function spelled(path: string): string {
  const parts = folded(path.normalize()).split(/[\\/]/).filter(Boolean);
  return ['', ...parts, ''].join('/');
}

/** The receipt of a write that reading this path would bring back: of the file, or of one in the folder. */
export function writeBehind(files: UntrustedFiles, path: string): number | undefined {
  // A path that comes back from a receipt may be masked in part, and then stands for the folder above that part.
  const hidden = path.indexOf(maskMark);
  const plain = spelled(hidden < 0 ? path : path.slice(0, path.lastIndexOf('/', hidden) + 1));
  const forms = [plain, erasedPath(plain)];
  const overlaps = (written: string): boolean =>
    forms.some((read) => read.startsWith(written) || written.startsWith(read));
  return Object.entries(files).find(([written]) => overlaps(written))?.[1];
}

/** The first of these paths that holds something written after untrusted input. */
export function untrustedFile(files: UntrustedFiles, paths: readonly string[]): Origin | undefined {
  for (const path of paths) {
    const receipt = writeBehind(files, path);
    if (receipt !== undefined) return { origin: `${quoted(path)}, written to after untrusted input`, receipt };
  }
  return undefined;
}

/** When the list is full, its deepest paths give way to their folders: it forgets detail, never a file. */
export function withWritten(files: UntrustedFiles, paths: readonly string[], receipt: number): UntrustedFiles {
  const added = paths.map(spelled).filter((path) => !Object.hasOwn(files, path));
  if (added.length === 0) return files;
  let all = new Map([...Object.entries(files), ...added.map((path) => [path, receipt] as const)]);
  while (all.size > limit('untrusted_files')) {
    const depth = [...all.keys()].reduce((most, path) => Math.max(most, path.split('/').length), 0);
    const cut = (path: string): string =>
      `${path
        .slice(0, -1)
        .split('/', depth - 2)
        .join('/')}/`;
    all = new Map([...all].map(([path, write]) => [cut(path), write]));
  }
  return Object.fromEntries(all);
}
