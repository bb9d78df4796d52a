// Upper bounds on spending. Whatever cannot be proved to limit the agent is taken not to.

import { amountOf, decimal, one, stringifyJson, zero } from '../../core/operation/index.js';
import {
  assetKey,
  type CallRule,
  decimalsOf,
  isSilentOnMoney,
  type Mandate,
  type SpendSource,
} from '../../core/pure.js';
import { type Bound, exceeds, greatest, least, mostWithin, product, total, unlimited, type Window } from './bound.js';
import { canCarry, companionsOf, deniesAllOf, rulesAround, valueOfLiteral } from './covers.js';
import { common, reachedBy } from './routes.js';

export interface SpendBounds {
  readonly per_call: Bound;
  readonly per_day: Bound;
  /** After the guardians' last renewal. With no heartbeat, that is until expiry. */
  readonly before_lease_lapses: Bound;
  /** While the guardians keep renewing. */
  readonly before_expiry: Bound;
}

/** A rule that says which argument of its tools is an amount. */
export type Payer = CallRule & { readonly spend: SpendSource };

/** One rule's way of moving an asset. */
interface Channel {
  readonly rule: CallRule;
  readonly argument: string;
  readonly perCall: Bound;
  readonly calls: readonly Window[];
}

const day = 86_400_000;

export function payersOf({ scope }: Mandate, asset: string): Payer[] {
  const isListed = scope.spend.some((limit) => assetKey(limit.asset) === asset);
  return scope.allow_calls.filter((rule): rule is Payer => {
    const { spend, args } = rule;
    if (!spend || !isListed) return false;
    const named = spend.asset_from === undefined ? [spend.asset] : args?.[spend.asset_from]?.in;
    return named?.some((name) => typeof name === 'string' && assetKey(name) === asset) ?? true;
  });
}

/** How many budgets a limit with `by` gives the calls of these rules. */
function holdersUnder(rules: readonly CallRule[], by: string | undefined): Bound {
  if (by === undefined) return one;
  const lists = rules.map(({ args }) => args?.[by]?.in);
  return lists.includes(undefined) ? unlimited : zero.plus(new Set(lists.flat().map(stringifyJson)).size);
}

/** The largest number that the rule lets the argument hold without a person, and that is at most `cap`. */
function largestWritten(mandate: Mandate, rule: CallRule, argument: string, asset: string, cap: Bound): Bound {
  const terms = rule.args?.[argument] ?? {};
  const thresholds = companionsOf(mandate, rule).flatMap(({ rule: { approval, spend } }) => {
    if (!approval) return [];
    if (approval.above === undefined) return [zero];
    return spend?.arg === argument ? [decimal(approval.above).times(`1e${decimalsOf(spend, asset)}`)] : [];
  });
  const denials = rulesAround(mandate, rule).deny.flatMap(({ rule: denial }) => {
    if (deniesAllOf(denial, rule)) return [zero];
    const { min, optional: _, ...others } = denial.args?.[argument] ?? {};
    return min !== undefined && Object.keys(others).length === 0 && deniesAllOf(denial, rule, argument)
      ? [decimal(min)]
      : [];
  });
  const most = least([cap, ...thresholds, ...denials, terms.max === undefined ? unlimited : decimal(terms.max)]);
  if (terms.min !== undefined && exceeds(decimal(terms.min), most)) return zero;
  const listed = terms.in?.flatMap((literal) => amountOf(valueOfLiteral(literal)) ?? []);
  return greatest(listed?.filter((amount) => !exceeds(amount, most)) ?? [most]);
}

function channelOf(mandate: Mandate, rule: CallRule, spend: SpendSource, asset: string, cap: Bound): Channel {
  const [arg, decimals] = [spend.arg, decimalsOf(spend, asset)];
  const written = largestWritten(mandate, rule, arg, asset, product(cap, decimal(`1e${decimals}`)));
  const calls = companionsOf(mandate, rule).flatMap(({ rule: { rate_limit } }) =>
    rate_limit
      ? [{ most: product(zero.plus(rate_limit.calls), holdersUnder([rule], rate_limit.by)), per: rate_limit.per }]
      : [],
  );
  return { rule, argument: arg, perCall: product(written, decimal(`1e-${decimals}`)), calls };
}

