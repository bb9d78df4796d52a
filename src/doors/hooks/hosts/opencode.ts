// OpenCode has no hooks of commands. Its events come from our plugin, `opencode-plugin.ts`.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isJsonList, type JsonObject } from '../../../core/operation/index.js';
import { ownCode } from '../../../defences/shell/places.js';
import {
  type HookEvent,
  type Host,
  objectAt,
  optionalText,
  otherEvent,
  type ToolCall,
  textAt,
  words,
} from '../event.js';
import { joinedCall, renamedCall, renamings, sameAs } from '../renaming.js';
import { toolCall } from '../tools.js';

const heard = words('chat.message tool.execute.before tool.execute.after');
const events = [
  ...heard,
  ...words(`chat.params chat.headers permission.ask command.execute.before shell.env tool.definition
    experimental.chat.messages.transform experimental.chat.system.transform experimental.provider.small_model
    experimental.session.compacting experimental.compaction.autocontinue experimental.text.complete`),
];

const tools = renamings({
  bash: ({ command, workdir, description }) => ['Bash', { command, workdir, description }],
  read: ({ filePath }) => ['Read', { file_path: filePath }],
  write: ({ filePath, content }) => ['Write', { file_path: filePath, content }],
  edit: ({ filePath, ...change }) => ['Edit', { ...change, file_path: filePath }],
  'apply_patch patch': ({ patchText }) => ['apply_patch', { input: patchText }],
  'glob list': ({ pattern, path }) => ['Glob', { pattern, path }],
  grep: ({ pattern, path, include }) => ['Grep', { pattern, path, include }],
  webfetch: ({ url }) => ['WebFetch', { url }],
  'websearch codesearch': sameAs('WebSearch'),
  task: sameAs('Task'),
  'todowrite todoread invalid': sameAs('TodoWrite'),
  question: sameAs('AskUserQuestion'),
  skill: sameAs('Skill'),
  lsp: sameAs('LSP'),
  plan_enter: sameAs('EnterPlanMode'),
  plan_exit: sameAs('ExitPlanMode'),
});

function callIn(event: JsonObject, cwd: string): ToolCall {
  const [name, input] = [textAt(event, 'tool_name'), objectAt(event, 'tool_input')];
  const renaming = tools.get(name);
  if (renaming) return renamedCall(renaming, input, cwd);
  const servers = isJsonList(event.servers) ? event.servers.map((key) => String(key).replace(/[^\w-]/g, '_')) : [];
  return joinedCall(name, { servers, sign: '_' }, input, cwd) ?? toolCall(name, input, cwd);
}

function read(event: JsonObject): HookEvent {
  const name = textAt(event, 'hook_event_name');
  if (!heard.includes(name)) return otherEvent(name, events);
  const [conversation, cwd] = [textAt(event, 'session_id'), textAt(event, 'cwd')];
  if (name === 'chat.message') {
    const [text, attached] = [textAt(event, 'prompt'), optionalText(event, 'attached')];
    return { type: 'prompt', conversation, text, attached, isFromUser: text !== '', cwd };
  }
  const call = { conversation, ...callIn(event, cwd) };
  if (name === 'tool.execute.before') return { type: 'before', ...call };
  return { type: 'after', ...call, failed: 'error' in event, result: event.error ?? event.result };
}

export const opencode: Host = {
  read,
  events,
  block: (reason) => ({ decision: 'deny', reason }),
  pass: () => ({}),
  settingsFile: '.opencode/opencode.json',
  settings: (command) => ({ plugin: [[pathToFileURL(join(ownCode, 'opencode.js')).href, { command }]] }),
};
