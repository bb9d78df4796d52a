// One step toward letting an operation past a mandate's own rules.
import { RE2JS } from 're2js';
import { realLocations } from '../../core/index.js';
import {
  amountOf,
  type Decimal,
  isJsonObject,
  isRequest,
  type Json,
  namesSecret,
  numberOf,
  type Operation,
  type Verdict,
} from '../../core/operation/index.js';
import {
  type ArgumentRule,
  assetKey,
  type Budget,
  type CallRule,
  compile,
  compileAllowedArguments,
  compileLookup,
  compileTests,
  compileUnlisted,
  emailDomainOf,
  endpointOf,
  type Literal,
  type Mandate,
  type PlacedRule,
  routingOf,
  type SpendLimit,
  type ValueTest,
} from '../../core/pure.js';
import { labelsFor } from '../../defences/provenance/call.js';
import { namesDestination } from '../../defences/provenance/names.js';
import { tracksSessions } from '../../defences/provenance/state/sessions.js';
import { hasTests, listedIn } from '../../services/worst-case/covers.js';
import { type Edit, placeOf, valueAt } from './edits.js';
import { argumentsOf } from './infer.js';
import { destroysByName, isAddressable, isNameable, isProse, looksByName, namesCommand, paysByName } from './names.js';

function literalOf(value: Json): Literal | undefined {
  const number = numberOf(value);
  return number
    ? { number: number.toFixed() }
    : typeof value === 'object' && value !== null
      ? undefined
      : (value as Literal);
}

/** The test, stretched to take in one more value. Undefined when no test of its kind can. */
function stretched(
  terms: ArgumentRule,
  test: ValueTest['name'],
  value: Json,
  { context }: Operation,
  isAmount: boolean,
): unknown {
  const plus = <Item>(list: readonly Item[] = [], more: readonly (Item | undefined)[] = []): Item[] | undefined =>
    more.length === 0 || more.includes(undefined) ? undefined : [...list, ...(more as Item[])];
  if (test === 'in') return plus(terms.in, [literalOf(value)]);
  if (test === 'min' || test === 'max') return (isAmount ? amountOf : numberOf)(value)?.toFixed();
  if (typeof value !== 'string' || test === 'sql') return undefined;
  if (test === 'matches') return `(?:${terms.matches})|${RE2JS.quote(value)}`;
  // A star in the agent's value must not become a wildcard in the mandate.
  if (test === 'under') return value.includes('*') ? undefined : plus(terms.under, realLocations(value, context.cwd));
  const endpoint = (test === 'host' ? endpointOf : emailDomainOf)(value);
  const port = endpoint && !/^(80|443)$/.test(endpoint.port) ? `:${endpoint.port}` : '';
  return plus(terms[test], [endpoint && !endpoint.host.includes('*') ? endpoint.host + port : undefined]);
}

function widenedTerms(rule: CallRule, argument: string, operation: Operation): ArgumentRule | undefined {
  const { values, missing, blocked, lookalike } = compileLookup(argument)(operation.args);
  if (blocked || lookalike !== undefined) return undefined;
  const isAmount = rule.spend?.arg === argument;
  let terms: ArgumentRule = { ...rule.args?.[argument], ...((missing || values.includes(null)) && { optional: true }) };
  for (const value of values.filter((one) => one !== null)) {
    for (const { name, judge } of compileTests(terms, 'allow', isAmount)) {
      if (judge(value, operation.context) === true) continue;
      const wider = stretched(terms, name, value, operation, isAmount);
      if (wider === undefined) return undefined;
      terms = { ...terms, [name]: wider };
    }
  }
  return terms;
}

/** A rule for an argument that takes just what the operation has there. Prose and credentials are left free. */
function exactly(argument: string, { tool, args }: Operation): ArgumentRule {
  const { values, missing } = compileLookup(argument)(args);
  const literals = values.map(literalOf);
  if (isProse(tool, argument) || namesSecret(argument) || literals.length === 0 || literals.includes(undefined))
    return {};
  return { in: literals as Literal[], ...(missing && { optional: true }) };
}

