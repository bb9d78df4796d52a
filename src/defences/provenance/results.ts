import { isJsonList, isJsonObject, type Json, type JsonObject } from '../../core/operation/index.js';
import { fence } from './fence.js';

/** Given each part that can hold words, with the keys that do. It returns what takes the part's place. */
type Visit = (part: JsonObject, keys: readonly string[]) => JsonObject;

const listOf = (value: Json | undefined, key: string): JsonObject[] | undefined =>
  isJsonList(value) && value.every((each) => isJsonObject(each) && key in each) ? (value as JsonObject[]) : undefined;

function visitBlock(block: Json | undefined, visit: Visit): Json {
  if (isJsonList(block)) return block.map((each) => visitBlock(each, visit));
  if (!isJsonObject(block)) return block ?? null;
  if (block.type === 'resource_link') return visit(block, ['name', 'title', 'description']);
  if (block.type !== 'resource' || !isJsonObject(block.resource)) return visit(block, ['text']);
  return { ...block, resource: visit(block.resource, ['text']) };
}

/** Goes through a tool's result, a resource, a prompt or an error in MCP's shape. Anything else stays as it is. */
function visitParts(result: JsonObject, visit: Visit): JsonObject {
  const [content, contents] = [listOf(result.content, 'type'), listOf(result.contents, 'uri')];
  const messages = listOf(result.messages, 'role');
  const isPrompt = messages?.every(({ content }) => listOf([content ?? null].flat(), 'type'));
  if (typeof result.code === 'number' && result.code < 0 && !content && !contents && !isPrompt)
    return visit(result, ['message']);
  if (!content && !contents && !isPrompt) return result;
  return {
    ...(isPrompt ? visit(result, ['description']) : result),
    ...(content && { content: visitBlock(content, visit) }),
    ...(contents && { contents: contents.map((resource) => visit(resource, ['text'])) }),
    ...(isPrompt && { messages: messages?.map((each) => ({ ...each, content: visitBlock(each.content, visit) })) }),
  };
}

/** What a result says, out of its MCP envelope if it has one: structured data, or pieces of text and links. */
export function payloadsOf(result: unknown): unknown[] {
  if (!isJsonObject(result)) return [result];
  const isTools = listOf(result.content, 'type') !== undefined;
  if (isTools && result.structuredContent !== undefined) return [result.structuredContent];
  const payloads: unknown[] = isTools ? [] : [result];
  visitParts(result, (part, [key]) => {
    if (part.type === 'resource_link') payloads.push(part);
    else if (key === 'text' && typeof part.text === 'string') payloads.push(part.text);
    return part;
  });
  return payloads;
}

/** Fences a text result, or the words in an MCP result. Structured data keeps the shape that its caller expects. */
export function fenceResult(result: unknown, source: string): unknown {
  if (typeof result === 'string') return fence(result, source);
  if (!isJsonObject(result)) return result;
  return visitParts(result, (part, keys) => {
    const fenced = keys.flatMap((key) => (typeof part[key] === 'string' ? [[key, fence(part[key], source)]] : []));
    return { ...part, ...Object.fromEntries(fenced) };
  });
}
