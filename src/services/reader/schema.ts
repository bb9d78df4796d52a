import { isJsonList, isJsonObject, type Json, type JsonObject } from '../../core/operation/index.js';

const handle: JsonObject = { type: 'string', description: 'A handle.' };
const constraints = ['enum', 'const', 'format', 'pattern', 'minLength', 'maxLength'];

function orHandle(schema: Json): Json {
  if (!isJsonObject(schema)) return schema;
  const anyText = schema.type === 'string' && !constraints.some((keyword) => keyword in schema);
  return anyText ? schema : { anyOf: [acceptingHandles(schema), handle] };
}

function eachOf(schemas: JsonObject, change: (schema: Json) => Json): JsonObject {
  return Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, change(schema)]));
}

/** A tool's input schema as the actor needs it: a model that must write a number or an address cannot write a handle. */
export function acceptingHandles(schema: JsonObject): JsonObject {
  const within = (inner: Json): Json => (isJsonObject(inner) ? acceptingHandles(inner) : inner);
  const widened = Object.entries(schema).map(([keyword, value]): [string, Json] => {
    if (keyword === 'items' || keyword === 'additionalProperties') return [keyword, orHandle(value)];
    if (keyword === 'properties' && isJsonObject(value)) return [keyword, eachOf(value, orHandle)];
    if (['$defs', 'definitions'].includes(keyword) && isJsonObject(value)) return [keyword, eachOf(value, within)];
    if (['anyOf', 'oneOf', 'allOf'].includes(keyword) && isJsonList(value)) return [keyword, value.map(within)];
    return [keyword, value];
  });
  return Object.fromEntries(widened);
}
