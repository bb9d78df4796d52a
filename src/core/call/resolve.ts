import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { isAbsolute, normalize, resolve as resolvePath } from 'node:path';
import type { Home } from '../journal/home.js';
import type { CallRule } from '../mandate/mandate.js';
import { InputError } from '../operation/errors.js';
import { frozenJson, isJsonList, isJsonObject, type Json, type JsonObject } from '../operation/json.js';
import { type CallRequest, isRequest, type Operation, type OperationContext } from '../operation/operation.js';
import { quoted } from '../operation/text.js';
import { compile } from '../policy/decide.js';
import { mightTakeFolder } from '../policy/folders.js';
import { compileLookup } from '../policy/lookup.js';
import { isInsideAnySpelling } from '../policy/value-tests.js';
import { type Chain, leafOf } from '../standing/chain.js';
import type { Outside } from './defence.js';
import type { Case } from './judge.js';
import { absolutePath, reachedFromOutside, realLocations, realLocationsOfUrl, realPath } from './paths.js';
import { type ActiveDefence, inTime } from './steps.js';

const longestName = 256;
const longestRequest = 8192;

function isName(value: unknown): value is string {
  if (typeof value !== 'string' || value === '' || !value.isWellFormed()) return false;
  return value.length <= (isRequest(value) ? longestRequest : longestName);
}

/** A frozen copy of what the caller passed, so that nothing it does later changes what is judged. */
export function snapshotRequest(request: CallRequest): CallRequest {
  const { tool, args, server, builtin, definition, cwd, env, input, facts, files } = request;
  if (!isName(tool)) throw new InputError(`An operation needs a tool: a name of up to ${longestName} characters.`);
  if (server !== undefined && !isName(server)) throw new InputError('The server of an operation must be a name.');
  const copy = frozenJson(args ?? {});
  if (!isJsonObject(copy)) throw new InputError('The arguments of an operation must be an object.');
  const context = frozenJson({ server, builtin, definition, cwd, env, input, facts, files }) as JsonObject;
  return { ...context, tool, args: copy };
}

function mapAt(value: Json, keys: readonly string[], change: (text: string) => string): Json {
  const [key, ...rest] = keys;
  if (isJsonList(value)) return Object.freeze(value.map((element) => mapAt(element, keys, change)));
  if (key === undefined) return typeof value === 'string' ? change(value) : value;
  if (!isJsonObject(value) || !Object.hasOwn(value, key)) return value;
  const member = mapAt(value[key] as Json, rest, change);
  return member === value[key] ? value : Object.freeze({ ...value, [key]: member });
}

/** Each argument that one of the rules tests with `under`, and those folders. */
function pathArguments(rules: readonly CallRule[]): Map<string, string[]> {
  const found = new Map<string, string[]>();
  for (const [argument, { under }] of rules.flatMap(({ args = {} }) => Object.entries(args))) {
    if (under) found.set(argument, [...(found.get(argument) ?? []), ...under]);
  }
  return found;
}

/**
 * Finds the real places behind each path that a rule judges. The tool may have another working folder than the guard,
 * so a relative path that is to be allowed is made absolute. One that only a deny rule judges may be no local path at
 * all: it goes on as it was written, and is judged by all that the tool could take it for. A tool that
 * might move or remove a folder also reaches the denied ones inside it.
 */
function resolvePaths(
  given: JsonObject,
  allowed: readonly string[],
  denied: ReadonlyMap<string, readonly string[]>,
  toolCwd: string | undefined,
  takesFolder: (argument: string) => boolean,
): { args: JsonObject; paths: Json } {
  const cwd = resolvePath(toolCwd ?? '.');
  const paths = new Map<string, string[]>();
  const note = (path: string, places: readonly string[]): string => {
    const earlier = paths.get(path);
    paths.set(path, earlier?.length === 0 || places.length === 0 ? [] : [...new Set([...(earlier ?? []), ...places])]);
    return path;
  };
  let args = given;
  for (const argument of new Set([...allowed, ...denied.keys()])) {
    const closed = denied.get(argument) ?? [];
    const closedBelow = (places: readonly string[]): string[] =>
      closed.filter((folder) => places.some((place) => isInsideAnySpelling(folder, place)) && takesFolder(argument));
    const whole = (places: readonly string[]): string[] => [...places, ...closedBelow(places)];
    args = mapAt(args, argument.split('.'), (path) => {
      const isUrl = /^file:\/\//i.test(path);
      if (isUrl && /ur[il]s?$/i.test(argument)) return note(path, whole(realLocationsOfUrl(path)));
      const places = whole(realLocations(path, cwd));
      if (places.length === 0) return note(path, places);
      if (allowed.includes(argument)) return note(isAbsolute(path) ? path : normalize(absolutePath(path, cwd)), places);
      if (isUrl) note(path, whole(realLocationsOfUrl(path)));
      const elsewhere = toolCwd === undefined ? whole(reachedFromOutside(path, closed)) : [];
      const isClosed = (place: string): boolean => closed.some((folder) => isInsideAnySpelling(place, folder));
      return note(path, [...places, ...elsewhere.filter(isClosed)]);
    }) as JsonObject;
  }
  return { args, paths: frozenJson(Object.fromEntries(paths)) };
}

