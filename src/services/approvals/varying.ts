// The scope in which a grant lets the arguments of a request vary.

import { chainOf } from '../../core/index.js';
import { InputError, type Json, numberOf, quoted } from '../../core/operation/index.js';
import {
  type ApprovalRequest,
  type ArgumentRule,
  compile,
  endpointOf,
  isLike,
  type Literal,
  type Steering,
  steering,
} from '../../core/pure.js';
import { isNarrowFolder } from '../../defences/shell/judge/grounds.js';
import { temporaryFolders, userHome } from '../../defences/shell/places.js';
import type { Home } from '../home/open.js';
import { waitingLike } from './inbox.js';
import { type Asked, hasArgument, valuesIn, whole } from './offer.js';
import type { GrantScope } from './statements.js';
import { spell } from './view-spelling.js';

function literalOf(value: Json): Literal {
  const number = numberOf(value);
  return number && typeof value !== 'string' ? { number: number.toFixed() } : (value as Literal);
}

/** The folder of a path, or the host of an address. */
function placeOf({ operation }: Asked, steers: Steering, values: readonly Json[]): ArgumentRule | undefined {
  if (steers === 'address') {
    const ends = values.map((value) => (typeof value === 'string' ? endpointOf(value) : undefined));
    return ends.every(Boolean) ? { host: [...new Set(ends.map((end) => `${end?.host}:${end?.port}`))] } : undefined;
  }
  const places = values.flatMap((value) => operation.context.paths?.[`${value}`] ?? '');
  const under = [...new Set(places.map((path) => path.replace(/\/[^/]*$/, '')))];
  return steers === 'path' &&
    under.every((folder) => isNarrowFolder(folder, { home: userHome(), temporary: temporaryFolders() }))
    ? { under }
    : undefined;
}

export interface Varying {
  /** The arguments in which a call may differ. */
  readonly vary?: readonly string[];
  /** Those that may name any path, address or recipient at all. */
  readonly freely?: readonly string[];
}

/** What a guard knows beyond the request. */
interface Surroundings {
  /** The bounds that the mandate's rules set on the call's arguments. */
  readonly bounds?: Readonly<Record<string, ArgumentRule>>;
  /** The other requests that wait. */
  readonly waiting?: readonly Pick<ApprovalRequest, 'operation'>[];
}

/**
 * The scope in which these arguments can vary. A command varies within its program and subcommand, a path within its
 * folder and an address within its host. Any other value that steers the call varies among those that the mandate lists,
 * or else among those of the calls that wait.
 */
function scopeIn(request: Asked, asked: Varying, { bounds = {}, waiting = [] }: Surroundings): GrantScope {
  const { operation, grounds } = request;
  const { freely = [] } = asked;
  const vary = [...new Set([...(asked.vary ?? []), ...freely])];
  const unknown = vary.find((name) => !hasArgument(operation.args, name));
  if (unknown !== undefined) throw new InputError(`The call has no argument ${quoted(String(unknown))} to vary.`);
  const steered = new Map<string, { steers: Steering; values: Json[] }>();
  const leaves = valuesIn(operation.args, vary);
  for (const [place, value] of leaves) {
    const steers = value === null || steered.has(place) ? undefined : steering(operation, place, value);
    if (steers) steered.set(place, { steers, values: leaves.flatMap(([at, one]) => (at === place ? [one] : [])) });
  }
  const unbounded = { vary, within: Object.fromEntries([...steered.keys()].map((place) => [place, {}])) };
  const within: Record<string, ArgumentRule> = {};
  for (const [place, { steers, values }] of steered) {
    const name = quoted(place);
    if (steers === 'command') {
      if (grounds?.some(({ kind }) => kind !== 'tool')) return { covers: grounds };
      throw new InputError(
        `${name} says what runs, and this call has no narrow scope within which it could vary. Approve it once, or grant it unchanged.`,
      );
    }
    const isFree = freely.some((one) => place === one || place.startsWith(`${one}.`));
    if (!isFree && steers === 'path' && grounds?.every(({ kind }) => kind === 'folder')) return { covers: grounds };
    const alike = waiting.filter((other) => isLike(operation, other.operation, unbounded));
    const others = alike.flatMap((other) => valuesIn(other.operation.args, vary).filter(([at]) => at === place));
    const among = new Map([...values, ...others.map(([, value]) => value)].map((value) => [whole(value), value]));
    const listing =
      among.size > new Set(values.map(whole)).size ? { in: [...among.values()].map(literalOf) } : undefined;
    const bound = isFree ? {} : (placeOf(request, steers, values) ?? bounds[place] ?? listing);
    if (!bound)
      throw new InputError(
        `${name} says where the call goes, and nothing bounds it. Bound it in the mandate or, to allow any ${steers} at all, use --freely ${spell(place)}.`,
      );
    within[place] = bound;
  }
  return { vary, within };
}

export function scopeVarying(home: Home, request: ApprovalRequest, asked: Varying): Promise<GrantScope> {
  return home.journal(request.name).read(async (view) => {
    const rules = (await chainOf(view, request.name)).flatMap((one) => compile(one).assess(request.operation).rules);
    const bounds = rules
      .flatMap(({ args = {} }) => Object.entries(args))
      .filter(([, rule]) => rule.in ?? rule.email_domain);
    const waiting = [];
    if (asked.vary?.length)
      for await (const { operation } of waitingLike(view, request, true)) waiting.push({ operation });
    return scopeIn(request, asked, { bounds: Object.fromEntries(bounds), waiting });
  });
}
