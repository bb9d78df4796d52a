import { homedir } from 'node:os';
import type { Mandate } from '../../core/mandate/mandate.js';
import { InputError } from '../../core/operation/errors.js';
import { isJsonList, type Json, type JsonObject } from '../../core/operation/json.js';
import type { Operation } from '../../core/operation/operation.js';
import { labelsFor } from '../provenance/call.js';
import { placesOf, surroundingsAt } from './disk.js';
import { type Action, type Analysis, type Effect, isRemote } from './reading/effects.js';
import { absolute, fromGlob, longestPath } from './reading/pattern.js';
import type { Search } from './reading/search.js';
import { inTime, interruptible } from './timer.js';

/** What a call may do to files and hosts, with every path made real. */
export interface Description extends Analysis {
  /** `other` is any tool that we know only by the names of its arguments. */
  readonly tool: 'shell' | 'file' | 'other';
  readonly cwd: string;
}

export const shellTools =
  /^(bash|sh|shell|terminal|monitor|(run|exec|execute)_?(shell_|terminal_)?(command|cmd)|(run|local)_shell)$/i;
const pathArgument = /^(\w*paths?|files?|file_?name|source|destination|dir|directory|folder|into)$/i;
export const onlyReads = /^(read|get|list|search|view|find|show|stat|directory)/i;

/** For checks that do not depend on the order of effects. */
export function distinctEffects({ effects }: Description): Effect[] {
  return [...new Map(effects.map((effect) => [JSON.stringify(effect), effect])).values()];
}

export function textsIn(value: Json | undefined): string[] {
  return (isJsonList(value) ? value : [value]).filter((item) => typeof item === 'string');
}

export const commandArgument = ({ args }: Operation): 'command' | 'cmd' => ('command' in args ? 'command' : 'cmd');

const changing = (path: string, mode: 'author' | 'change' | 'remove'): Action => ({
  kind: 'write',
  path,
  mode,
  from: [],
  deep: mode === 'remove',
});

/** Hosts search with ripgrep, hidden files included. Claude Code takes several globs in one text. */
function searchOf(args: JsonObject): Search {
  const globs = [args.glob, args.include, args.include_pattern]
    .flatMap(textsIn)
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
  const known = new Map<string, string[]>();
  const places = (path: string): string[] => {
    const found = known.get(path) ?? (isRemote(path) ? [path] : placesOf(path));
    known.set(path, found);
    return found;
  };
  return inTime(effects, (given): Effect[] => {
    const effect = 'from' in given ? { ...given, from: inTime(given.from, places) } : given;
    if (!('path' in effect)) return [effect];
    // Removing a link leaves its target alone, unless the removal goes on into it.
    const isRemoval = effect.kind === 'write' && effect.mode === 'remove';
    return places(effect.path)
      .slice(0, isRemoval ? 1 : undefined)
      .map((path) => ({ ...effect, path }));
  });
}

/** Undefined for a call that names no command and no file. */
export async function describe(operation: Operation, mandate: Mandate): Promise<Description | undefined> {
  const { tool, args, context } = operation;
  const start = context.cwd ?? process.cwd();
  const locate = (path: string): string => absolute(start, path.replace(/^~(?=\/|$)/, homedir()));
  const command = args[commandArgument(operation)];
  if (command !== undefined && (shellTools.test(tool) || mandate.coding?.shell_tools?.includes(tool))) {
    const { analyze } = await import('./reading/analyze.js');
    const cwd = locate(textsIn(args.cwd ?? args.workdir)[0] ?? '.');
    const words = typeof command === 'string' ? command : [...textsIn(command), ...textsIn(args.args)];
    const line = typeof words === 'string' && isJsonList(args.args) ? [words, ...textsIn(args.args)] : words;
    const surroundings = surroundingsAt(cwd, { ...process.env, ...context.env });
    const analysis = interruptible(() => analyze(line, surroundings));
    return { ...analysis, tool: 'shell', cwd, effects: madeReal(analysis.effects) };
  }
  const paths = Object.keys(args).flatMap((key) => (pathArgument.test(key) ? textsIn(args[key]).map(locate) : []));
  const fileTool = context.server === undefined ? fileTools.get(tool) : undefined;
  if (tool === 'Grep' && paths.length === 0) paths.push(start);
  const isLabelled = labelsFor(mandate, operation).some(({ reads, writes }) => reads ?? writes);
  if (paths.length === 0 && !isLabelled && context.paths === undefined) return undefined;
  if (fileTool && paths.some(({ length }) => length > longestPath))
    throw new InputError('The path is too long to be one.');
  const actions = fileTool ? paths.map((path) => fileTool(path, args)) : otherActions(operation, paths, locate);
  const effects = madeReal(actions.map((action) => ({ ...action, program: tool })));
  return { tool: fileTool ? 'file' : 'other', cwd: start, effects, commands: [], parts: [] };
}
