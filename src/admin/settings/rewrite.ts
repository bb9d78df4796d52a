import { isDeepStrictEqual } from 'node:util';
import { InputError, isJsonList, isJsonObject, type Json, type JsonObject } from '../../core/operation/index.js';
import { json } from './json.js';
import type { Format, Path } from './text.js';
import { toml } from './toml.js';

const byteOrderMark = /^\uFEFF?/;

const formatOf = (file: string): Format => (file.endsWith('.toml') ? toml : json);

export function parseSettings(file: string, text: string): JsonObject {
  return formatOf(file).parse(text.replace(byteOrderMark, ''));
}

function editList(format: Format, text: string, path: Path, old: readonly Json[], wanted: readonly Json[]): string {
  const shorter = Math.min(old.length, wanted.length);
  let [head, tail] = [0, 0];
  while (tail < shorter && isDeepStrictEqual(old.at(-1 - tail), wanted.at(-1 - tail))) tail++;
  while (head + tail < shorter && isDeepStrictEqual(old[head], wanted[head])) head++;
  let edited = text;
  for (; head + tail < shorter; head++) edited = edit(format, edited, [...path, head], old[head], wanted[head] as Json);
  for (let at = old.length - tail - 1; at >= head; at--) edited = format.remove(edited, [...path, at]);
  const added = wanted.slice(head, wanted.length - tail);
  return added.length > 0 ? format.insert(edited, [...path, head], added) : edited;
}

function edit(format: Format, text: string, path: Path, old: Json | undefined, wanted: Json): string {
  if (isDeepStrictEqual(old, wanted)) return text;
  if (isJsonList(old) && isJsonList(wanted)) return editList(format, text, path, old, wanted);
  if (!isJsonObject(old) || !isJsonObject(wanted)) return format.set(text, path, wanted);
  let edited = text;
  // New keys go in first, while there is a neighbour to take the layout from.
  for (const [key, value] of Object.entries(wanted)) edited = edit(format, edited, [...path, key], old[key], value);
  for (const key of Object.keys(old)) if (!Object.hasOwn(wanted, key)) edited = format.remove(edited, [...path, key]);
  return edited;
}

/** The text that means `wanted`, with comments, order and layout kept wherever the value stays the same. */
export function rewriteSettings(file: string, text: string, wanted: JsonObject): string {
  const mark = byteOrderMark.exec(text)?.[0] ?? '';
  const edited = mark + edit(formatOf(file), text.slice(mark.length), [], parseSettings(file, text), wanted);
  if (!isDeepStrictEqual(parseSettings(file, edited), wanted))
    throw new InputError('it cannot be changed safely. Look for a key that is written twice');
  return edited;
}
