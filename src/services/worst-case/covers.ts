// Whether one rule takes in every call of another. True is a proof; false only means that none was found.

import { decimal, type Json, numberFromText } from '../../core/operation/index.js';
import {
  type ArgumentRule,
  type CallRule,
  compile,
  compileTests,
  isInside,
  type Literal,
  type Mandate,
  matchesPattern,
  once,
  type PlacedRule,
  type ToolRules,
} from '../../core/pure.js';
import { hostCovered } from '../issuing/narrower.js';
import { areApart } from './apart.js';

export const isPattern = (tool: string): boolean => tool.includes('*');

/** A name or pattern whose every tool both of these match. */
export function overlap(a: string, b: string): string | undefined {
  if (matchesPattern(a, b)) return b;
  if (matchesPattern(b, a)) return a;
  const [first, second] = [a.split('*'), b.split('*')];
  const longer = (x = '', y = ''): string => (x.length > y.length ? x : y);
  const ends = [longer(first.shift(), second.shift()), longer(first.pop(), second.pop())];
  const both = [ends[0], ...first, ...second, ends[1]].join('*');
  return matchesPattern(a, both) && matchesPattern(b, both) ? both : undefined;
}

export const valueOfLiteral = (literal: Literal): Json =>
  literal !== null && typeof literal === 'object' ? numberFromText(literal.number) : literal;

export const hasTests = (terms: ArgumentRule = {}): boolean => Object.keys(terms).some((key) => key !== 'optional');

/** Whether the rule refuses the arguments that it does not list. */
export const isClosed = ({ args, other_args }: CallRule): boolean =>
  args ? other_args !== 'allow' : other_args === 'deny';

export const listedIn = ({ args = {}, spend }: CallRule): string[] =>
  [...Object.keys(args), spend?.arg, spend?.asset_from].filter((path) => path !== undefined);

export const canCarry = (rule: CallRule, argument: string): boolean =>
  !isClosed(rule) || listedIn(rule).some((path) => argument === path || argument.startsWith(`${path}.`));

function implies(inner: ArgumentRule, outer: ArgumentRule, readsAmount: boolean): boolean {
  if (inner.optional && !outer.optional) return false;
  if (inner.in) {
    const tests = compileTests(outer, 'allow', readsAmount);
    return inner.in.every((literal) =>
      literal === null
        ? outer.optional || outer.in?.includes(null)
        : tests.every((test) => test.judge(valueOfLiteral(literal), {}) === true),
    );
  }
  const within = (key: 'under' | 'host' | 'email_domain', isIn: (a: string, b: string) => boolean): boolean =>
    !outer[key] || inner[key]?.every((one) => outer[key]?.some((other) => isIn(one, other))) === true;
  return (
    !outer.in &&
    (outer.min === undefined || (inner.min !== undefined && decimal(inner.min).gte(outer.min))) &&
    (outer.max === undefined || (inner.max !== undefined && decimal(inner.max).lte(outer.max))) &&
    (outer.matches === undefined || outer.matches === inner.matches) &&
    within('under', isInside) &&
    within('host', hostCovered) &&
    within('email_domain', hostCovered) &&
    (['kinds', 'tables'] as const).every(
      (key) =>
        !outer.sql?.[key] ||
        inner.sql?.[key]?.every((one) => outer.sql?.[key]?.some((other) => matchesPattern(other, one))),
    ) &&
    (!outer.sql || inner.sql !== undefined)
  );
}

/** Whether all arguments that pass the allow rule `inner` pass the allow rule `outer`. */
export function allowsAllOf(outer: CallRule, inner: CallRule): boolean {
  const listsAll = !isClosed(outer) || (isClosed(inner) && listedIn(inner).every((path) => canCarry(outer, path)));
  return (
    listsAll &&
    Object.entries(outer.args ?? {}).every(([argument, terms]) => {
      if (!hasTests(terms)) return true;
      const own = inner.args?.[argument] ?? {};
      const readsAmount = outer.spend?.arg === argument;
      // Only a rule that takes the argument for an amount can judge one that is written as a string.
      if (!readsAmount && inner.spend?.arg === argument && !own.in) return false;
      return hasTests(own) && implies(own, terms, readsAmount);
    })
  );
}

/** Whether the deny rule matches all arguments that pass the allow rule, leaving one argument aside. */
export function deniesAllOf(denial: CallRule, inner: CallRule, apartFrom?: string): boolean {
  return Object.entries(denial.args ?? {}).every(([argument, terms]) => {
    const own = inner.args?.[argument] ?? {};
    return argument === apartFrom || (hasTests(own) && implies(own, terms, false));
  });
}

const rulesFound = once((_: Mandate) => new Map<string, ToolRules>());

/** The rules of a mandate that speak of every tool that this one does. */
export function rulesAround(
  mandate: Mandate,
  { tool, server }: Pick<CallRule, 'tool' | 'server'>,
): { allow: readonly PlacedRule[]; deny: readonly PlacedRule[] } {
  // A pattern, taken for a name, is matched only by the patterns that are at least as wide.
  const [found, name] = [rulesFound(mandate), JSON.stringify([tool, server])];
  const rules = found.get(name) ?? compile(mandate).rulesFor(tool, server);
  found.set(name, rules);
  return rules;
}

/** The allow rules that match whenever this one does, and whose approvals and limits therefore hold for it. */
export function companionsOf(mandate: Mandate, rule: CallRule): PlacedRule[] {
  return rulesAround(mandate, rule).allow.filter(
    (other) => other.rule === rule || (!areApart(rule, other.rule) && allowsAllOf(other.rule, rule)),
  );
}
