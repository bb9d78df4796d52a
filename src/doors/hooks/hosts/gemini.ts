import { isJsonObject, type JsonObject } from '../../../core/operation/index.js';
import {
  forEvents,
  type HookEvent,
  type Host,
  objectAt,
  optionalText,
  otherEvent,
  type ToolCall,
  textAt,
  words,
} from '../event.js';
import { mcpCall, toolCall } from '../tools.js';

const events = words(`SessionStart BeforeAgent BeforeTool AfterTool
  AfterAgent BeforeModel AfterModel BeforeToolSelection SessionEnd Notification PreCompress`);

/** What `@file` and `@resource` bring follows this line. */
const referenced = '--- Content from referenced files ---';

function callIn(event: JsonObject): ToolCall {
  const name = textAt(event, 'tool_name');
  const input = objectAt(event, 'tool_input');
  const cwd = optionalText(event, 'cwd') ?? process.cwd();
  const { mcp_context: mcp } = event;
  if (isJsonObject(mcp)) return mcpCall(textAt(mcp, 'server_name'), textAt(mcp, 'tool_name'), input, cwd);
  const [, server, tool] = /^mcp_([^_]+)_(.+)$/s.exec(name) ?? [];
  return tool ? mcpCall(server, tool, input, cwd) : toolCall(name, input, cwd);
}

function read(event: JsonObject): HookEvent {
  const name = textAt(event, 'hook_event_name');
  if (!/^(SessionStart|BeforeAgent|BeforeTool|AfterTool)$/.test(name)) return otherEvent(name, events);
  const conversation = textAt(event, 'session_id');
  if (name === 'SessionStart')
    return { type: 'start', conversation, source: optionalText(event, 'source') ?? 'startup' };
  if (name === 'BeforeAgent') {
    const [text = '', ...rest] = textAt(event, 'prompt').split(referenced);
    const attached = rest.join('') || undefined;
    return { type: 'prompt', conversation, text, attached, isFromUser: true, cwd: optionalText(event, 'cwd') };
  }
  if (name === 'BeforeTool') return { type: 'before', conversation, ...callIn(event) };
  const response = isJsonObject(event.tool_response) ? event.tool_response : { llmContent: event.tool_response };
  return { type: 'after', conversation, ...callIn(event), failed: 'error' in response, result: response.llmContent };
}

export const gemini: Host = {
  read,
  events,
  block: (reason) => ({ decision: 'deny', reason }),
  // With nothing on standard output, Gemini CLI would take standard error for the answer.
  pass: () => ({}),
  settingsFile: '.gemini/settings.json',
  settings: (command, seconds) => ({
    hooks: forEvents('BeforeTool AfterTool BeforeAgent SessionStart', {
      hooks: [{ name: 'proof-of-mandate', type: 'command', command, timeout: seconds * 1000 }],
    }),
  }),
};
