import { matchesPattern } from '../../../core/pure.js';

// Text that is only partly known before a command runs. Three private-use characters stand for the unknown parts,
// so that a quoted `*` and a real wildcard stay apart.

/** Any text within one name, as the wildcard `*` matches it. */
export const NAME = '\uE000';
/** A whole path segment that stands for any number of folders, hidden ones included. */
export const FOLDERS = '\uE001';
/** Anything at all. */
export const UNKNOWN = '\uE002';

export const longestPath = 4096;

const wildcard = /[\uE000-\uE002]/;

export const isExact = (text: string): boolean => !wildcard.test(text);
export const isUnknown = (text: string): boolean => text.includes(UNKNOWN);

export function shown(text: string): string {
  return text.replaceAll(NAME, '*').replaceAll(FOLDERS, '**').replaceAll(UNKNOWN, '…');
}

/** A glob as people write it. `?` and `[a-z]` are widened to `*`, which can only make a check stricter. */
export function fromGlob(glob: string): string {
  return glob.replace(/(?<=^|\/)\*\*(?=\/|$)/g, FOLDERS).replace(/(?:[*?]|\[[^[\]/]+\])+/g, NAME);
}

const segments = (path: string): string[] => path.split('/').filter((name) => name !== '' && name !== '.');

/** Joins without folding `..`, whose meaning depends on links that only the disk knows. */
export function absolute(folder: string, path: string): string {
  if (path.startsWith(UNKNOWN)) return `/${path}`;
  return `/${segments(path.startsWith('/') ? path : `${folder}/${path}`).join('/')}`;
}

/** Folds `..` by the text alone, as `cd` does. */
export function folded(path: string): string {
  const names: string[] = [];
  for (const name of segments(path)) {
    if (name === '..' && isExact(names.at(-1) ?? '')) names.pop();
    else names.push(name);
  }
  return `/${names.join('/')}`;
}

export const baseName = (path: string): string => path.replace(/\/$/, '').split('/').at(-1) ?? '';

export function parentOf(path: string): string {
  const cut = path.lastIndexOf('/', path.length - 2);
  return cut < 0 ? '.' : path.slice(0, cut) || '/';
}

/** An absolute path, and each folder above it. */
export function upFrom(path: string): string[] {
  const paths = [path];
  for (let at = path; at.length > 1; paths.push(at)) at = parentOf(at);
  return paths;
}

/** Whether `path` is `folder` or lies below it. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}

/** The deepest folder that holds everything a pattern can match. */
export function fixedPart(pattern: string): string {
  const first = pattern.search(wildcard);
  return first < 0 ? pattern : pattern.slice(0, pattern.lastIndexOf('/', first)) || '/';
}

/** A `*` that the name really holds is read as a wildcard too, which can only make a check stricter. */
export const matchesName = (pattern: string, name: string): boolean =>
  matchesPattern(pattern.split(wildcard).join('*'), name);

/** How a pattern can relate to a real path: name it, name something inside it, or name a folder around it. */
export function relate(pattern: string, path: string): { same: boolean; inside: boolean; around: boolean } {
  const wanted = segments(pattern);
  const names = segments(path);
  const found = { same: false, inside: false, around: false };
  let reached = [0];
  wanted.forEach((segment, index) => {
    if (reached.includes(names.length)) found.inside = true;
    if (segment === FOLDERS) {
      const from = Math.min(...reached);
      reached = [...names.keys(), names.length].filter((at) => at >= from);
      return;
    }
    // The shell's `*` passes over hidden names; a search such as `find` does not.
    const skipsHidden = segment.startsWith(NAME) && wanted[index - 1] !== FOLDERS;
    const matches = (name: string | undefined): boolean =>
      name !== undefined && !(skipsHidden && name.startsWith('.')) && matchesName(segment, name);
    reached = reached.filter((at) => matches(names[at])).map((at) => at + 1);
  });
  found.same = reached.includes(names.length);
  found.around = reached.some((at) => at < names.length);
  return found;
}
