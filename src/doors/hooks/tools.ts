// Each host's calls, translated to the tools and arguments that mandates name.

import {
  InputError,
  isJsonList,
  type Json,
  type JsonObject,
  quoted,
  unknownServer,
} from '../../core/operation/index.js';
import { ambiguous, commandKeys, folderKeys, keyAmong } from '../../defences/shell/reading/arguments.js';
import { patchedFiles } from '../../defences/shell/reading/patch.js';
import { absolute } from '../../defences/shell/reading/pattern.js';
import { usualName } from '../../services/issuing/host-tools.js';
import { objectAt, optionalText, type ToolCall, textAt } from './event.js';

function without(input: JsonObject, keys: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(input).filter(([key]) => !keys.includes(key)));
}

const isTexts = (value: Json | undefined): value is readonly string[] =>
  isJsonList(value) && value.length > 0 && value.every((item) => typeof item === 'string');

/** Arguments that other hosts have. This tool would ignore them, and do something else than was judged. */
const foreignKeys = new Map(
  Object.entries({
    run_shell_command: 'cwd workdir working_directory',
    Shell: 'workdir dir_path directory',
    'shell shell_command exec_command': 'cwd working_directory dir_path directory',
    apply_patch: folderKeys.join(' '),
    grep_search: 'path glob output_mode',
    search_file_content: 'glob output_mode',
  }).flatMap(([names, keys]) => names.split(' ').map((name) => [name, keys.split(' ')])),
);
const fileKeys = ['file_path', 'notebook_path', 'absolute_path', 'path', 'paths', 'include', 'target_file'];

function folderIn(input: JsonObject, keys: readonly string[]): string | undefined {
  const key = keyAmong(input, keys);
  if (key && !keys.includes(key)) throw ambiguous(`a tool may or may not take ${quoted(key)} for its folder`);
  return key && textAt(input, key);
}

function textsAmong(input: JsonObject, keys: readonly string[]): string | readonly string[] {
  const key = keyAmong(input, keys) ?? keys[0] ?? '';
  const given = input[key];
  return isTexts(given) ? given : textAt(input, key);
}

function shellCall(input: JsonObject, cwd: string): ToolCall {
  // A model words these anew on each try, and the retry of an approved command must be the same operation.
  const incidental = ['description', 'justification', 'timeout', 'timeout_ms', 'yield_time_ms', 'max_output_tokens'];
  const args = { ...without(input, [...folderKeys, ...incidental, 'cmd']), command: textsAmong(input, commandKeys) };
  if ('args' in input) throw ambiguous('no host adds "args" to "command"');
  const folder = absolute(cwd, folderIn(input, folderKeys) ?? '.');
  // The agent picks a command's folder, and must not pick with it the project that it counts as working in.
  const facts = folder === absolute(cwd, '.') ? undefined : { session_folder: cwd };
  return {
    request: { tool: 'Bash', args, cwd: folder, ...(facts && { facts }) },
    note: optionalText(input, 'description'),
  };
}

function fileArguments(name: string, input: JsonObject): JsonObject {
  if (name !== 'apply_patch')
    return { ...without(input, [...fileKeys, 'instruction']), file_path: textsAmong(input, fileKeys) };
  const patch = textAt(input, keyAmong(input, ['input', 'patch', 'command']) ?? 'command');
  const files = patchedFiles(patch);
  if (files.length === 0) throw new InputError('The patch names no file.');
  return { file_path: files, patch };
}

/** Gemini's reader takes its addresses from a sentence. */
function pageArguments(name: string, input: JsonObject): JsonObject {
  const urls = (name === 'web_fetch' ? (optionalText(input, 'prompt') ?? '') : '')
    .split(/\s+/)
    .filter((word) => word.includes('://'))
    .map((url) => url.replace(/^[("'<]+|[)"'>.,;]{1,5}$/g, ''));
  if (urls.length === 0) return { ...input, url: textsAmong(input, ['url']) };
  if ('url' in input && urls.some((url) => url !== input.url))
    throw ambiguous('"url" and "prompt" name different pages');
  return { url: urls, ...input };
}

export function mcpCall(server: string | undefined, tool: string, args: JsonObject, cwd: string): ToolCall {
  return { request: { tool, server: server ?? unknownServer, args, cwd } };
}

export function toolCall(name: string, input: JsonObject, cwd: string): ToolCall {
  const [, server, mcpTool] = /^mcp__(.+?)__(.+)$/s.exec(name) ?? [];
  if (mcpTool) return mcpCall(server, mcpTool, input, cwd);
  const call = builtinCall(name, input, cwd);
  return { ...call, request: { ...call.request, builtin: true } };
}

/** Claude Code's `Monitor` runs a command or opens a WebSocket, whose address can carry data out as a page's can. */
function socketCall(input: JsonObject, cwd: string): ToolCall {
  if (keyAmong(input, commandKeys)) throw ambiguous('it has both a command and a WebSocket');
  const socket = objectAt(input, 'ws');
  const request = { tool: 'WebFetch', args: { ...socket, url: textAt(socket, 'url') }, cwd };
  return { request, note: optionalText(input, 'description') };
}

function builtinCall(name: string, input: JsonObject, cwd: string): ToolCall {
  if (name === 'Monitor' && (input.ws ?? null) !== null) return socketCall(input, cwd);
  const tool = usualName(name);
  const foreign = foreignKeys.get(name)?.find((key) => (input[key] ?? '') !== '');
  if (foreign) throw ambiguous(`${name} has no argument ${quoted(foreign)}, which other tools obey`);
  if (tool === 'Bash') return shellCall(input, cwd);
  if (/^(Read|Write|Edit|Delete)$/.test(tool)) return { request: { tool, args: fileArguments(name, input), cwd } };
  if (tool === 'WebFetch') return { request: { tool, args: pageArguments(name, input), cwd } };
  if (tool !== 'Glob' && tool !== 'Grep') return { request: { tool, args: input, cwd } };
  const keys = ['path', 'dir_path'];
  const path = isTexts(input.path) ? textsAmong(input, keys) : (folderIn(input, keys) ?? cwd);
  return { request: { tool, args: { ...without(input, ['dir_path']), path }, cwd } };
}