/** The edits that make one allow rule match the operation. */
function editsToMatch({ rule, place }: PlacedRule, operation: Operation): Edit[] | undefined {
  const misses = (tried: CallRule): boolean => compileAllowedArguments(tried)(operation) !== undefined;
  const changed = new Map<string, ArgumentRule>();
  for (const [argument, terms] of Object.entries(rule.args ?? {})) {
    if (!hasTests(terms) || !misses({ ...rule, args: { [argument]: terms }, other_args: 'allow' })) continue;
    const wider = widenedTerms(rule, argument, operation);
    if (!wider) return undefined;
    changed.set(argument, wider);
  }
  const widened = (): CallRule => ({ ...rule, args: { ...rule.args, ...Object.fromEntries(changed) } });
  if (misses(changed.size > 0 ? widened() : rule)) {
    const spellings = new Set(listedIn(rule).map((known) => known.toLowerCase()));
    for (const argument of new Set(compileUnlisted(listedIn(rule))(operation.args))) {
      if (spellings.has(argument.toLowerCase())) return undefined;
      spellings.add(argument.toLowerCase());
      changed.set(argument, exactly(argument, operation));
    }
    if (misses(widened())) return undefined;
  }
  return [...changed].map(([argument, value]) => ({ path: [...placeOf(place), 'args', argument], value }));
}

function newRule({ scope }: Mandate, operation: Operation): Edit[] | undefined {
  const { tool, args, context } = operation;
  if (!isNameable(tool) || !Object.keys(args).every(isAddressable)) return undefined;
  const listed = Object.fromEntries(argumentsOf([args]).map((argument) => [argument, exactly(argument, operation)]));
  return [
    { path: ['scope', 'allow_calls', scope.allow_calls.length], value: { tool, server: context.server, args: listed } },
  ];
}

/**
 * A rule for these very arguments would refuse all others, which now only ask. So a tool that no rule names is allowed
 * whole, unless it seems to do what cannot be undone. With no traits, provenance would go on asking about it.
 */
function wholeTool(mandate: Mandate, operation: Operation): Edit[] | undefined {
  const { tool, args, context } = operation;
  const looks = looksByName(tool) && !argumentsOf([args]).some((name) => namesDestination(name) || namesCommand(name));
  const isGrave = destroysByName(tool) || (!looks && (paysByName(tool) || argumentsOf([args]).some(namesCommand)));
  if (!isNameable(tool) || isGrave || isRequest(tool)) return newRule(mandate, operation);
  const { server } = context;
  const rule = { path: ['scope', 'allow_calls', mandate.scope.allow_calls.length], value: { tool, server } };
  if (!looks || !tracksSessions(mandate) || labelsFor(mandate, operation).length > 0) return [rule];
  const label = { tool, server, traits: ['untrusted', 'sensitive'] };
  return [
    rule,
    mandate.tools ? { path: ['tools', mandate.tools.length], value: label } : { path: ['tools'], value: [label] },
  ];
}

/** A rule that takes the request over from a ready service's routes. None does for another repository. */
function pastRoutes(mandate: Mandate, operation: Operation): Edit[] | undefined {
  const { tool, context } = operation;
  const objecting = routingOf(mandate, operation)?.met.filter(({ decision }) => decision !== 'allow') ?? [];
  const named = objecting.flatMap(({ argument }) => argument ?? []);
  const [edit] = newRule(mandate, operation) ?? [];
  if (!edit || named.some((argument) => /^(facts|repository)$/.test(argument))) return undefined;
  const args = Object.fromEntries(named.map((argument) => [argument, exactly(argument, operation)]));
  const rest = { tool, server: context.server };
  // A request to a model is never the same twice.
  const exact = named.includes('remote') ? { ...edit, value: { ...rest, args, other_args: 'allow' } } : edit;
  const isAlone = named.length < objecting.length || compile(mandate).rulesMet(tool, context).named;
  // A rule refuses the calls of its tool that it does not cover, so a second one leaves those to the routes.
  const beside = { path: ['scope', 'allow_calls', mandate.scope.allow_calls.length + 1], value: rest };
  return isAlone || operation.args.graphql ? [exact] : [exact, beside];
}

