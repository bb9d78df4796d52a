// Each host's calls, translated to the tools and arguments that mandates name.

import { InputError } from '../../core/operation/errors.js';
import { isJsonList, type Json, type JsonObject } from '../../core/operation/json.js';
import { unknownServer } from '../../core/operation/operation.js';
import { patchedFiles } from '../../defences/shell/reading/patch.js';
import { absolute } from '../../defences/shell/reading/pattern.js';
import { usualName } from '../../services/issuing/host-tools.js';
import { optionalText, type ToolCall, textAt } from './event.js';

function without(input: JsonObject, keys: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(input).filter(([key]) => !keys.includes(key)));
}

const isTexts = (value: Json | undefined): value is readonly string[] =>
  isJsonList(value) && value.length > 0 && value.every((item) => typeof item === 'string');

function shellCall(input: JsonObject, cwd: string): ToolCall {
  const folderKeys = ['workdir', 'working_directory', 'dir_path', 'directory', 'cwd'];
  const folder = folderKeys.map((key) => optionalText(input, key)).find(Boolean);
  const command = isTexts(input.command) ? input.command : textAt(input, 'cmd' in input ? 'cmd' : 'command');
  // A model words these anew on each try, and the retry of an approved command must be the same operation.
  const incidental = ['description', 'justification', 'timeout', 'timeout_ms', 'yield_time_ms', 'max_output_tokens'];
  const args = { ...without(input, [...folderKeys, ...incidental, 'cmd']), command };
  return {
    request: { tool: 'Bash', args, cwd: absolute(cwd, folder ?? '.') },
    note: optionalText(input, 'description'),
  };
}

function fileArguments(name: string, input: JsonObject): JsonObject {
  if (name === 'apply_patch') {
    const patch = textAt(input, ['input', 'patch'].find((key) => key in input) ?? 'command');
    const files = patchedFiles(patch);
    if (files.length === 0) throw new InputError('The patch names no file.');
    return { file_path: files, patch };
  }
  const key =
    ['file_path', 'notebook_path', 'absolute_path', 'path', 'include'].find((key) => key in input) ?? 'file_path';
  const given = input[key];
  return { ...without(input, [key, 'instruction']), file_path: isTexts(given) ? given : textAt(input, key) };
}

/** Gemini's reader takes its addresses from a sentence. */
function pageArguments(input: JsonObject): JsonObject {
  if ('url' in input) return { ...input, url: textAt(input, 'url') };
  const urls = textAt(input, 'prompt')
    .split(/\s+/)
    .filter((word) => word.includes('://'));
  if (urls.length === 0) throw new InputError('The prompt of web_fetch names no URL.');
  return { ...input, url: urls.map((url) => url.replace(/^[("'<]+|[)"'>.,;]{1,5}$/g, '')) };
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

function builtinCall(name: string, input: JsonObject, cwd: string): ToolCall {
  const tool = usualName(name);
  if (tool === 'Bash') return shellCall(input, cwd);
  if (/^(Read|Write|Edit|Delete)$/.test(tool)) return { request: { tool, args: fileArguments(name, input), cwd } };
  if (tool === 'WebFetch') return { request: { tool, args: pageArguments(input), cwd } };
  if (tool !== 'Glob' && tool !== 'Grep') return { request: { tool, args: input, cwd } };
  const path = optionalText(input, 'path') ?? optionalText(input, 'dir_path') ?? cwd;
  return { request: { tool, args: { ...without(input, ['dir_path']), path }, cwd } };
}
