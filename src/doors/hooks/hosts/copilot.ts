// GitHub Copilot, in its CLI and in VS Code. The two share their files and events, and each has tools of its own.
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { isJsonList, isJsonObject, type Json, type JsonObject } from '../../../core/operation/index.js';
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
import { settingsIn } from '../files.js';
import { joinedCall, type Renaming, renamedCall, renamings, sameAs } from '../renaming.js';
import { mcpCall, toolCall } from '../tools.js';
import { decided, isRelayed } from './claude-code.js';

const heard = 'PreToolUse PostToolUse PostToolUseFailure UserPromptSubmit SessionStart';
const events = words(`${heard} SessionEnd Stop SubagentStart SubagentStop PreCompact ErrorOccurred Notification
  PermissionRequest UserPromptTransformed`);

export const copilotFolder = (user = homedir(), env = process.env): string =>
  env.COPILOT_HOME || join(user, '.copilot');

const patching: Renaming = ({ input, patch }) => ['apply_patch', { input, patch }];

/** The CLI reports three tools as `Edit`. */
const editing: Renaming = (input) => {
  const { path, command, ...change } = input;
  if (path === undefined) return patching(input);
  return command === 'view' ? ['Read', { file_path: path }] : ['Edit', { ...change, file_path: path }];
};

function searching({ query, includePattern: only, includeIgnoredFiles }: JsonObject): ReturnType<Renaming> {
  // VS Code tries a query both as it stands and as a regular expression.
  const pattern = `${query}|${String(query).replace(/[^\w\s]/g, '\\$&')}`;
  const place = typeof only === 'string' && isAbsolute(only) ? { path: only.replace(/\/[^/]*[*?{[].*/, '/') } : {};
  return ['Grep', { pattern, ...place, no_ignore: includeIgnoredFiles }];
}

/** Older releases obey `path`, and newer ones `paths`. */
const foldersIn = ({ path, paths }: JsonObject): Json => [paths ?? '.', path ?? []].flat();

const filesOf = (edits: Json | undefined): Json =>
  isJsonList(edits) ? edits.map((edit) => (isJsonObject(edit) ? (edit.filePath ?? null) : edit)) : null;

const tools = renamings({
  'Bash run_in_terminal runTerminalCommand': ({ command, description, explanation }) => [
    'Bash',
    { command, description: description ?? explanation },
  ],
  Read: ({ path }) => ['Read', { file_path: path }],
  Write: ({ path, file_text }) => ['Write', { file_path: path, content: file_text }],
  Edit: editing,
  Grep: ({ pattern, glob, output_mode, ...rest }) => ['Grep', { pattern, path: foldersIn(rest), glob, output_mode }],
  Glob: ({ pattern, ...rest }) => ['Glob', { pattern, path: foldersIn(rest) }],
  'read_bash list_bash get_terminal_output get_task_output': sameAs('BashOutput'),
  'stop_bash kill_terminal': sameAs('KillShell'),
  'Agent read_agent write_agent list_agents task_complete runSubagent search_subagent': sameAs('Task'),
  // `sql` works on the session's own list of tasks.
  'report_intent sql manage_todo_list think': sameAs('TodoWrite'),
  'tool_search_tool fetch_copilot_cli_documentation get_vscode_api': sameAs('ToolSearch'),
  skill: sameAs('Skill'),
  'ask_questions vscode_askQuestions': sameAs('AskUserQuestion'),

  'read_file view_image': ({ filePath }) => ['Read', { file_path: filePath }],
  'create_file createFile': ({ filePath, content }) => ['Write', { file_path: filePath, content }],
  create_directory: ({ dirPath }) => ['Edit', { file_path: dirPath }],
  'replace_string_in_file insert_edit_into_file edit_notebook_file': ({ filePath, explanation: _, ...change }) => [
    'Edit',
    { ...change, file_path: filePath },
  ],
  multi_replace_string_in_file: ({ replacements }) => ['Edit', { file_path: filesOf(replacements), replacements }],
  editFiles: ({ files, ...change }) => ['Edit', { ...change, file_path: filesOf(files) }],
  apply_patch: patching,
  list_dir: ({ path }) => ['Glob', { path }],
  file_search: ({ query }) => ['Glob', { pattern: query }],
  grep_search: searching,
  'semantic_search search_workspace_symbols list_code_usages get_errors test_search': sameAs('LSP'),
  fetch_webpage: ({ urls, query }) => ['WebFetch', { url: urls, prompt: query }],
});

function serversAt(cwd: string): string[] {
  const files = [join(copilotFolder(), 'mcp-config.json'), join(cwd, '.mcp.json'), join(cwd, '.github/mcp.json')];
  return ['github-mcp-server', ...files.flatMap((file) => Object.keys(settingsIn(file).mcpServers ?? {}))];
}

function callIn(event: JsonObject, cwd: string): ToolCall {
  const name = textAt(event, 'tool_name');
  // A patch comes as bare text.
  const input = typeof event.tool_input === 'string' ? { input: event.tool_input } : objectAt(event, 'tool_input');
  const renaming = tools.get(name);
  if (renaming) return renamedCall(renaming, input, cwd);
  const [, server, tool] = /^mcp_([^_]+)_(.+)$/s.exec(name) ?? [];
  if (tool) return mcpCall(server, tool, input, cwd);
  if (!name.includes('-')) return toolCall(name, input, cwd);
  return joinedCall(name, { servers: serversAt(cwd), sign: '-' }, input, cwd) ?? mcpCall(undefined, name, input, cwd);
}

function read(event: JsonObject): HookEvent {
  const name = optionalText(event, 'hookEventName') ?? textAt(event, 'hook_event_name');
  if (!words(heard).includes(name)) return otherEvent(name, events);
  const own = optionalText(event, 'sessionId') ?? textAt(event, 'session_id');
  // The CLI gives each sub-agent a session of its own, which must not start clean.
  const parent = optionalText(event, 'parent_agent_id');
  const cwd = optionalText(event, 'cwd') ?? process.cwd();
  if (name === 'SessionStart')
    return { type: 'start', conversation: own, source: event.source === 'resume' ? 'resume' : 'startup' };
  if (name === 'UserPromptSubmit') {
    const text = textAt(event, 'prompt');
    return { type: 'prompt', conversation: own, parent, text, isFromUser: !parent && !isRelayed(text), cwd };
  }
  const call = { conversation: parent ?? own, ...callIn(event, cwd) };
  if (name === 'PreToolUse') return { type: 'before', ...call };
  const result = event.tool_result ?? event.tool_response ?? event.error;
  return { type: 'after', ...call, failed: name !== 'PostToolUse', result };
}

export const copilot: Host = {
  read,
  events,
  // The CLI reads the first form, and VS Code the second.
  block: (reason) => ({ permissionDecision: 'deny', permissionDecisionReason: reason, ...decided('deny', reason) }),
  pass: () => undefined,
  settingsFile: '.github/hooks/proof-of-mandate.json',
  settings: (command, timeout) => ({ version: 1, hooks: forEvents(heard, { type: 'command', command, timeout }) }),
};
