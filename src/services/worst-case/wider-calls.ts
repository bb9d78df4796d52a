import { type Decision, decimal, exactEncoding, numberFromText, type Operation } from '../../core/operation/index.js';
import {
  assetKey,
  type CallRule,
  compile,
  formatDuration,
  type Mandate,
  once,
  type PlacedRule,
} from '../../core/pure.js';
import { around } from './apart.js';
import { allowsAllOf, companionsOf, isPattern, rulesAround } from './covers.js';
import { whyNeverAllows } from './dead.js';
import { type Example, firstShown, operationOf, proposals, verdictAtBest, type Wanted } from './examples.js';
import { areNear, common, placed, type Route, reachedBy, routeOf, rulesTouching } from './routes.js';
import { toolsText } from './words.js';

export interface Widened {
  /** The key or rule of the new mandate. */
  readonly rule: string;
  readonly text: string;
  /** A call that the new mandate treats more leniently. */
  readonly operation?: Example;
}

const leniency: Readonly<Record<Decision, number>> = { deny: 0, ask: 1, allow: 2 };

export const isLooser = (after: Decision, before: Decision): boolean => leniency[after] > leniency[before];

/** The rule's tools, and each part of them that the old mandate had its own rules for. */
function* callsAlong(route: Route, before: Mandate, after: Mandate): Generator<Example> {
  const [{ spend, approval } = {} as CallRule] = route.rules;
  const limits = after.scope.spend.flatMap(({ cap, rate_limit }) => [cap, rate_limit?.amount]);
  const largest = [...limits, approval?.above].flatMap((amount) =>
    spend && amount !== undefined ? [numberFromText(decimal(amount).times(`1e${spend.decimals}`).toFixed())] : [],
  );
  const wishes: Wanted[] = spend ? [{}, { [spend.arg]: largest }] : [{}];
  const spellings = [...before.scope.allow_calls, ...before.scope.deny_calls].flatMap(({ tool, server }) =>
    [tool, tool.toLowerCase(), tool.toUpperCase()].map((spelling) => ({ tool: spelling, server })),
  );
  // With no rule to follow, another letter case is a tool of its own.
  const unruled = route.rules.length > 0 ? [] : spellings.filter((tools) => areNear(route, tools));
  const parts = [route, ...unruled, ...spellings.flatMap((tools) => common(route, tools) ?? [])];
  for (const { tool, server } of new Map(parts.map((part) => [`${part.server} ${part.tool}`, part])).values()) {
    for (const wanted of wishes) yield* proposals({ ...route, tool, server }, [after, before], wanted);
  }
}

/** Whether the old mandate is known to have taken every call of the new rule. */
function wasCovered(before: Mandate, after: Mandate, rule: CallRule): boolean {
  const kept = new Set(after.scope.deny_calls.map(exactEncoding));
  const lostDenial = before.scope.deny_calls.some(
    (denial) => areNear(denial, rule) && !kept.has(exactEncoding(denial)),
  );
  const shadowed = before.scope.allow_calls.flatMap((old) =>
    isPattern(old.tool) ? [] : (reachedBy(after, rule, old) ?? []),
  );
  return (
    !lostDenial &&
    [rule, ...shadowed].every((tools) => rulesAround(before, tools).allow.some((old) => allowsAllOf(old.rule, rule)))
  );
}

const counting = (spend: CallRule['spend']): string => exactEncoding({ ...spend, asset: assetKey(spend?.asset ?? '') });

/** A limit of the old rules for the same calls that no limit on the new rule keeps. */
function lostLimit(before: Mandate, after: Mandate, rule: CallRule): string | undefined {
  const now = companionsOf(after, rule).map((other) => other.rule);
  const earlier = rulesAround(before, rule)
    .allow.map((other) => other.rule)
    .filter((old) => allowsAllOf(old, rule));
  for (const { rate_limit: old, approval, spend, files = [] } of earlier) {
    const keepsRate = ({ rate_limit: rate }: CallRule): boolean =>
      Boolean(
        old && rate && (!rate.by || rate.by === old.by) && rate.calls * Math.ceil(old.per / rate.per) <= old.calls,
      );
    if (old && !now.some(keepsRate)) return `is no longer held to ${old.calls} calls in ${formatDuration(old.per)}`;
    const approvers = Math.max(0, ...now.map((other) => other.approval?.approvers ?? 0));
    if (approval && approvers > 0 && approvers < approval.approvers)
      return `needs fewer approvers than ${approval.approvers}`;
    if (approval?.reason && approvers > 0 && !now.some((other) => other.approval?.reason))
      return 'no longer needs a reason for its approval';
    if (spend && !now.some((other) => counting(other.spend) === counting(spend)))
      return `no longer counts ${spend.arg} as it did`;
    if (files.some((file) => !now.some((other) => other.files?.includes(file))))
      return 'no longer binds its files to an approval';
  }
  return rule.trusted && !earlier.some(({ trusted }) => trusted) ? 'has places that provenance now trusts' : undefined;
}

