import { isJsonObject, type JsonObject } from '../../core/operation/index.js';
import type { ToolLabel, Trait } from '../../core/pure.js';
import { namesDestination } from './names.js';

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

/**
 * A first label for a person to correct. Annotations are the server's own claims, so they go no further than this
 * draft, and even here they never make a result trusted.
 */
export function draftLabel(tool: string, definition: JsonObject): ToolLabel {
  const hints = isJsonObject(definition.annotations) ? definition.annotations : {};
  const traits: Trait[] = ['untrusted', 'sensitive'];
  if (hints.readOnlyHint !== true) traits.push('changes');
  if (hints.openWorldHint !== false) traits.push('sends');
  if (hints.readOnlyHint !== true && hints.destructiveHint !== false) traits.push('destroys');
  const destinations = Object.keys(argumentSchemas(definition)).filter(namesDestination);
  return { tool, traits, ...(destinations.length > 0 && { destinations }) };
}
