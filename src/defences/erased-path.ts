import { sha256Hex } from '../core/pure.js';

export const isErasedName = (name: string): boolean => /^#[0-9a-f]{16}$/.test(name);

/** A path with a hash for each name. It tells whether a given path is at, above or below it, and spells none. */
export function erasedPath(path: string): string {
  return path.replace(/[^/]+/g, (name) => (isErasedName(name) ? name : `#${sha256Hex(name).slice(0, 16)}`));
}
