// A mandate may have a rule for each of a thousand vendors. What happens to one rule's calls does not depend on the
// rules that no such call can match, so leaving those out keeps each search from growing with the mandate.
import type { CallRule, Mandate } from '../../core/pure.js';

/** Whether both are for the same tool, and some argument must be a text that only one of them lists. */
export function areApart(a: CallRule, b: CallRule): boolean {
  if (a.tool !== b.tool || a.server !== b.server) return false;
  for (const argument in a.args) {
    const [one, other] = [a.args[argument], b.args?.[argument]];
    // An amount is the same however it is spelled.
    const isAmount = argument === a.spend?.arg || argument === b.spend?.arg;
    if (!one?.in || !other?.in || one.optional || other.optional || isAmount) continue;
    if (one.in.every((value) => typeof value === 'string' && !other.in?.includes(value))) return true;
  }
  return false;
}

/** A mandate that decides each call of the rule as this one does. */
export function around<Terms extends Mandate>(mandate: Terms, rule: CallRule): Terms {
  const { allow_calls: all } = mandate.scope;
  const near = all.filter((other) => !areApart(rule, other));
  if (near.length === all.length) return mandate;
  // A tool that has rules must keep one, or it would fall to the patterns and to `otherwise`.
  const isNamed = near.some(({ tool, server }) => tool === rule.tool && server === rule.server);
  const standIn = isNamed ? [] : all.filter((other) => areApart(rule, other)).slice(0, 1);
  return { ...mandate, scope: { ...mandate.scope, allow_calls: [...near, ...standIn] } };
}
