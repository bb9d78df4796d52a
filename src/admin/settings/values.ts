import { isJsonList, isJsonObject, type Json, type JsonObject } from '../../core/operation/index.js';

/** The object at this path, or an empty one. */
export function objectIn(value: Json | undefined, ...path: readonly string[]): JsonObject {
  const found = path.reduce((parent, key) => (isJsonObject(parent) ? parent[key] : undefined), value);
  return isJsonObject(found) ? found : {};
}

export const listIn = (value: Json | undefined): readonly Json[] => (isJsonList(value) ? value : []);

export function withValue(object: JsonObject, [key = '', ...rest]: readonly string[], value: Json): JsonObject {
  return { ...object, [key]: rest.length > 0 ? withValue(objectIn(object, key), rest, value) : value };
}

export function without(object: JsonObject, keys: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

/** Sets each key whose list or object holds something, and drops the others. */
export function withFilled(
  object: JsonObject,
  values: Readonly<Record<string, JsonObject | readonly Json[]>>,
): JsonObject {
  const empty = Object.entries(values).flatMap(([key, value]) => (Object.keys(value).length > 0 ? [] : key));
  return without({ ...object, ...values }, empty);
}
