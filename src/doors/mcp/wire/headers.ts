import { ExactNumber, isJsonObject, type Json, type JsonObject } from '../../../core/operation/index.js';
import { revisionOf } from '../revision.js';
import { type Notification, objectAt } from './message.js';

// From revision 2026-07-28, HTTP headers repeat parts of the body for routers. A server must refuse a mismatch.

function nameField(method: string): string | undefined {
  if (/^(tools\/call|prompts\/get|events\/(poll|stream|subscribe|unsubscribe))$/.test(method)) return 'name';
  if (/^tasks\/(get|update|cancel)$/.test(method)) return 'taskId';
  return method === 'resources/read' ? 'uri' : undefined;
}

function* declaredParameters(schema: JsonObject, value: JsonObject): Generator<[string, Json | undefined]> {
  for (const [key, property] of Object.entries(objectAt(schema, 'properties'))) {
    if (!isJsonObject(property)) continue;
    const header = property['x-mcp-header'];
    if (typeof header === 'string') yield [`mcp-param-${header.toLowerCase()}`, value[key]];
    yield* declaredParameters(property, objectAt(value, key));
  }
}

/** The headers that must mirror a message, with their values before encoding. None under the older revisions. */
export function mirroredHeaders(message: Notification, definition?: JsonObject): [string, string][] {
  const revision = revisionOf(message);
  if (!revision) return [];
  const field = nameField(message.method);
  const headers: [string, Json | undefined][] = [
    ['mcp-protocol-version', revision],
    ['mcp-method', message.method],
    ['mcp-name', field && message.params?.[field]],
    ...declaredParameters(objectAt(definition, 'inputSchema'), objectAt(message.params, 'arguments')),
  ];
  return headers
    .filter(([, value]) => value instanceof ExactNumber || (value !== undefined && typeof value !== 'object'))
    .map(([name, value]) => [name, String(value)]);
}

const wrapped = /^=\?base64\?(.*)\?=$/;

export function encodeHeader(value: string): string {
  const plain = /^[\t -~]+$/.test(value) && value === value.trim() && !wrapped.test(value);
  return plain ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`;
}

export function headerHolds(header: string, value: string): boolean {
  const encoded = wrapped.exec(header)?.[1];
  return encoded === undefined ? header === value : encoded === Buffer.from(value).toString('base64');
}
