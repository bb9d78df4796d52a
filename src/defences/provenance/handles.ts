import { isJsonList, isJsonObject, type Json, stringifyJson } from '../../core/operation/json.js';
import { textsIn } from '../../core/operation/texts.js';

const handlePattern = /\{\{handle:([0-9a-f]{16})\}\}/g;

/** What the acting model holds in place of a value. The id is random, so it says nothing of the value. */
export function handleOf(id: string): string {
  return `{{handle:${id}}}`;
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
