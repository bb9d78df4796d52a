import { decimal } from '../../core/operation/index.js';
import {
  type ArgumentRule,
  assetKey,
  type CallRule,
  hostMatches,
  indexRules,
  isInside,
  matchesPattern,
  type Scope,
} from '../../core/pure.js';

export interface Widening {
  /** Where in the child's scope. */
  readonly path: readonly (string | number)[];
  readonly cause: string;
}

function within<Value>(
  child: readonly Value[] | undefined,
  parent: readonly Value[] | undefined,
  covers: (child: Value, parent: Value) => boolean,
): boolean {
  return !child || !parent || child.every((value) => parent.some((allowed) => covers(value, allowed)));
}

const atMost = (child: string | undefined, parent: string | undefined): boolean =>
  child === undefined || parent === undefined || decimal(child).lte(parent);

export function hostCovered(child: string, parent: string): boolean {
  const [, host = child, port = ''] = /^(.*):(\d+)$/.exec(child) ?? [];
  return hostMatches(parent, { host, port });
}

function argumentWithin(child: ArgumentRule, parent: ArgumentRule): boolean {
  return (
    within(child.in, parent.in, (a, b) => JSON.stringify(a) === JSON.stringify(b)) &&
    atMost(child.max, parent.max) &&
    atMost(parent.min, child.min) &&
    within(child.under, parent.under, isInside) &&
    within(child.host, parent.host, hostCovered) &&
    within(child.email_domain, parent.email_domain, hostCovered) &&
    within(child.sql?.kinds, parent.sql?.kinds, Object.is) &&
    within(child.sql?.tables, parent.sql?.tables, (table, pattern) => matchesPattern(pattern, table))
  );
}

function ruleWithin(child: CallRule, parent: CallRule): boolean {
  return Object.entries(parent.args ?? {}).every(([path, terms]) => argumentWithin(child.args?.[path] ?? {}, terms));
}

/**
 * The first place where a child's scope claims more than its parent's. What a child leaves unsaid is no claim: each
 * call must pass every mandate up the chain. That is the guarantee; this only tells the writer early.
 */
export function findWidening(
  child: Scope,
  parent: Scope,
  isRouted = (_: CallRule): boolean => false,
): Widening | undefined {
  const wider = (what: string, ...path: (string | number)[]): Widening => ({
    path,
    cause: `${what} A delegated mandate can only be narrower.`,
  });
  if (child.valid_until > parent.valid_until)
    return wider(`outlasts its parent, which ends at ${parent.valid_until}.`, 'valid_until');
  if (!within(child.jurisdiction, parent.jurisdiction, Object.is))
    return wider('has a region that its parent lacks.', 'jurisdiction');
  if (child.otherwise === 'ask' && parent.otherwise === 'deny')
    return wider('asks where its parent denies.', 'otherwise');

  for (const [at, { asset, cap, rate_limit }] of child.spend.entries()) {
    const limits = parent.spend.filter((limit) => assetKey(limit.asset) === assetKey(asset));
    if (limits.length === 0) return wider('is an asset that its parent cannot spend.', 'spend', at, 'asset');
    for (const limit of limits) {
      if (!atMost(cap, limit.cap)) return wider(`is above its parent's cap of ${limit.cap}.`, 'spend', at, 'cap');
      const comparable =
        rate_limit &&
        limit.rate_limit &&
        !limit.rate_limit.by &&
        rate_limit.per <= limit.rate_limit.per &&
        (!limit.rate_limit.calendar || limit.rate_limit.calendar.unit === rate_limit.calendar?.unit);
      if (comparable && !atMost(rate_limit.amount, limit.rate_limit?.amount)) {
        return wider(`is above its parent's budget of ${limit.rate_limit?.amount}.`, 'spend', at, 'rate_limit');
      }
    }
  }

  const rulesFor = indexRules(parent);
  for (const [at, rule] of child.allow_calls.entries()) {
    const servers = rule.server
      ? [rule.server]
      : [undefined, ...parent.allow_calls.flatMap(({ server }) => server ?? [])];
    const covered = servers.some((server) => {
      const { named, allow } = rulesFor(rule.tool, { server });
      return named ? allow.some((placed) => ruleWithin(rule, placed.rule)) : parent.otherwise === 'ask';
    });
    if (!covered && !isRouted(rule))
      return wider('allows a tool or a value that its parent does not.', 'allow_calls', at);
  }
  return undefined;
}