/** A rule that does not count what another calls a payment gets past every cap and budget. One that is silent asks. */
function uncountedChannels(mandate: Mandate, chain: readonly Mandate[], asset: string): Channel[] {
  const channels = new Map<string, Channel>();
  for (const source of chain) {
    for (const payer of payersOf(source, asset)) {
      const { spend } = payer;
      const counts = (own: SpendSource | undefined): boolean =>
        own?.arg === spend.arg &&
        (source === mandate ||
          (decimalsOf(own, asset) === decimalsOf(spend, asset) &&
            (own.asset_from === undefined
              ? assetKey(own.asset ?? '') === asset
              : own.asset_from === spend.asset_from)));
      for (const [at, rule] of mandate.scope.allow_calls.entries()) {
        if (counts(rule.spend) || !canCarry(rule, spend.arg) || !reachedBy(mandate, rule, payer)) continue;
        if (source === mandate && isSilentOnMoney(rule)) continue;
        if (companionsOf(mandate, rule).some((other) => counts(other.rule.spend))) continue;
        channels.set(
          `${at} ${decimalsOf(spend, asset)} ${spend.arg}`,
          channelOf(mandate, rule, spend, asset, unlimited),
        );
      }
    }
  }
  return [...channels.values()];
}

/** One call can match several rules, and then pays what each different argument holds. */
function mostInOneCall(channels: readonly Channel[]): Bound {
  const names = [...new Set(channels.map(({ argument }) => argument))];
  if (names.length < 2) return greatest(channels.map(({ perCall }) => perCall));
  return greatest(
    channels.map(({ rule }) => {
      const together = channels.filter((other) => common(rule, other.rule));
      return total(
        names.map((name) =>
          greatest(together.flatMap(({ argument, perCall }) => (argument === name ? [perCall] : []))),
        ),
      );
    }),
  );
}

/** What one mandate of the chain lets through: in one call, and in a period of a given length. */
function limitsOf(
  mandate: Mandate,
  chain: readonly Mandate[],
  asset: string,
): { perCall: Bound; within(period: number): Bound } {
  const limits = mandate.scope.spend.filter((limit) => assetKey(limit.asset) === asset);
  const cap = least(
    limits.flatMap((limit) =>
      [limit.cap, limit.rate_limit?.amount].flatMap((most) => (most === undefined ? [] : [decimal(most)])),
    ),
  );
  const counted = payersOf(mandate, asset)
    .map((rule) => channelOf(mandate, rule, rule.spend, asset, cap))
    .filter(({ perCall }) => exceeds(perCall, zero));
  const uncounted = uncountedChannels(mandate, chain, asset);
  const countedCall = least([cap, mostInOneCall(counted)]);
  const spenders = counted.map(({ rule }) => rule);
  const budgets = limits.flatMap(({ rate_limit }) =>
    rate_limit
      ? [{ ...rate_limit, most: product(decimal(rate_limit.amount), holdersUnder(spenders, rate_limit.by)) }]
      : [],
  );
  const { breaker } = mandate;
  const bursts = (breaker?.spend ?? []).flatMap((burst) =>
    breaker && assetKey(burst.asset) === asset ? [{ most: decimal(burst.amount), per: breaker.within }] : [],
  );
  const flow = (channels: readonly Channel[], period: number): Bound =>
    total(channels.map(({ perCall, calls }) => product(perCall, mostWithin(calls, period))));
  return {
    perCall: least([mostInOneCall([...counted, ...uncounted]), total([countedCall, mostInOneCall(uncounted)])]),
    within(period) {
      // The breaker freezes the mandate only after the call that trips it.
      const untilFrozen = total([mostWithin(bursts, period), countedCall]);
      return total([least([flow(counted, period), mostWithin(budgets, period), untilFrozen]), flow(uncounted, period)]);
    },
  };
}

export const assetsOf = (chain: readonly Mandate[]): string[] => [
  ...new Set(chain.flatMap(({ scope }) => scope.spend.map(({ asset }) => assetKey(asset)))),
];

export function spendBounds(chain: readonly Mandate[], asset: string, now: number): SpendBounds {
  const limits = chain.map((mandate) => limitsOf(mandate, chain, asset));
  const left = Math.min(...chain.map(({ scope }) => Date.parse(scope.valid_until) - now));
  const within = (period: number): Bound => least(limits.map((limit) => limit.within(Math.min(period, left))));
  return {
    per_call: least([within(1), ...limits.map(({ perCall }) => perCall)]),
    per_day: within(day),
    before_lease_lapses: within(Math.min(...chain.map(({ heartbeat }) => heartbeat ?? left))),
    before_expiry: within(left),
  };
}
