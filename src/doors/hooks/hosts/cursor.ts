import { isJsonList, isJsonObject, type JsonObject, parseJson } from '../../../core/operation/index.js';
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

const events = words(`preToolUse postToolUse postToolUseFailure beforeShellExecution afterShellExecution
  beforeMCPExecution afterMCPExecution beforeReadFile beforeSubmitPrompt
  sessionStart sessionEnd stop preCompact subagentStart subagentStop afterAgentResponse afterAgentThought
  afterFileEdit beforeTabFileRead afterTabFileEdit workspaceOpen`);
const toolEvents = /^(preToolUse|postToolUse(Failure)?|(before|after)(Shell|MCP)Execution|beforeReadFile)$/;

/** Cursor passes the arguments of an MCP tool as JSON inside a string. */
function inputOf(event: JsonObject): JsonObject {
  const { tool_input: given } = event;
  const parsed = typeof given === 'string' ? parseJson(given || '{}') : given;
  return isJsonObject(parsed) ? parsed : objectAt(event, 'tool_input');
}

function folderOf(event: JsonObject): string {
  const [root] = isJsonList(event.workspace_roots) ? event.workspace_roots : [];
  return optionalText(event, 'cwd') ?? (typeof root === 'string' ? root : process.cwd());
}

function callIn(name: string, event: JsonObject): ToolCall {
  const cwd = folderOf(event);
  if (name.includes('Shell')) return toolCall('Shell', { command: textAt(event, 'command') }, cwd);
  if (name === 'beforeReadFile') return toolCall('Read', { file_path: textAt(event, 'file_path') }, cwd);
  const given = textAt(event, 'tool_name');
  const [, server, tool] = /^MCP:(?:([^:]+):)?(.+)$/s.exec(given) ?? [];
  if (!tool && !name.includes('MCP')) return toolCall(given, inputOf(event), cwd);
  return mcpCall(optionalText(event, 'mcp_server_name') ?? server, tool ?? given, inputOf(event), cwd);
}

function read(event: JsonObject): HookEvent {
  const name = textAt(event, 'hook_event_name');
  if (name !== 'beforeSubmitPrompt' && !toolEvents.test(name)) return otherEvent(name, events);
  const conversation = textAt(event, 'conversation_id');
  if (name === 'beforeSubmitPrompt')
    return { type: 'prompt', conversation, text: textAt(event, 'prompt'), isFromUser: true, cwd: folderOf(event) };
  const call = callIn(name, event);
  if (/^(pre|before)/.test(name)) return { type: 'before', conversation, ...call };
  const result = event.tool_output ?? event.output ?? event.result_json ?? event.error_message;
  const interrupted = event.is_interrupt === true || event.failure_type === 'timeout';
  return { type: 'after', conversation, ...call, failed: name === 'postToolUseFailure', interrupted, result };
}

export const cursor: Host = {
  read,
  events,
  block: (reason) => ({ permission: 'deny', user_message: reason, agent_message: reason }),
  // Under `failClosed`, no output counts as a failure.
  pass: ({ type }) => (type === 'prompt' ? { continue: true } : {}),
  settingsFile: '.cursor/hooks.json',
  settings(command, timeout) {
    const entry = { command, timeout, failClosed: true };
    // Only the MCP events name the server, so MCP tools go through those, and are not judged twice.
    const tools = forEvents('preToolUse postToolUse postToolUseFailure', { ...entry, matcher: '^(?!MCP:)' });
    return {
      version: 1,
      hooks: { ...tools, ...forEvents('beforeMCPExecution afterMCPExecution beforeSubmitPrompt', entry) },
    };
  },
};
