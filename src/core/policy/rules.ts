import type { CallRule, Scope } from '../mandate/mandate.js';
import { matchesPattern } from '../mandate/pattern.js';
import { type DoorContext, isRequest, unknownServer } from '../operation/operation.js';
import { folded } from '../operation/text.js';

/** A rule with its place in the mandate, such as `allow_calls[2]`. */
export interface PlacedRule {
  readonly place: string;
  readonly rule: CallRule;
}

export interface ToolRules {
  /** Whether any allow rule speaks of the tool. If none does, `otherwise` decides. */
  readonly named: boolean;
  readonly allow: readonly PlacedRule[];
  /** Those that hold under any reading of the call's names. */
  readonly deny: readonly PlacedRule[];
  /** The allow rules of each other tool that the call might be. They can restrict it, and never allow it. */
  readonly readings: readonly (readonly PlacedRule[])[];
}

export type Whereabouts = Pick<DoorContext, 'server' | 'builtin'>;

const isExact = ({ rule }: PlacedRule): boolean => !rule.tool.includes('*');

/** A host that joins a server's name to a tool's writes `_` for the signs that a model's API refuses. */
const flattened = (name: string): string => folded(name).replace(/[^a-z\d*]/g, '_');

export function mightName(pattern: string, name: string): boolean {
  if (pattern === name) return true;
  const spelling = /^[\w-]+$/.test(name) ? flattened : folded;
  return matchesPattern(spelling(pattern), spelling(name));
}

function indexByName(section: string, rules: readonly CallRule[]): (tool: string) => PlacedRule[] {
  const exact = new Map<string, PlacedRule[]>();
  const patterns: PlacedRule[] = [];
  rules.forEach((rule, at) => {
    const placed = { place: `${section}[${at}]`, rule };
    const name = flattened(rule.tool);
    const sameName = isExact(placed) ? (exact.get(name) ?? []) : patterns;
    sameName.push(placed);
    if (sameName !== patterns) exact.set(name, sameName);
  });
  return (tool) =>
    [...(exact.get(flattened(tool)) ?? []), ...patterns].filter(({ rule }) => mightName(rule.tool, tool));
}

/** Hosts join the two names with `__`, which either name may also hold. */
function splits(tool: string, server: string | undefined): { tool: string; server?: string }[] {
  // Many services read a path alike with a final slash or without, and with a slash encoded or not.
  if (isRequest(tool))
    return [...new Set([tool, tool.replaceAll('%2F', '/').replace(/(?<! )\/$/, '')])].map((path) => ({
      tool: path,
      server,
    }));
  if (server === undefined && !tool.startsWith('mcp__')) return [{ tool }];
  const joined = server === undefined ? tool.slice('mcp__'.length) : `${server}__${tool}`;
  const others = [...joined.matchAll(/(?<=.)(?=__.)/gs)]
    .map(({ index }) => ({ server: joined.slice(0, index), tool: joined.slice(index + 2) }))
    .filter((split) => split.server !== server);
  return [{ tool, server }, ...others];
}

/** A rule with an exact name shadows the patterns. */
const unshadowed = (rules: readonly PlacedRule[]): readonly PlacedRule[] =>
  rules.some(isExact) ? rules.filter(isExact) : rules;

const on = (server: string | undefined, rules: readonly PlacedRule[]): PlacedRule[] =>
  rules.filter(({ rule }) => rule.server === undefined || rule.server === server);

/**
 * Finds the rules for a call, at a cost that does not grow with the rules for other tools. Only its names as given can
 * allow it. It meets the restrictions of all that it might be: in another letter case, under the names that a host
 * flattened, and on any server when the door names none.
 */
export function indexRules(scope: Scope): (tool: string, at: Whereabouts) => ToolRules {
  const allowing = indexByName('allow_calls', scope.allow_calls);
  const denying = indexByName('deny_calls', scope.deny_calls);
  return (tool, { server, builtin }) => {
    const own = on(server, allowing(tool)).filter(({ rule }) => matchesPattern(folded(rule.tool), folded(tool)));
    const isNamedExactly = own.some(isExact);
    const allow = unshadowed(own).filter(({ rule }) => matchesPattern(rule.tool, tool));
    const [allowed, deny] = [new Set(allow), new Set<PlacedRule>()];
    const readings: (readonly PlacedRule[])[] = [];
    for (const split of splits(tool, server)) {
      const mightBeThere = ({ rule }: PlacedRule): boolean =>
        rule.server === undefined ||
        split.server === unknownServer ||
        (split.server === undefined ? !builtin : mightName(rule.server, split.server));
      for (const placed of denying(split.tool).filter(mightBeThere)) deny.add(placed);
      const near = allowing(split.tool).filter(mightBeThere);
      for (const other of new Set(near.map(({ rule }) => rule.server))) {
        const rules = unshadowed(on(other, near));
        const isNew = (placed: PlacedRule): boolean =>
          !allowed.has(placed) && !(isNamedExactly && placed.rule.server === undefined);
        if (rules.some(isNew)) readings.push(rules);
      }
    }
    return { named: isNamedExactly || allow.length > 0, allow, deny: [...deny], readings };
  };
}