async function hashFile(path: string): Promise<string | null> {
  // Opening a pipe would otherwise wait for a writer.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return undefined;
    throw new InputError(`The file ${quoted(path)} cannot be read to be checked: ${error.code}.`);
  });
  if (!file) return null;
  try {
    if (!(await file.stat()).isFile())
      throw new InputError(`${quoted(path)} is not a regular file, so it cannot be checked.`);
    const hash = createHash('sha256');
    for await (const chunk of file.createReadStream({ autoClose: false })) hash.update(chunk);
    return hash.digest('hex');
  } finally {
    await file.close();
  }
}

function withContext(operation: Operation, more: OperationContext): Operation {
  return Object.freeze({ ...operation, context: Object.freeze({ ...operation.context, ...more }) });
}

/** The operation with its real paths, and the arguments that name files which it runs or sends. */
export function locate(request: CallRequest, chain: Chain): { operation: Operation; files: Json[] } {
  const { tool, args, files: _named, builtin, ...given } = request;
  // It is left out where it decides nothing, so that an approver is not shown it.
  const namesServers = ({ scope }: Chain[0]): boolean =>
    [scope.allow_calls, scope.deny_calls].some((rules) => rules.some(({ server }) => server !== undefined));
  const door = builtin === true && chain.some(namesServers) ? { ...given, builtin } : given;
  let operation: Operation = Object.freeze({ tool, args: args as JsonObject, context: Object.freeze(door) });

  const rules = chain.map((mandate) => compile(mandate).rulesMet(tool, door));
  const allowing = rules.flatMap(({ allow, readings }) => [allow, ...readings].flat().map(({ rule }) => rule));
  const fileArguments = allowing.flatMap(({ files = [] }) => files);
  const allowed = [...pathArguments(allowing).keys(), ...fileArguments];
  const denied = pathArguments(rules.flatMap(({ deny }) => deny.map(({ rule }) => rule)));
  if (allowed.length + denied.size > 0) {
    const resolved = resolvePaths(operation.args, allowed, denied, door.cwd, (argument) =>
      chain.some((mandate) => mightTakeFolder(mandate, tool, argument)),
    );
    operation = withContext(
      { ...operation, args: resolved.args },
      { paths: resolved.paths as OperationContext['paths'] },
    );
  }

  const { args: sent } = operation;
  return { operation, files: fileArguments.flatMap((argument) => compileLookup(argument)(sent).values) };
}

async function withHashes(operation: Operation, named: readonly string[], others: readonly Json[]): Promise<Operation> {
  const cwd = (): string => resolvePath(operation.context.cwd ?? '.');
  const hashes = new Map<string, string | null>();
  for (const [at, file] of [...named, ...others].entries()) {
    if (typeof file !== 'string')
      throw new InputError('A file that an operation runs or sends must be named by its path.');
    const path = realPath(file, cwd());
    if (!hashes.has(path)) hashes.set(path, await hashFile(path));
    // A resumed call names its files by these keys, so a link stays among them: it may since lead elsewhere.
    const link = absolutePath(file, cwd());
    if (at < named.length && normalize(link) !== path) hashes.set(link, hashes.get(path) ?? null);
  }
  return hashes.size > 0 ? withContext(operation, { files: Object.freeze(Object.fromEntries(hashes)) }) : operation;
}

/** Each defence observes the operation with all that those before it have added. */
async function observeCall(given: CallRequest, chain: Chain, active: readonly ActiveDefence[], outside: Outside) {
  let request = given;
  for (const { defence, scope } of active) {
    const rewritten = (await defence.prepare?.(request, scope, outside)) ?? request;
    if (rewritten !== request) request = snapshotRequest(rewritten);
  }
  let { operation, files } = locate(request, chain);
  const findings = [];
  for (const { defence, scope } of active) {
    if (!defence.call) continue;
    const observed = await defence.call.observe?.(operation, scope, outside);
    const { found, context, effect, files: more = [] } = observed ?? {};
    if (effect) operation = withContext(operation, { effect });
    findings.push({ defence, scope, steps: defence.call, found });
    files = files.concat(more);
    if (context === undefined) continue;
    operation = withContext(operation, {
      layers: Object.freeze({ ...operation.context.layers, [defence.name]: frozenJson(context) }),
    });
  }
  return { operation, files, findings };
}

/** Does all the I/O that deciding needs, on a request from `snapshotRequest`. */
export async function resolveCall(
  home: Home,
  request: CallRequest,
  chain: Chain,
  active: readonly ActiveDefence[],
): Promise<Case> {
  const seen = await inTime(home, leafOf(chain).name, (outside) => observeCall(request, chain, active, outside));
  const hashed = await withHashes(seen.operation, request.files ?? [], seen.files);
  const rulings = chain.map((mandate) => compile(mandate).assess(hashed));
  const effect = rulings[0]?.effect;
  const operation = effect ? withContext(hashed, { effect }) : hashed;
  const observers = seen.findings.map(({ found, ...observer }) => ({ ...observer, event: { ...operation, found } }));
  return { operation, chain, observers, rulings };
}
