import type { View } from '../journal/view.js';
import type { Decimal } from '../operation/decimal.js';
import type { Operation } from '../operation/operation.js';
import { stricter, type Verdict } from '../operation/verdict.js';
import { type Budget, noCosts } from '../policy/costs.js';
import { compile, type Ruling } from '../policy/decide.js';
import { type Chain, standingFacts, standingOf, stoppage } from '../standing/chain.js';
import type { ActiveLayer } from './defence.js';
import { usedUnder } from './ledger.js';

/** A resolved call, with all that could be worked out before the write lock is taken. */
export interface Case {
  readonly operation: Operation;
  readonly chain: Chain;
  /** One for each mandate of the chain. */
  readonly rulings: readonly Ruling[];
  readonly layers: readonly ActiveLayer[];
}

export function openCase(operation: Operation, chain: Chain, layers: readonly ActiveLayer[]): Case {
  return { operation, chain, layers, rulings: chain.map((mandate) => compile(mandate).assess(operation)) };
}

/** The case as a second door sees it: the first has charged it, and has had it approved if the rules ask. */
export function takenOver(first: Case, session: string): Case {
  const rulings = first.rulings.map((ruling): Ruling => {
    const { verdict } = ruling;
    const answered: Verdict = {
      decision: 'allow',
      code: 'allowed',
      reason: 'It was approved at the first door.',
      rule: verdict.rule,
    };
    return { ...ruling, costs: noCosts, verdict: verdict.decision === 'ask' ? answered : verdict };
  });
  const layers = first.layers.flatMap(({ layer, scope }) =>
    layer.atEveryDoor ? [{ layer, scope: { ...scope, session } }] : [],
  );
  return { ...first, rulings, layers };
}

/** Loads the facts that the pure decision needs, and joins its verdicts with the layers'. It writes nothing. */
export async function judge(view: View, { operation, chain, rulings, layers }: Case): Promise<Verdict> {
  const stopped = stoppage(view, chain);
  if (stopped) return stopped;
  let verdict: Verdict | undefined;
  for (const [depth, mandate] of chain.entries()) {
    const ruling = rulings[depth] as Ruling;
    const usage = new Map<Budget, Decimal>();
    for (const budget of ruling.costs.budgets) {
      usage.set(budget, await usedUnder(view, standingOf(view, mandate.name), budget, view.now - budget.per));
    }
    const facts = { ...standingFacts(view, mandate.name), used: (budget: Budget) => usage.get(budget) ?? budget.most };
    const own = compile(mandate).conclude(ruling, facts);
    verdict = verdict ? stricter(verdict, own) : own;
  }
  let joined = verdict as Verdict;
  for (const { layer, scope } of layers) {
    if (joined.decision === 'deny') break;
    if (layer.review) joined = stricter(joined, await layer.review(operation, scope, view));
  }
  return joined;
}
