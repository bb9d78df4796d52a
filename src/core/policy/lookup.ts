import { isJsonList, isJsonObject, type Json, type JsonObject } from '../operation/json.js';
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

/** A rule may list as many arguments as a call has keys, so the keys of a frozen object are gone through only once. */
const spellings = new WeakMap<JsonObject, Map<string, string[]>>();

/** An object's keys by their folded spelling. A dotted key also stands under its first part and a dot. */
function spellingsIn(object: JsonObject): Map<string, string[]> {
  const known = spellings.get(object);
  if (known) return known;
  const found = new Map<string, string[]>();
  for (const key in object) {
    const spelling = folded(key).replace(/\..*/s, '.');
    if (!found.get(spelling)?.push(key)) found.set(spelling, [key]);
  }
  if (Object.isFrozen(object)) spellings.set(object, found);
  return found;
}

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
      const spelled = spellingsIn(value);
      const flattened = depth + 1 < keys.length ? spelled.get(`${foldedKeys[depth]}.`)?.at(-1) : undefined;
      const other = flattened ?? spelled.get(foldedKeys[depth] as string)?.findLast((one) => one !== key);
      if (other !== undefined) found.lookalike = other;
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

/** Finds the arguments that none of the dotted paths lists. All that is below a listed path is listed. */
export function compileUnlisted(paths: readonly string[]): (args: Json) => Iterable<string> {
  const listed = new Set(paths);
  const above = new Set(paths.flatMap((path) => [...path.matchAll(/\./g)].map(({ index }) => path.slice(0, index))));
  function* walk(value: Json | undefined, prefix: string): Generator<string> {
    if (isJsonList(value)) for (const element of value) yield* walk(element, prefix);
    else if (isJsonObject(value)) {
      for (const key in value) {
        const path = prefix + key;
        if (key.includes('.') || !(listed.has(path) || above.has(path))) yield path;
        else if (!listed.has(path)) yield* walk(value[key], `${path}.`);
      }
    } else if (value !== null) yield prefix.slice(0, -1);
  }
  return (args) => walk(args, '');
}
