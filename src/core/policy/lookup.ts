import { isJsonList, isJsonObject, type Json } from '../operation/json.js';
import { folded } from '../operation/text.js';

/** What a dotted path leads to. Lists on the way are opened, so it can be several values. */
export interface Found {
  readonly values: Json[];
  /** Some branch has nothing there: no key, null or an empty list. */
  missing: boolean;
  /** Some branch has a plain value where the path goes on. */
  blocked: boolean;
  /** A key that a tool could take for this one: another letter case, or the dotted path as one key. */
  lookalike?: string;
}

export type Lookup = (root: Json | undefined) => Found;

export function compileLookup(path: string): Lookup {
  const keys = path.split('.');
  const foldedKeys = keys.map(folded);
  const walk = (value: Json | undefined, depth: number, found: Found): void => {
    const key = keys[depth];
    if (isJsonList(value)) {
      if (value.length === 0) found.missing = true;
      for (const element of value) walk(element, depth, found);
    } else if (value === undefined || (value === null && key !== undefined)) found.missing = true;
    else if (key === undefined) found.values.push(value);
    else if (isJsonObject(value)) {
      for (const other in value) {
        if (other === key) continue;
        const spelling = folded(other);
        const flattened = depth + 1 < keys.length && spelling.startsWith(`${foldedKeys[depth]}.`);
        if (flattened || spelling === foldedKeys[depth]) found.lookalike = other;
      }
      walk(Object.hasOwn(value, key) ? value[key] : undefined, depth + 1, found);
    } else found.blocked = true;
  };
  return (root) => {
    const found: Found = { values: [], missing: false, blocked: false };
    walk(root, 0, found);
    return found;
  };
}

/** The value, when the path leads to exactly one and nothing could be taken for it. */
export function soleValue({ values, missing, blocked, lookalike }: Found): Json | undefined {
  return values.length === 1 && !missing && !blocked && lookalike === undefined ? values[0] : undefined;
}

/** Finds the first argument that none of the dotted paths lists. All that is below a listed path is listed. */
export function compileUnlisted(paths: readonly string[]): (args: Json) => string | undefined {
  const listed = new Set(paths);
  const above = new Set(paths.flatMap((path) => [...path.matchAll(/\./g)].map(({ index }) => path.slice(0, index))));
  const walk = (value: Json | undefined, prefix: string): string | undefined => {
    if (isJsonList(value)) {
      for (const element of value) {
        const unlisted = walk(element, prefix);
        if (unlisted !== undefined) return unlisted;
      }
    } else if (isJsonObject(value)) {
      for (const key in value) {
        const path = prefix + key;
        if (key.includes('.')) return path;
        if (listed.has(path)) continue;
        const unlisted = above.has(path) ? walk(value[key], `${path}.`) : path;
        if (unlisted !== undefined) return unlisted;
      }
    } else if (value !== null) return prefix.slice(0, -1);
    return undefined;
  };
  return (args) => walk(args, '');
}
