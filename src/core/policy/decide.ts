import type { CallRule, Mandate } from '../mandate/mandate.js';
import { formatPeriod } from '../mandate/time.js';
import { type Decimal, zero } from '../operation/decimal.js';
import type { EffectKind } from '../operation/effect.js';
import type { Operation } from '../operation/operation.js';
import { quoted } from '../operation/text.js';
import { ask, deny, stricter, type Verdict } from '../operation/verdict.js';
import { compileAllowedArguments, compileDeniedArguments } from './arguments.js';
import { type Budget, type Costs, compileCosts, noCosts } from './costs.js';
import { indexRules, type PlacedRule, type ToolRules, type Whereabouts } from './rules.js';
import { isAbout, type Routing, routingOf } from './service-routes.js';
import { refusalFor, type StandingFacts } from './standing.js';
import { compileUnpriced } from './unpriced.js';

/** No mandate allows this tool, and a call of it asks nobody and does not count toward the breaker. */
export const probeTool = 'mandate_probe';

export interface Facts extends StandingFacts {
  /** What the budget's meter has counted in the window that ends now. */
  used(budget: Budget): Decimal;
}

/** What the rules say of an operation, before the time, the mandate's state and its budgets are looked at. */
export interface Ruling {
  readonly verdict: Verdict;
  /** The allow rules that match. */
  readonly rules: readonly CallRule[];
  readonly costs: Costs;
  /** How many distinct approvers an ask needs. */
  readonly approvers: number;
  /** A rule's `approval` applies to the call. */
  readonly needsSignature?: boolean;
  readonly needsReason?: true;
  /** A rule says that it pays, or none says that it does not. */
  readonly mayPay?: true;
  readonly effect?: EffectKind;
}

export interface Policy {
  /** The whole decision. It reads no clock, disk or network, so any verdict can be replayed. */
  decide(operation: Operation, facts: Facts): Verdict;
  /** The first half of `decide`, which names the budgets that `facts` must know. */
  assess(operation: Operation): Ruling;
  /** The second half. */
  conclude(ruling: Ruling, facts: Facts): Verdict;
  /** The rules that a call meets. */
  rulesMet(tool: string, at: Whereabouts): ToolRules;
  /** The rules that every call of a tool meets. With no server, those that name none. */
  rulesFor(tool: string, server: string | undefined): ToolRules;
  /** Whether some call of the tool could be allowed or asked for. */
  inScope(tool: string, server: string | undefined): boolean;
}

/** Compiles on first use, so that a short-lived hook pays only for the rules of the tool in hand. */
export function once<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new WeakMap<Key, Value>();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key) as Value;
  };
}

export const allowedArguments = once(compileAllowedArguments);
const deniedArguments = once(compileDeniedArguments);

const deniesEveryCall = ({ rule }: PlacedRule): boolean => Object.keys(rule.args ?? {}).length === 0;
const unpriced = (verdict: Verdict): Ruling => ({ verdict, rules: [], costs: noCosts, approvers: 1 });

/** The alternatives that cover the arguments, or the nearest one's refusal when there are some and none does. */
function coveringRules(alternatives: readonly PlacedRule[], operation: Operation): PlacedRule[] | Verdict {
  let refusal: Verdict | undefined;
  let nearest = Number.POSITIVE_INFINITY;
  const covering = alternatives.filter(({ rule, place }) => {
    const mismatch = allowedArguments(rule)(operation);
    if (mismatch && mismatch.distance < nearest)
      [nearest, refusal] = [mismatch.distance, deny('argument_refused', mismatch.reason, { rule: place })];
    return !mismatch;
  });
  return covering.length === 0 && refusal ? refusal : covering;
}

function approvalVerdict({ rule, place }: PlacedRule, { amounts }: Costs): Verdict | undefined {
  if (!rule.approval) return undefined;
  const { above } = rule.approval;
  if (above !== undefined && amounts.get(rule)?.lte(above)) return undefined;
  const what = above === undefined ? `Each call of ${quoted(rule.tool)}` : `An amount above ${above}`;
  return ask('approval_required', `${what} needs a person's approval.`, { rule: place });
}

function overBudget(budget: Budget, used: Decimal): Verdict {
  const { amount, most, unit, written, place } = budget;
  const left = used.gt(most) ? zero : most.minus(used);
  const whose = written === undefined ? '' : ` for ${quoted(written)}`;
  const reason = `The limit${whose} is ${most.toFixed()} ${unit} in any ${formatPeriod(budget)}; ${left.toFixed()} is left, and this call needs ${amount.toFixed()}.`;
  return deny('over_rate_limit', reason, { rule: place });
}

