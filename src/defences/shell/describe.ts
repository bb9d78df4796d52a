import { homedir } from 'node:os';
import { createContext, runInContext } from 'node:vm';
import { Failure, InputError, type JsonObject, type Operation } from '../../core/operation/index.js';
import type { Mandate } from '../../core/pure.js';
import { labelsFor } from '../provenance/call.js';
import { placesOf, surroundingsAt } from './disk.js';
import type { Description } from './judge/findings.js';
import { commandKeys, commandLine, folderKeys, keyAmong, textsIn } from './reading/arguments.js';
import { type Action, type Effect, isRemote } from './reading/effects.js';
import { absolute, fromGlob, longestPath } from './reading/pattern.js';
import type { Search } from './reading/search.js';

export const shellTools =
  /^(bash|sh|shell|terminal|monitor|(run|exec|execute)_?(shell_|terminal_)?(command|cmd)|(run|local)_shell)$/i;
const pathArgument = /^(\w*paths?|files?|file_?name|source|destination|dir|directory|folder|into)$/i;
export const onlyReads = /^(read|get|list|search|view|find|show|stat|directory)/i;

const sandbox = createContext();

/** No timer fires during work that never yields, and some input keeps a parser or a walk busy for minutes. */
export function interruptible<Result>(timeLeft: () => number, work: () => Result): Result {
  try {
    return runInContext('work()', Object.assign(sandbox, { work }), { timeout: timeLeft() });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new Failure('overloaded', 'The call takes too long to check (hook_ms). Split it into smaller ones.');
  }
}

const changing = (path: string, mode: 'author' | 'change' | 'remove'): Action => ({
  kind: 'write',
  path,
  mode,
  from: [],
  deep: mode === 'remove',
});

/** Hosts search with ripgrep, hidden files included. Claude Code takes several globs in one text. */
function searchOf(args: JsonObject): Search {
  const globs = textsIn(args[keyAmong(args, ['glob', 'include', 'include_pattern']) ?? ''])
    .flatMap((text) => text.replace(/["']/g, '').split(/\s+/))
    .flatMap((glob) => (glob.includes('{') ? glob : glob.split(',')));
  const only = globs.filter((glob) => glob !== '' && !glob.startsWith('!'));
  const showsLines = args.output_mode !== 'files_with_matches' && args.output_mode !== 'count';
  return {
    patterns: showsLines ? (typeof args.pattern === 'string' ? [args.pattern] : undefined) : [],
    only: only.length > 0 ? only : undefined,
    skipsIgnored: !args.no_ignore,
  };
}

/** The file tools of coding agents, under the names that hooks give them. */
const fileTools = new Map<string, (path: string, args: JsonObject) => Action>([
  ['Read', (path) => ({ kind: 'read', path: fromGlob(path), deep: true })],
  ['Grep', (path, args) => ({ kind: 'read', path, deep: true, search: searchOf(args) })],
  ['Glob', (path) => ({ kind: 'use', path, runs: false })],
  ['Write', (path) => changing(path, 'author')],
  ['Edit', (path) => changing(path, 'change')],
  ['Delete', (path) => changing(path, 'remove')],
]);

function otherActions({ tool, args }: Operation, paths: readonly string[], locate: (path: string) => string): Action[] {
  const { source, destination } = args;
  const actions = paths.map((path): Action => ({ kind: 'use', path, runs: false, changes: !onlyReads.test(tool) }));
  if (typeof source !== 'string' || typeof destination !== 'string') return actions;
  return [
    ...actions,
    { kind: 'read', path: locate(source), deep: true },
    { kind: 'write', path: locate(destination), mode: 'copy', from: [locate(source)], deep: true },
    ...(/move|rename/i.test(tool) ? [changing(locate(source), 'remove')] : []),
  ];
}

/** One effect for each place that a path can mean. */
function madeReal(effects: readonly Effect[]): Effect[] {
  const [known, folders] = [new Map<string, string[]>(), new Map<string, string>()];
  const places = (path: string): string[] => {
    // Half of a surrogate pair reaches the disk, and the store, as U+FFFD.
    const found = known.get(path) ?? (isRemote(path) ? [path] : placesOf(path.toWellFormed(), folders));
    known.set(path, found);
    return found;
  };
  return effects.flatMap((given): Effect[] => {
    const effect = 'from' in given ? { ...given, from: given.from.flatMap(places) } : given;
    if (!('path' in effect)) return [effect];
    // Removing a link leaves its target alone, unless the removal goes on into it.
    const isRemoval = effect.kind === 'write' && effect.mode === 'remove';
    return places(effect.path)
      .slice(0, isRemoval ? 1 : undefined)
      .map((path) => ({ ...effect, path }));
  });
}

/** Undefined for a call that names no command and no file. */
export async function describe(
  operation: Operation,
  mandate: Mandate,
  timeLeft: () => number,
): Promise<Description | undefined> {
  const { tool, args, context } = operation;
  const start = context.cwd ?? process.cwd();
  const locate = (path: string): string => absolute(start, path.replace(/^~(?=\/|$)/, homedir()));
  const isShell = shellTools.test(tool) || mandate.coding?.shell_tools?.includes(tool);
  const command = isShell ? args[keyAmong(args, commandKeys) ?? 'command'] : undefined;
  if (command !== undefined) {
    const { analyze } = await import('./reading/analyze.js');
    const cwd = locate(textsIn(args[keyAmong(args, folderKeys) ?? ''])[0] ?? '.');
    const surroundings = surroundingsAt(cwd, { ...process.env, ...context.env });
    return interruptible(timeLeft, () => {
      const analysis = analyze(commandLine(command, args.args), surroundings);
      return { ...analysis, tool: 'shell', cwd, effects: madeReal(analysis.effects) };
    });
  }
  const paths = Object.keys(args).flatMap((key) => (pathArgument.test(key) ? textsIn(args[key]).map(locate) : []));
  const fileTool = context.server === undefined ? fileTools.get(tool) : undefined;
  if (tool === 'Grep' && paths.length === 0) paths.push(start);
  const isLabelled = labelsFor(mandate, operation).some(({ reads, writes }) => reads ?? writes);
  if (paths.length === 0 && !isLabelled && context.paths === undefined) return undefined;
  if (fileTool && paths.some(({ length }) => length > longestPath))
    throw new InputError('The path is too long to be one.');
  const actions = fileTool ? paths.map((path) => fileTool(path, args)) : otherActions(operation, paths, locate);
  const effects = interruptible(timeLeft, () => madeReal(actions.map((action) => ({ ...action, program: tool }))));
  return {
    tool: fileTool ? 'file' : 'other',
    cwd: start,
    effects,
    commands: [],
    launched: [],
    summaries: [],
    parts: [],
  };
}
