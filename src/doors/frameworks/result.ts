// A framework's result in the one shape that the guard reads, MCP's, and back. It is also what is kept for a call that
// is entered again, so it holds all that rebuilding the result needs.

import { isJsonObject, type JsonObject } from '../../core/operation/index.js';
import { causeKey } from '../../core/pure.js';

export interface ToolResult<Shell = never> {
  /** What the model reads: text, content blocks or data. */
  readonly content: unknown;
  readonly failed?: boolean;
  /** The error of a failure, where the framework has turned it into the content. */
  readonly cause?: unknown;
  /** What the framework carries around the content, such as an artifact. */
  readonly shell?: Shell;
}

const mark = 'proof-of-mandate/form';

type Form = 'text' | 'block' | 'blocks' | 'data';

const isText = (part: unknown): boolean =>
  isJsonObject(part) && /^(input_|output_)?text(-plain)?$/.test(String(part.type)) && typeof part.text === 'string';

/** Records of data can have a `type` too, so a list counts as blocks only if it holds some text. */
function formOf(content: unknown): Form {
  if (typeof content === 'string') return 'text';
  if (!Array.isArray(content)) return isText(content) ? 'block' : 'data';
  return content.some(isText) && content.every((part) => isJsonObject(part) && 'type' in part) ? 'blocks' : 'data';
}

const blockKey =
  /^(type|text|id|index|annotations|extras|cache_control|provider\w+|structuredContent|_?meta|mime_?[tT]ype)$/;

/** A chat message may look like a block. It is fenced as one, and its other fields are still found. */
const isRecord = (part: unknown): boolean =>
  isText(part) && !Object.keys(Object(part)).every((key) => blockKey.test(key));

/** The shell without bytes. One that has no JSON form is left out: the model never reads it. */
function keepable(shell: unknown): unknown {
  function withoutBytes(this: Record<string, unknown>, key: string, value: unknown): unknown {
    return ArrayBuffer.isView(this[key]) ? undefined : value;
  }
  try {
    return shell && JSON.parse(JSON.stringify(shell, withoutBytes));
  } catch {
    return undefined;
  }
}

export function pack({ content, failed, cause, shell }: ToolResult<unknown>): unknown {
  const form = formOf(content);
  // Outside data that bears our mark is packed too, or it could pass for a shell.
  const plain = form === 'text' || (form === 'data' && !(isJsonObject(content) && mark in content));
  if (plain && !failed && !shell) return content;
  const parts = { text: [{ type: 'text', text: content }], block: [content], blocks: content, data: [] }[form];
  const structuredContent = form === 'data' || [content].flat().some(isRecord) ? content : undefined;
  const packed = { content: parts, structuredContent, isError: failed || undefined, shell: keepable(shell) };
  return Object.defineProperty({ ...packed, [mark]: form }, causeKey, { value: cause });
}

export function unpack<Shell>(packed: unknown): ToolResult<Shell> {
  if (!isJsonObject(packed) || !(mark in packed)) return { content: packed };
  const blocks = packed.content as JsonObject[];
  const forms = { text: blocks[0]?.text, block: blocks[0], blocks, data: packed.structuredContent };
  return { content: forms[packed[mark] as Form], failed: packed.isError === true, shell: packed.shell as Shell };
}