function compilePolicy(mandate: Mandate): Policy {
  const { scope } = mandate;
  const rulesMet = indexRules(scope);
  const price = compileCosts(scope);
  const uncounted = compileUnpriced(scope);

  function assess(operation: Operation): Ruling {
    const routing = routingOf(mandate, operation);
    return routing ? { ...ruleOn(operation, routing), effect: routing.effect } : ruleOn(operation);
  }

  function ruleOn(operation: Operation, routing?: Routing): Ruling {
    const { tool, context } = operation;
    if (tool === probeTool) return unpriced(deny('probe', 'This call only tests that the guard is in the way.'));
    const candidates = rulesMet(tool, context);
    const denying = candidates.deny.find(({ rule }) => deniedArguments(rule)(operation));
    if (denying) {
      const [code, how] = deniesEveryCall(denying)
        ? (['not_in_scope', ''] as const)
        : (['argument_refused', ' with these arguments'] as const);
      const { server = context.server } = denying.rule;
      const where =
        server === context.server ? '' : ` on the server ${quoted(server ?? '')}, which this call might reach`;
      return unpriced(deny(code, `The mandate forbids ${quoted(tool)}${how}${where}.`, { rule: denying.place }));
    }
    const region = context.facts?.jurisdiction;
    if (
      region !== undefined &&
      scope.jurisdiction?.includes(typeof region === 'string' ? region.toUpperCase() : '') === false
    ) {
      return unpriced(
        deny('not_in_scope', `The mandate holds only in ${scope.jurisdiction.join(', ')}.`, { rule: 'jurisdiction' }),
      );
    }
    const isLeftOpen = !candidates.named && scope.otherwise === 'ask';
    if (!routing && !isLeftOpen && candidates.allow.length === 0) {
      return unpriced(
        deny('not_in_scope', `The mandate does not allow the tool ${quoted(tool)}. Do without it, or ask the user.`),
      );
    }

    const matching = new Set<PlacedRule>();
    for (const alternatives of [candidates.allow, ...candidates.readings]) {
      const speaking = routing ? alternatives.filter(({ rule }) => isAbout(rule, operation)) : alternatives;
      const covering = coveringRules(speaking, operation);
      if ('decision' in covering) return unpriced(covering);
      for (const placed of covering) matching.add(placed);
    }
    const own = candidates.allow.filter((placed) => matching.has(placed));
    const rules = own.map(({ rule }) => rule);
    const routed = routing?.verdict(rules);
    if (routed?.decision === 'deny') return unpriced(routed);

    const costs = price(operation, [...matching]);
    if ('decision' in costs) return unpriced(costs);
    let verdict: Verdict = own[0]
      ? { decision: 'allow', code: 'allowed', reason: 'The mandate allows it.', rule: own[0].place }
      : ask('approval_required', `The mandate does not name ${quoted(tool)}, so a person must approve the call.`, {
          rule: 'otherwise',
        });
    verdict = routed ?? verdict;
    let approvers = 1;
    let needsSignature = false;
    let needsReason: true | undefined;
    for (const placed of matching) {
      const asked = approvalVerdict(placed, costs);
      // A running total is kept by a defence, which may ask where this one amount does not.
      const mayAsk = asked ?? placed.rule.records?.approval;
      if (mayAsk) approvers = Math.max(approvers, placed.rule.approval?.approvers ?? 1);
      if (mayAsk && placed.rule.approval?.reason) needsReason = true;
      needsSignature ||= mayAsk !== undefined;
      verdict = stricter(verdict, asked);
    }
    const unseen = uncounted(operation, [...matching]);
    const mayPay = unseen || costs.spending.length > 0 ? true : undefined;
    verdict = stricter(verdict, unseen);
    return { verdict, rules, costs, approvers, needsSignature, needsReason, mayPay };
  }

  function conclude({ verdict, costs }: Ruling, facts: Facts): Verdict {
    const stopped = refusalFor(mandate, facts);
    if (stopped) return stopped;
    for (const budget of costs.budgets) {
      const used = facts.used(budget);
      if (used.plus(budget.amount).gt(budget.most)) return overBudget(budget, used);
    }
    return verdict;
  }

  return {
    assess,
    conclude,
    decide: (operation, facts) => conclude(assess(operation), facts),
    rulesMet,
    rulesFor: (tool, server) => rulesMet(tool, { server, builtin: true }),
    inScope(tool, server) {
      if (tool === probeTool) return false;
      const { named, allow, deny: denying } = rulesMet(tool, { server });
      return (named ? allow.length > 0 : scope.otherwise === 'ask') && !denying.some(deniesEveryCall);
    },
  };
}

/** The policy of a mandate, compiled once. */
export const compile: (mandate: Mandate) => Policy = once(compilePolicy);
