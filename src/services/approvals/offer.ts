// The lasting scope that a request is offered, and every scope in words. It is pure: a page words what it signs by itself.

import {
  amountOf,
  exactEncoding,
  type Ground,
  isJsonList,
  isJsonObject,
  type Json,
} from '../../core/operation/index.js';
import { type ApprovalRequest, compileTests, formatDuration, steering } from '../../core/pure.js';
import { listed } from './names.js';
import { type GrantScope, mostUses } from './statements.js';
import { spell } from './view-spelling.js';

export type Asked = Pick<ApprovalRequest, 'operation' | 'grounds' | 'needed'>;

/** Never cut short, since it says what is signed. */
export const whole = (value: Json | undefined): string => spell(exactEncoding(value ?? null));

function groundInWords({ kind, name, effect }: Ground): string {
  if (kind === 'folder') return `write in the folder ${whole(name)} and below it`;
  if (kind === 'file') return `read the file ${whole(name)}`;
  if (kind === 'host')
    return `${effect === 'look' ? 'fetch any address on' : 'fetch from and send anything to'} ${whole(name)}`;
  if (kind === 'command') return `run ${whole(name)} with any arguments${effect === 'look' ? ' that only look' : ''}`;
  const [tool, server, destination] = JSON.parse(name) as [string, string | null, string?];
  const call = `call ${whole(tool)}${server ? ` of ${whole(server)}` : ''}`;
  if (kind === 'destination')
    return `${call} again for ${whole(destination)}, whatever it sends there, in this task only`;
  return `${call} with any arguments`;
}

/** It follows "Allow the agent to". */
const groundsInWords = (grounds: readonly Ground[]): string => listed(grounds.map(groundInWords));

/** The lasting grant that may be offered for a request, if it has a narrow scope. */
export function lastingOffer({ grounds, needed }: Asked): { covers: readonly Ground[]; words: string } | undefined {
  return grounds && needed === 1 ? { covers: grounds, words: groundsInWords(grounds) } : undefined;
}

/** The plain values at and below the varied arguments, by dotted path. */
export function valuesIn(value: Json, vary: readonly string[], place = '', isFree = false): [string, Json][] {
  const free = isFree || vary.includes(place);
  if (isJsonList(value)) return free ? value.flatMap((item) => valuesIn(item, vary, place, true)) : [];
  if (!isJsonObject(value)) return free ? [[place, value]] : [];
  return Object.entries(value).flatMap(([key, member]) =>
    valuesIn(member ?? null, vary, place ? `${place}.${key}` : key, free),
  );
}

export function hasArgument(value: Json | undefined, name: string): boolean {
  if (!isJsonObject(value)) return false;
  return Object.keys(value).some(
    (key) => key === name || (name.startsWith(`${key}.`) && hasArgument(value[key], name.slice(key.length + 1))),
  );
}

function valueInWords(
  { operation }: Pick<Asked, 'operation'>,
  { within = {} }: GrantScope,
  place: string,
  value: Json,
): string {
  const steers = steering(operation, place, value);
  const bound = Object.hasOwn(within, place) && steers !== 'command' ? within[place] : undefined;
  if (bound) {
    const { in: among, under, ...rest } = bound;
    const wants = [
      ...(among ? [`one of ${among.map((one) => (isJsonObject(one) ? one.number : whole(one))).join(', ')}`] : []),
      ...(under ? [`a path inside ${under.map(whole).join(' or ')}`] : []),
      ...compileTests(rest, 'allow').map((test) => spell(test.wants)),
    ];
    return wants.join(' and ') || `ANY ${steers ?? 'value'} at all`;
  }
  if (!steers && amountOf(value)) return `from 0 to ${whole(value)}`;
  if (!steers && typeof value === 'boolean') return 'true or false';
  return !steers && typeof value === 'string' ? 'any text' : 'as it is';
}

/** What a grant or an approval covers. It follows "Allow the agent to". */
export function scopeInWords(request: Pick<Asked, 'operation'>, scope: GrantScope = {}): string {
  if (scope.covers) return groundsInWords(scope.covers);
  const { vary = [] } = scope;
  if (vary.length === 0) return 'make exactly this call';
  const values = valuesIn(request.operation.args, vary);
  const parts = new Set(
    values.map(([place, value]) => `${whole(place)} ${valueInWords(request, scope, place, value)}`),
  );
  const lists = exactEncoding(vary.map((name) => request.operation.args[name.split('.')[0] ?? '']))
    .slice(1)
    .includes('[');
  return `make this call with ${listed([...parts, ...(lists ? ['no list longer'] : []), 'all else the same'])}`;
}

export function lifetimeInWords({ uses, lasts }: { readonly uses: number; readonly lasts: number }): string {
  const within = formatDuration(lasts > 3_600_000 ? Math.ceil(lasts / 60_000) * 60_000 : lasts);
  if (uses > mostUses) return `for ${within}, however often`;
  return `${uses === 1 ? 'once' : `up to ${uses} times`} within ${within}`;
}
