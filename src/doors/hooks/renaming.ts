// For hosts whose tools take other arguments than Claude Code's. Only those that the tool obeys are passed on, so a
// further one cannot make the guard judge another call than the one that runs.
import type { Json, JsonObject } from '../../core/operation/index.js';
import { type ToolCall, words } from './event.js';
import { mcpCall, toolCall } from './tools.js';

export type Renaming = (input: JsonObject) => readonly [tool: string, args: Readonly<Record<string, Json | undefined>>];

/** Each key may hold several of the host's names. */
export const renamings = (table: Readonly<Record<string, Renaming>>): ReadonlyMap<string, Renaming> =>
  new Map(Object.entries(table).flatMap(([names, renaming]) => words(names).map((name) => [name, renaming] as const)));

export const sameAs =
  (tool: string): Renaming =>
  (input) => [tool, input];

export function renamedCall(renaming: Renaming, input: JsonObject, cwd: string): ToolCall {
  const [tool, args] = renaming(input);
  const given = Object.entries(args).filter((entry): entry is [string, Json] => (entry[1] ?? null) !== null);
  return toolCall(tool, Object.fromEntries(given), cwd);
}

/** A host joins a server's name and its tool's with a sign that both may hold, so the servers must be known. */
export function joinedCall(
  name: string,
  { servers, sign }: { servers: readonly string[]; sign: string },
  input: JsonObject,
  cwd: string,
): ToolCall | undefined {
  const [server, rival] = [...new Set(servers)].filter((one) => name.startsWith(one + sign));
  if (server === undefined) return undefined;
  return rival ? mcpCall(undefined, name, input, cwd) : mcpCall(server, name.slice(server.length + 1), input, cwd);
}
