// What Claude Code and Codex keep of a conversation, read as the events that their hooks would have sent.
import {
  InputError,
  isJsonList,
  isJsonObject,
  type Json,
  type JsonObject,
  parseJsonLine,
} from '../../core/operation/index.js';
import { hostNamed } from '../../doors/hooks/hosts.js';
import type { Episode, Step } from './episode.js';

export interface Transcript extends Episode {
  /** Where the agent was started. */
  readonly cwd: string;
}

export interface Reading {
  /** One for each conversation that made a call. */
  readonly transcripts: readonly Transcript[];
  /** Lines and calls that could not be read. */
  readonly skipped: number;
}

const objectOf = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {});
const blocksOf = (value: Json | undefined): JsonObject[] => (isJsonList(value) ? value.map(objectOf) : []);
const textOf = (content: Json | undefined): string =>
  typeof content === 'string'
    ? content
    : blocksOf(content)
        .flatMap(({ text }) => text ?? [])
        .join('\n');

const codexLines = /^(session_meta|turn_context|response_item|event_msg|compacted)$/;

/** Whether the line is of a host's transcript, be it only its bookkeeping. */
export const isOfTranscript = (line: Json): boolean =>
  isJsonObject(line) &&
  typeof line.type === 'string' &&
  !('steps' in line) &&
  ['sessionId', 'uuid', 'leafUuid', 'messageId', 'message', 'payload'].some((key) => key in line);

class Conversation {
  readonly steps: Step[] = [];
  start?: string;
  #cwd?: string;
  #said: string[] = [];
  readonly #places = new Map<Json | undefined, number>();

  moveTo(cwd: Json | undefined): void {
    if (typeof cwd !== 'string') return;
    this.#cwd = cwd;
    this.start ??= cwd;
  }

  #read(event: JsonObject) {
    return hostNamed('claude-code').read({ session_id: 'replay', cwd: this.#cwd ?? process.cwd(), ...event });
  }

  hear(prompt: string): void {
    const event = this.#read({ hook_event_name: 'UserPromptSubmit', prompt });
    if (event.type === 'prompt' && event.isFromUser && prompt !== '') this.#said.push(prompt);
  }

  call(id: Json | undefined, tool_name: Json = null, tool_input: Json = null): void {
    // A resumed conversation repeats its earlier lines.
    if (id !== undefined && this.#places.has(id)) return;
    const event = this.#read({ hook_event_name: 'PreToolUse', tool_name, tool_input });
    if (event.type !== 'before') return;
    this.#places.set(id, this.steps.length);
    const prompt = this.#said.splice(0).join('\n') || undefined;
    this.steps.push({ ...event.request, args: event.request.args as JsonObject, prompt });
  }

  end(id: Json | undefined, result: Json | undefined, hasFailed = false): void {
    const at = this.#places.get(id) ?? -1;
    const step = this.steps[at];
    if (step) this.steps[at] = { ...step, [hasFailed ? 'error' : 'result']: result };
  }
}

function readClaude(line: JsonObject, conversation: Conversation): void {
  const { content } = objectOf(line.message);
  conversation.moveTo(line.cwd);
  const isTyped = line.type === 'user' && !line.isMeta && !line.isSidechain && !line.isCompactSummary;
  if (isTyped) conversation.hear(textOf(content));
  for (const block of blocksOf(content)) {
    if (block.type === 'tool_use') conversation.call(block.id, block.name, block.input);
    else if (block.type === 'tool_result')
      conversation.end(block.tool_use_id, line.toolUseResult ?? block.content, block.is_error === true);
  }
}

function readCodex(item: JsonObject, conversation: Conversation): void {
  const { type, call_id: id, name, namespace = '' } = item;
  conversation.moveTo(type === undefined ? item.cwd : undefined);
  if (type === 'message' && item.role === 'user') {
    // The host sends its own notes and the project's instructions in the user's role too.
    const text = textOf(item.content);
    if (!/^\s*(<|# AGENTS\.md)/.test(text)) conversation.hear(text);
  } else if (type === 'local_shell_call') conversation.call(id, 'shell', objectOf(item.action));
  else if (type === 'custom_tool_call') {
    if (name !== 'apply_patch') throw new InputError('Which tools a script called is not on record.');
    conversation.call(id, name, { input: item.input ?? null });
  } else if (type === 'function_call' && name !== 'write_stdin') {
    const prefix = String(namespace ?? '').replace(/^(mcp__.*?)(__)?$/, '$1__');
    conversation.call(id, prefix + String(name), parseJsonLine(String(item.arguments)));
  } else if (String(type).endsWith('_call_output')) conversation.end(id, item.output);
}

/** Reads as far as it can: a file may be cut short, or hold several conversations of either host. */
export async function readTranscripts(lines: AsyncIterable<string>): Promise<Reading> {
  const conversations = new Map<Json, Conversation>();
  const named = (id: Json): Conversation =>
    conversations.get(id) ?? (conversations.set(id, new Conversation()).get(id) as Conversation);
  let ofCodex: Json = 'codex';
  let skipped = 0;
  for await (const text of lines) {
    if (text.trim() === '') continue;
    try {
      const line = objectOf(parseJsonLine(text));
      if (!isOfTranscript(line)) skipped += 1;
      else if (codexLines.test(String(line.type))) {
        const item = objectOf(line.payload);
        if (line.type === 'session_meta') ofCodex = String(item.id ?? conversations.size);
        if (line.type !== 'event_msg') readCodex(item, named(ofCodex));
      } else readClaude(line, named(String(line.sessionId ?? 'claude-code')));
    } catch {
      skipped += 1;
    }
  }
  const transcripts = [...conversations].flatMap(([id, { steps, start = process.cwd() }]) =>
    steps.length > 0 ? { id, cwd: start, steps } : [],
  );
  return { transcripts, skipped };
}
