import { isJsonObject, type JsonObject } from '../../core/operation/index.js';

/** The arguments that an MCP tool definition declares, by name. */
export function argumentSchemas(definition: JsonObject | undefined): JsonObject {
  const properties = isJsonObject(definition?.inputSchema) ? definition.inputSchema.properties : undefined;
  return isJsonObject(properties) ? properties : {};
}

/** Whether the definition declares arguments, and the dotted path begins with none of them. */
export function lackedBy(definition: JsonObject | undefined, path: string): boolean {
  const names = Object.keys(argumentSchemas(definition));
  return names.length > 0 && !names.includes(path.split('.')[0] ?? '');
}
