// What a mandate's rolling limits make of calls that ran under an earlier issue.

import { type Decimal, decimal, maskMark, type Operation, zero } from '../../core/operation/index.js';
import {
  allowedArguments,
  assetKey,
  type CallRule,
  callMeter,
  canonical,
  compile,
  compileLookup,
  type Mandate,
  mightName,
  priceIn,
  type Scope,
  type SpendSource,
  spendMeter,
} from '../../core/pure.js';

/** A meter, with the longest window and the largest figure of the limits that read it. */
export interface Limit {
  readonly meter: string;
  readonly place: string;
  readonly per: number;
  readonly most: Decimal;
  readonly by?: string;
  /** What it counts: an asset, or the calls of a rule. */
  readonly asset?: string;
  readonly rule?: CallRule;
  /** Two meters with the same meaning count the same calls alike, wherever their rules stand. */
  readonly meaning: string;
}

/** A call that was released. Once its values are erased, only its names are known. */
export interface PastCall {
  readonly tool: string;
  readonly server?: string;
  readonly operation?: Operation;
}

const unordered = (values: readonly object[]): string[] => [...new Set(values.map((value) => canonical(value)))].sort();

/** All that decides whether the rule covers a call, which for a pattern takes in the rules that shadow it. */
function reachOf({ allow_calls }: Scope, { tool, server, args, other_args, spend }: CallRule): object {
  const shadows = tool.includes('*')
    ? allow_calls.filter((other) => !other.tool.includes('*') && mightName(tool, other.tool))
    : [];
  const listed = args || other_args ? [spend?.arg ?? '', spend?.asset_from ?? ''] : [];
  return {
    tool,
    server,
    args,
    other_args,
    listed,
    shadows: unordered(shadows.map(({ tool, server }) => ({ tool, server }))),
  };
}

const mightSpend = ({ spend }: CallRule, asset: string): boolean =>
  spend !== undefined && assetKey(spend.asset ?? asset) === asset;

export function limitsOf(scope: Scope): Limit[] {
  const limits = new Map<string, Limit>();
  const prices = new Map<string, Set<string>>();
  for (const { tool, spend = null } of scope.allow_calls)
    prices.set(tool, (prices.get(tool) ?? new Set()).add(canonical([spend])));
  for (const [at, { asset: name, rate_limit }] of scope.spend.entries()) {
    if (!rate_limit) continue;
    const [asset, meter] = [assetKey(name), spendMeter(name, rate_limit.by)];
    const payers = scope.allow_calls
      .filter((rule) => mightSpend(rule, asset))
      .map((rule) => {
        const { tool, server, spend } = rule;
        // Where every call of the tool is priced alike, its arguments decide only whether it runs.
        const isPricedAlike = prices.get(tool)?.size === 1;
        return { tool, server, spend, reach: isPricedAlike && !tool.includes('*') ? null : reachOf(scope, rule) };
      });
    const { per = 0, most = zero } = limits.get(meter) ?? {};
    limits.set(meter, {
      meter,
      place: `spend[${at}]`,
      per: Math.max(per, rate_limit.per),
      most: most.gt(rate_limit.amount) ? most : decimal(rate_limit.amount),
      by: rate_limit.by,
      asset,
      meaning: canonical([meter, unordered(payers)]),
    });
  }
  for (const [at, rule] of scope.allow_calls.entries()) {
    if (!rule.rate_limit) continue;
    const { calls, per, by } = rule.rate_limit;
    const [meter, meaning] = [callMeter(scope, rule), canonical({ by, reach: reachOf(scope, rule) })];
    limits.set(meter, { meter, place: `allow_calls[${at}]`, per, most: zero.plus(calls), by, rule, meaning });
  }
  return [...limits.values()];
}

/** The record lacks what a test would look at: the real places of a path, or a value that was masked. */
function cannotBeTested({ args = {} }: CallRule, { args: given, context }: Operation): boolean {
  return Object.entries(args).some(([path, { under }]) =>
    compileLookup(path)(given).values.some(
      (value) => typeof value === 'string' && (value.includes(maskMark) || (under && !context.paths?.[value])),
    ),
  );
}

/**
 * The rules whose limits a past call counts toward: those that might cover it. When none of its tool's rules does,
 * it counts toward them all, so that narrowing a rule forgets nothing.
 */
export function rulesCounting(mandate: Mandate, { tool, server, operation }: PastCall): CallRule[] {
  const { allow, readings } = compile(mandate).rulesMet(tool, operation?.context ?? { server });
  return [allow, ...readings].flatMap((alternatives) => {
    const rules = alternatives.map(({ rule }) => rule);
    if (!operation) return rules;
    const covering = rules.filter((rule) => !allowedArguments(rule)(operation));
    return covering.length === 0
      ? rules
      : rules.filter((rule) => covering.includes(rule) || cannotBeTested(rule, operation));
  });
}

export const pricesAmong = (rules: readonly CallRule[], asset: string): SpendSource[] =>
  rules.flatMap((rule) => (rule.spend && mightSpend(rule, asset) ? [rule.spend] : []));

/** What the call paid in the asset by these prices. Undefined when one of them cannot be read. */
export function paidIn(operation: Operation, prices: readonly SpendSource[], asset: string): Decimal | undefined {
  const byArgument = new Map<string, Decimal>();
  for (const spend of prices) {
    const { asset: named, amount } = priceIn(operation, spend);
    if (named !== asset && named !== '') continue;
    if (!amount) return undefined;
    if (!byArgument.get(spend.arg)?.gte(amount)) byArgument.set(spend.arg, amount);
  }
  return [...byArgument.values()].reduce((sum, amount) => sum.plus(amount), zero);
}
