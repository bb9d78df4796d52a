// A server words one definition differently from release to release of its SDK, and for each revision of MCP. Only
// differences that give a model nothing new to read are taken out.
import { exactEncoding, isJsonList, isJsonObject, type Json, type JsonObject } from '../../core/operation/index.js';

const holdsSchemas = /^(items|prefixItems|additionalProperties|propertyNames|not|anyOf|oneOf|allOf|if|then|else)$/;
const namesSchemas = /^(properties|patternProperties|\$defs|definitions)$/;
const dialect = /^https?:\/\/json-schema\.org\/(draft-0[467]|draft\/20(19-09|20-12))\/schema#?$/;

/** What holds where nothing is said. */
const usual: Readonly<Record<string, JsonObject>> = {
  schema: { required: [], properties: {}, additionalProperties: {} },
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  execution: { taskSupport: 'forbidden' },
  tool: { annotations: {}, execution: {} },
};

function withoutUsual(kind: string, object: JsonObject): JsonObject {
  const isUsual = (key: string, value: Json): boolean =>
    Object.hasOwn(usual[kind] ?? {}, key) && exactEncoding(value) === exactEncoding(usual[kind]?.[key]);
  return Object.fromEntries(Object.entries(object).filter(([key, value]) => !isUsual(key, value)));
}

const mapped = (object: JsonObject, change: (value: Json, key: string) => Json): JsonObject =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

function inKeyword(value: Json, keyword: string): Json {
  if (/^(required|enum|type)$/.test(keyword) && isJsonList(value))
    return value.toSorted((one, other) => (exactEncoding(one) < exactEncoding(other) ? -1 : 1));
  if (namesSchemas.test(keyword) && isJsonObject(value)) return mapped(value, plainSchema);
  return holdsSchemas.test(keyword) ? plainSchema(value) : value;
}

function plainSchema(schema: Json): Json {
  if (isJsonList(schema)) return schema.map(plainSchema);
  if (!isJsonObject(schema)) return schema === true ? {} : schema;
  const { $schema, ...rest } = schema;
  return withoutUsual(
    'schema',
    mapped(typeof $schema === 'string' && dialect.test($schema) ? rest : schema, inKeyword),
  );
}

export function meaningOf({ _meta, ...definition }: JsonObject): JsonObject {
  const plain = mapped(definition, (value, key) => {
    if (key === 'inputSchema' || key === 'outputSchema') return plainSchema(value);
    return (key === 'annotations' || key === 'execution') && isJsonObject(value) ? withoutUsual(key, value) : value;
  });
  return withoutUsual('tool', plain);
}
