import { isJsonList, isJsonObject, type Json, limit, stringifyJson, textsIn } from '../../core/operation/index.js';
import { randomHex } from '../../core/pure.js';
import { type Memory, newest, type Origin } from './memory.js';

const handlePattern = /\{\{handle:([0-9a-f]{16})\}\}/g;

/** Each handle counts as at least this much, which bounds their number too. */
const leastBytes = 16 * 1024;

/** A value that the acting model may use and not see, with the content that it came from. */
export interface Held extends Origin {
  readonly json: string;
}

/** What the acting model holds in place of a value. The id is random, so it says nothing of the value. */
export function handleOf(id: string): string {
  return `{{handle:${id}}}`;
}

/** The memory with one more handle, and that handle. The newest stays, so that a handle is never taken for text. */
export function withHandle(memory: Memory, { origin, receipt }: Origin, json: string): [Memory, string] {
  const unsaved: Held = { origin, receipt, json };
  const added = { id: randomHex(8), size: Math.max(json.length, leastBytes), unsaved };
  const kept = newest(memory.handles, limit('handle_bytes') - added.size, ({ size }) => size);
  return [{ ...memory, handles: [...kept, added] }, handleOf(added.id)];
}

/** The id of each handle in a value, as often as it is used. */
export function handlesIn(value: unknown): string[] {
  return [...textsIn(value)].flatMap((text) => [...text.matchAll(handlePattern)].map(([, id = '']) => id));
}

export function fillText(text: string, values: ReadonlyMap<string, Json>): string {
  const written = (value: Json | undefined): string => (typeof value === 'string' ? value : stringifyJson(value));
  return text.replace(handlePattern, (_, id: string) => written(values.get(id)));
}

/** A handle alone becomes its value, with its type; inside a text it becomes text. Values are not searched again. */
export function substitute(value: Json, values: ReadonlyMap<string, Json>): Json {
  if (isJsonList(value)) return value.map((element) => substitute(element, values));
  if (isJsonObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, substitute(member, values)]));
  }
  if (typeof value !== 'string') return value;
  const [first] = handlesIn(value);
  if (first !== undefined && value === handleOf(first)) return values.get(first) ?? null;
  return fillText(value, values);
}
