import type { CallRule, Scope } from '../mandate/mandate.js';
import type { Operation } from '../operation/operation.js';
import { quoted } from '../operation/text.js';
import { textsIn } from '../operation/texts.js';
import { ask, type Verdict } from '../operation/verdict.js';
import { indexRules, type PlacedRule } from './rules.js';

/** The rule says neither what its calls pay nor that they pay nothing. */
export const isSilentOnMoney = (rule: CallRule): boolean => !rule.spend && !rule.spends_nothing;

const amountLike = /^\W{0,2}([A-Z]{3,4} ?)?\d[\d,._ ]{0,80}(e\+?\d{1,3})? ?([A-Z]{3,4}|\p{Sc})?$/iu;

/**
 * Asks about a call that could pay while no limit counts it. Issuing refuses such rules, but a mandate that is
 * already signed may have them. Where no rule says which tool pays, any number could be an amount.
 */
export function compileUnpriced(
  scope: Scope,
): (operation: Operation, matching: readonly PlacedRule[]) => Verdict | undefined {
  if (scope.spend.length === 0) return () => undefined;
  const payers = scope.allow_calls.filter(({ spend }) => spend);
  // Looked up as deny rules are: in any letter case, and with no name shadowing a pattern.
  const payersOf = indexRules({ ...scope, allow_calls: [], deny_calls: payers });
  return ({ tool, args, context }, matching) => {
    if (!matching.every(({ rule }) => isSilentOnMoney(rule))) return undefined;
    const couldPay =
      payers.length > 0
        ? payersOf(tool, context).deny.length > 0
        : [...textsIn(args)].some((text) => amountLike.test(text));
    if (!couldPay) return undefined;
    const reason = `The rule for this call of ${quoted(tool)} has no \`spend\`, so no cap or budget counts it, and a person must approve it.`;
    return ask('approval_required', reason, { rule: matching[0]?.place });
  };
}