const decisionsOn = (operation: Operation, before: Mandate, after: Mandate): [Decision, Decision] => [
  verdictAtBest([after], operation).decision,
  verdictAtBest([before], operation).decision,
];

async function widerByRule({ rule, place }: PlacedRule, before: Mandate, after: Mandate): Promise<Widened[]> {
  const same = (pick: (mandate: Mandate) => unknown): boolean =>
    exactEncoding(pick(before)) === exactEncoding(pick(after));
  const touching = ({ scope }: Mandate): unknown =>
    [scope.allow_calls, scope.deny_calls].map((rules) => rules.filter((other) => areNear(other, rule)));
  if (same(touching) && (!rule.spend || same(({ scope }) => scope.spend))) return [];
  if (whyNeverAllows([after], after, rule)) return [];
  const widened: Widened[] = [];
  const add = (text: string, operation?: Example): void =>
    void widened.push({ rule: place, text: `${toolsText(rule)} ${text}.`, operation });
  const operation = await firstShown(
    callsAlong(routeOf({ rule, place }), before, after),
    (call) => isLooser(...decisionsOn(call, before, after)),
    async () => true,
  );
  if (operation) {
    const [now, was] = decisionsOn(operationOf(operation), before, after);
    add(
      `${now === 'allow' ? 'runs' : 'can be approved'} in calls that ${was === 'ask' ? 'needed a person' : 'were refused'}`,
      operation,
    );
  } else if (
    !wasCovered(before, after, rule) &&
    !(rule.approval && before.scope.otherwise === 'ask' && rulesTouching(before, rule).length === 0)
  ) {
    add('has other rules than before, which could not be shown to be narrower');
  }
  const lost = lostLimit(before, after, rule);
  if (lost) add(lost);
  return widened;
}

const textOf = once((rule: CallRule) => exactEncoding(rule));

/** The mandate without the other rules for the same tool that both issues have. They restrict its calls alike in both. */
function withoutSiblings(mandate: Mandate, rule: CallRule, isInBoth: (rule: CallRule) => boolean): Mandate {
  const allow_calls = mandate.scope.allow_calls.filter(
    (other) =>
      other.tool !== rule.tool || other.server !== rule.server || textOf(other) === textOf(rule) || !isInBoth(other),
  );
  return { ...mandate, scope: { ...mandate.scope, allow_calls } };
}

export async function widerCalls(before: Mandate, after: Mandate): Promise<Widened[]> {
  const widened: Widened[] = [];
  const [old, now] = [new Set(before.scope.allow_calls.map(textOf)), new Set(after.scope.allow_calls.map(textOf))];
  const isInBoth = (rule: CallRule): boolean => old.has(textOf(rule)) && now.has(textOf(rule));
  for (const one of placed('allow_calls', after)) {
    const seenIn = (part: (mandate: Mandate) => Mandate): Promise<Widened[]> =>
      widerByRule(one, around(part(before), one.rule), around(part(after), one.rule));
    // Only what changed can widen a rule that stayed, and a search among that alone does not grow with the mandate.
    const isAsItWas =
      isInBoth(one.rule) && (await seenIn((whole) => withoutSiblings(whole, one.rule, isInBoth))).length === 0;
    if (!isAsItWas) widened.push(...(await seenIn((whole) => whole)));
  }
  if (before.scope.otherwise === 'ask' && after.scope.otherwise === 'ask') {
    const isNewlyUnnamed = (call: Operation): boolean =>
      !compile(after).rulesMet(call.tool, call.context).named && isLooser(...decisionsOn(call, before, after));
    const kept = new Set([
      ...after.scope.allow_calls.map(exactEncoding),
      ...after.scope.deny_calls.map((rule) => `not ${exactEncoding(rule)}`),
    ]);
    const gone = [
      ...before.scope.allow_calls.filter((rule) => !kept.has(exactEncoding(rule))),
      ...before.scope.deny_calls.filter((rule) => !kept.has(`not ${exactEncoding(rule)}`)),
    ];
    for (const { tool, server } of gone) {
      const operation = await firstShown(
        callsAlong({ tool, server, rules: [], place: 'otherwise' }, before, after),
        isNewlyUnnamed,
        async () => true,
      );
      if (operation)
        widened.push({
          rule: 'otherwise',
          text: `${toolsText({ tool, server })} can be approved in calls that were refused.`,
          operation,
        });
    }
  }
  return widened;
}
