import { exactEncoding, isJsonList, isJsonObject, type Json } from '../operation/json.js';
import { limit } from '../operation/limits.js';
import type { Operation, OperationContext } from '../operation/operation.js';

/** `depth` is how far a value is taken apart into rows. What lies deeper stays on its row as JSON. */
type Part = { readonly title: string; readonly depth?: number };

const contextParts: Readonly<Record<keyof OperationContext, Part>> = {
  effect: { title: 'Kind of effect' },
  server: { title: 'Server' },
  builtin: { title: "The host's own tool" },
  cwd: { title: 'Working folder' },
  paths: { title: 'Real paths', depth: 1 },
  files: { title: 'Files (SHA-256)' },
  env: { title: 'Environment' },
  input: { title: 'Input' },
  facts: { title: 'Facts' },
  layers: { title: 'Resolved', depth: 2 },
  definition: { title: 'Tool definition', depth: 1 },
};

export function partsOf({ tool, args, context, ...others }: Operation): [Part, Json][] {
  const rest = new Map<string, unknown>(Object.entries(context));
  const parts: [Part, unknown][] = [
    [{ title: 'Tool' }, tool],
    [{ title: 'Arguments' }, args],
  ];
  for (const [key, part] of Object.entries(contextParts)) {
    parts.push([part, rest.get(key)]);
    rest.delete(key);
  }
  // The digest covers fields that this version does not know, so the view must as well.
  if (rest.size > 0) parts.push([{ title: 'Other context' }, Object.fromEntries(rest)]);
  if (Object.keys(others).length > 0) parts.push([{ title: 'Other fields' }, others]);
  return parts.filter((part): part is [Part, Json] => part[1] !== undefined);
}

export function* leavesOf(value: Json, depth = Number.POSITIVE_INFINITY, label = ''): Generator<[string, Json]> {
  const keys = isJsonObject(value) ? Object.keys(value).filter((key) => value[key] !== undefined) : [];
  if (depth > 0 && isJsonList(value) && value.length > 0) {
    for (const [index, element] of value.entries()) yield* leavesOf(element, depth - 1, `${label}[${index}]`);
  } else if (depth > 0 && isJsonObject(value) && keys.length > 0) {
    for (const key of keys.sort()) {
      const name = /^[A-Za-z_][\w-]*$/.test(key) ? key : JSON.stringify(key);
      yield* leavesOf(value[key] ?? null, depth - 1, label ? `${label}.${name}` : name);
    }
  } else yield [label, value];
}

/** Why nobody can approve the operation, or undefined when all of it can be shown. */
export function whyNotShowable(operation: Operation): string | undefined {
  const most = limit('approval_characters');
  let size = 0;
  for (const [{ depth }, part] of partsOf(operation)) {
    for (const [label, value] of leavesOf(part, depth)) {
      size += label.length + exactEncoding(value).length;
      if (size > most) {
        return `It takes more than ${most} characters to show, and nobody can approve what is not shown in full. Split it into smaller calls.`;
      }
    }
  }
  return undefined;
}
