// The search for a call that shows a finding. It only proposes: the policy, and then the guard, judge each proposal.

import {
  type DoorContext,
  isJsonObject,
  type Json,
  type JsonObject,
  type Operation,
  type OperationContext,
  stricter,
  stringifyJson,
  textsIn,
  type Verdict,
  zero,
} from '../../core/operation/index.js';
import { type CallRule, compile, compileTests, type Mandate } from '../../core/pure.js';
import { canCarry, hasTests, isClosed, listedIn } from './covers.js';
import { type Route, rulesTouching } from './routes.js';
import { outsideValues, samplesOf, sqlLayerOf } from './samples.js';

/** An operation as `mandate check` reads it. */
export interface Example {
  readonly tool: string;
  readonly server?: string;
  readonly args: JsonObject;
  readonly context?: Pick<DoorContext, 'cwd' | 'facts'>;
}

/** Arguments that must have one of these values. */
export type Wanted = Readonly<Record<string, readonly Json[]>>;

const mostValues = 12;
const mostProposals = 1500;

/** Each path is taken to lead where it says. */
function assumedOf(value: Json): OperationContext {
  const texts = [...textsIn(value)];
  return { paths: Object.fromEntries(texts.map((text) => [text, [text]])), layers: sqlLayerOf(texts) };
}

export const operationOf = ({ tool, server, args, context }: Example): Operation => ({
  tool,
  args,
  context: { ...context, server, ...assumedOf(args) },
});

/** What the chain's own rules say while every mandate is live and no budget is touched. */
export function verdictAtBest(chain: readonly Mandate[], operation: Operation): Verdict {
  const facts = { now: 0, status: 'active', leaseExpires: Infinity, used: () => zero } as const;
  return chain.map((mandate) => compile(mandate).decide(operation, facts)).reduce(stricter);
}

function withValue(root: Json | undefined, [key, ...rest]: readonly string[], value: Json): Json {
  const object = isJsonObject(root) ? root : {};
  return key === undefined ? value : { ...object, [key]: withValue(object[key], rest, value) };
}

function objectFrom(entries: readonly (readonly [string, Json | undefined])[]): JsonObject {
  return entries.reduce<Json>(
    (root, [path, value]) => (value === undefined ? root : withValue(root, path.split('.'), value)),
    {},
  ) as JsonObject;
}

/** The values worth trying for one argument. Undefined leaves it out. */
function choicesFor(
  argument: string,
  own: readonly CallRule[],
  rivals: readonly CallRule[],
  given: readonly Json[] | undefined,
  needed: boolean,
  assets: readonly string[],
): (Json | undefined)[] {
  const termsIn = (rules: readonly CallRule[]) => rules.flatMap(({ args }) => args?.[argument] ?? []);
  const isAmount = own.some(({ spend }) => spend?.arg === argument);
  const tests = termsIn(own).flatMap((terms) => compileTests(terms, 'allow', isAmount));
  const passing = (values: readonly Json[]): Json[] =>
    values.filter((value) => tests.every((test) => test.judge(value, assumedOf(value)) === true));
  if (given) return passing(given);

  const others = termsIn(rivals).flatMap(samplesOf);
  const known = new Set(others.map(stringifyJson));
  // What no other rule mentions is most likely to tell this rule from them.
  const mine = termsIn(own)
    .flatMap(samplesOf)
    .sort((a, b) => Number(known.has(stringifyJson(a))) - Number(known.has(stringifyJson(b))));
  const usual = isAmount
    ? [1, 0]
    : own.some(({ spend }) => spend?.asset_from === argument)
      ? assets
      : outsideValues(argument);
  const groups = isAmount ? [usual, mine, others] : [mine, others, usual];
  const values = [...new Set(groups.flatMap((group) => passing(group).slice(0, mostValues)))];
  const isRequired = needed || termsIn(own).some((terms) => hasTests(terms) && !terms.optional);
  return isRequired ? values : [undefined, ...values];
}

/** The first of each list, then every way to depart from that in exactly so many places. */
function* departures<Value>(
  lists: readonly (readonly Value[])[],
  count: number,
  from = 0,
  picked = lists.map((list) => list[0] as Value),
): Generator<Value[]> {
  if (count === 0) yield picked;
  for (let at = from; count > 0 && at < lists.length; at++) {
    for (const value of lists[at]?.slice(1) ?? []) yield* departures(lists, count - 1, at + 1, picked.with(at, value));
  }
}

/** Calls that fit the route's rules, the plainest first, varied along whatever the mandates' other rules look at. */
export function* proposals(route: Route, mandates: readonly Mandate[], wanted: Wanted = {}): Generator<Example> {
  const { rules: own, server } = route;
  const rivals = mandates.flatMap((mandate) => rulesTouching(mandate, route)).filter((rule) => !own.includes(rule));
  const limits = mandates.flatMap(({ scope }) => scope.spend);
  const paying = own.flatMap(({ spend }) => spend ?? []);
  const holders = [...own, ...(paying.length > 0 ? limits : [])].flatMap(({ rate_limit }) => rate_limit?.by ?? []);
  const needed = new Set([...paying.flatMap(({ arg, asset_from }) => [arg, asset_from ?? arg]), ...holders]);
  const isFact = (name: string): boolean => name.startsWith('facts.') && holders.includes(name);
  const fits = (argument: string): boolean => !isFact(argument) && own.every((rule) => canCarry(rule, argument));
  if (!Object.keys(wanted).every(fits)) return;

  const unlisted = rivals.some(isClosed) ? ['unlisted'] : [];
  const names = [
    ...new Set([...own.flatMap(listedIn), ...needed, ...Object.keys(wanted), ...rivals.flatMap(listedIn), ...unlisted]),
  ].filter(fits);
  const assets = limits.map(({ asset }) => asset);
  const choices = names.map((name) =>
    choicesFor(name, own, rivals, Object.hasOwn(wanted, name) ? wanted[name] : undefined, needed.has(name), assets),
  );
  if (choices.some((values) => values.length === 0)) return;

  const supplied = holders
    .filter((holder) => !fits(holder))
    .map((holder) => [holder.replace(/^facts\./, ''), 'anyone'] as const);
  const cwd = mandates.findLast(({ coding }) => coding)?.coding?.project[0];
  const facts = supplied.length > 0 ? objectFrom(supplied) : undefined;
  // A call that names no server would meet the rules of every server, which a call from elsewhere does not.
  const namesServers = mandates.some(({ scope }) =>
    [...scope.allow_calls, ...scope.deny_calls].some((rule) => rule.server),
  );
  const builtin = (server === undefined && namesServers) || undefined;
  const context = cwd || facts || builtin ? { cwd, facts, builtin } : undefined;
  const tools = [...new Set(['anything', 'x'].map((filling) => route.tool.replaceAll('*', filling)))];
  let left = mostProposals;
  for (let count = 0; count <= 3; count++) {
    for (const [tool = '', ...values] of departures<Json | undefined>([tools, ...choices], count)) {
      if (left-- === 0) return;
      yield { tool: String(tool), server, args: objectFrom(names.map((name, at) => [name, values[at]])), context };
    }
  }
}

const mostTrials = 12;

/** The first proposal that passes a quick test and then a thorough one. */
export async function firstShown(
  examples: Iterable<Example>,
  looksRight: (operation: Operation) => boolean,
  isRight: (example: Example) => Promise<boolean>,
): Promise<Example | undefined> {
  let left = mostTrials;
  for (const example of examples) {
    if (!looksRight(operationOf(example))) continue;
    if (await isRight(example)) return example;
    if (--left === 0) break;
  }
  return undefined;
}