/** Takes the operation's own value off a deny rule's list where that is enough, and otherwise removes the rule. */
function undenied(mandate: Mandate, place: string, operation: Operation): Edit[] {
  const path = placeOf(place);
  for (const [argument, terms] of Object.entries((valueAt(mandate, path) as CallRule).args ?? {})) {
    const { values } = compileLookup(argument)(operation.args);
    for (const test of ['in', 'under', 'host', 'email_domain'] as const) {
      const entries: readonly unknown[] = terms[test] ?? [];
      const kept = entries.filter((one) =>
        compileTests({ [test]: [one] }, 'deny').every(({ judge }) =>
          values.every((value) => judge(value, operation.context) === false),
        ),
      );
      if (kept.length > 0 && kept.length < entries.length)
        return [{ path: [...path, 'args', argument], value: { ...terms, [test]: kept } }];
    }
  }
  return [{ path }];
}

/** What the operation pays of an asset, priced with the caps out of the way. */
function amountPaid(mandate: Mandate, asset: string, operation: Operation): Decimal | undefined {
  const spend = mandate.scope.spend.map((limit) => ({ asset: limit.asset }));
  const { costs } = compile({ ...mandate, scope: { ...mandate.scope, spend } }).assess(operation);
  return costs.spending.find((paid) => paid.asset === assetKey(asset))?.amount;
}

/** The edits that answer the verdict. Undefined when no change of the rules would. */
export function loosen(
  mandate: Mandate,
  operation: Operation,
  { code, rule: place }: Verdict,
  used: (budget: Budget) => Decimal,
): Edit[] | undefined {
  const policy = compile(mandate);
  if (place === 'otherwise') return wholeTool(mandate, operation);
  if (place === undefined) return newRule(mandate, operation);
  if (place.startsWith('services.')) return pastRoutes(mandate, operation);
  const path = placeOf(place);
  const terms = valueAt(mandate, path);
  if (place.startsWith('deny_calls')) return undenied(mandate, place, operation);
  if (place === 'jurisdiction') {
    const region = operation.context.facts?.jurisdiction;
    return typeof region === 'string' ? [{ path, value: [...(terms as string[]), region.toUpperCase()] }] : undefined;
  }
  const { costs } = policy.assess(operation);
  // A limit with `rates` is signed as several, which the file does not have.
  if (place.startsWith('spend') && (terms as SpendLimit).rate_limit?.pool) return undefined;
  if (code === 'over_cap' && isJsonObject(terms))
    return [{ path: [...path, 'cap'], value: amountPaid(mandate, String(terms.asset), operation)?.toFixed() }];
  if (code === 'over_rate_limit') {
    const budget = costs.budgets.find((one) => one.place === place);
    const needed = budget && used(budget).plus(budget.amount);
    const isMoney = place.startsWith('spend');
    return (
      needed && [
        {
          path: [...path, 'rate_limit', isMoney ? 'amount' : 'calls'],
          value: isMoney ? needed.toFixed() : needed.toNumber(),
        },
      ]
    );
  }
  if (code === 'approval_required') {
    const rule = terms as CallRule;
    // A dry run does not know the running total.
    if (rule.records?.approval) return undefined;
    const above = costs.amounts.get(rule)?.toFixed();
    return [{ path: [...path, 'approval'], value: above === undefined ? undefined : { ...rule.approval, above } }];
  }
  // An existing rule is widened, since a new one beside it would leave out its `spend`, approval and limits.
  const { allow, readings } = policy.rulesMet(operation.tool, operation.context);
  const options = [allow, ...readings].flat().map((one) => editsToMatch(one, operation));
  return options.filter((edits) => edits?.length).sort((a = [], b = []) => a.length - b.length)[0];
}
