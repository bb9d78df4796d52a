import type { View } from '../journal/view.js';
import { momentBefore } from '../mandate/time.js';
import type { Decimal } from '../operation/decimal.js';
import type { Operation } from '../operation/operation.js';
import { stricter, type Verdict, wholeCall } from '../operation/verdict.js';
import { type Budget, noCosts, type Sum } from '../policy/costs.js';
import { compile, type Ruling } from '../policy/decide.js';
import type { Holder } from '../policy/holder.js';
import { type Chain, standingFacts, standingOf, stoppage } from '../standing/chain.js';
import { userStoppage } from '../standing/users.js';
import { usedUnder } from './ledger.js';
import { load, type Observer } from './steps.js';

/** A resolved call, with all that could be worked out before the write lock is taken. */
export interface Case {
  readonly operation: Operation;
  readonly chain: Chain;
  /** One for each mandate of the chain. */
  readonly rulings: readonly Ruling[];
  readonly observers: readonly Observer<Operation, Verdict>[];
}

export const spentBy = ({ rulings }: Case): Sum[] | undefined =>
  rulings
    .find(({ costs }) => costs.spending.length > 0)
    ?.costs.spending.map(({ asset, amount }) => ({ asset, amount: amount.toFixed() }));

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
  const observers = first.observers.flatMap((observer) =>
    observer.defence.atEveryDoor ? [{ ...observer, scope: { ...observer.scope, session } }] : [],
  );
  return { ...first, rulings, observers };
}

/** Loads the facts that the pure decision needs, and joins its verdicts with the defences'. It writes nothing. */
export async function judge(view: View, tried: Case, loaded?: Map<unknown, unknown>): Promise<Verdict> {
  const { chain, rulings } = tried;
  const stopped = stoppage(view, chain) ?? (await userStoppage(view, chain, tried.operation));
  if (stopped) return stopped;
  let verdict: Verdict | undefined;
  for (const [depth, mandate] of chain.entries()) {
    const ruling = rulings[depth] as Ruling;
    const usage = new Map<Budget, Decimal>();
    for (const budget of ruling.costs.budgets) {
      usage.set(budget, await usedUnder(view, standingOf(view, mandate.name), budget, momentBefore(budget, view.now)));
    }
    const facts = { ...standingFacts(view, mandate.name), used: (budget: Budget) => usage.get(budget) ?? budget.most };
    const said = compile(mandate).conclude(ruling, facts);
    const own = said.decision === 'ask' ? { ...said, grounds: [wholeCall] } : said;
    verdict = verdict ? stricter(verdict, own) : own;
  }
  return withObjections(view, verdict as Verdict, tried, loaded);
}

/** `loaded` receives what each defence has loaded. */
export async function withObjections(
  view: View,
  verdict: Verdict,
  { observers }: Case,
  loaded?: Map<unknown, unknown>,
): Promise<Verdict> {
  let joined = verdict;
  for (const observer of observers) {
    if (joined.decision === 'deny') break;
    const state = await load(view, observer);
    loaded?.set(observer, state);
    joined = stricter(joined, observer.steps.judge?.(observer.event, state, observer.scope));
  }
  return joined;
}

/** What terms that are only observed would have decided. */
export async function wouldBe(view: View, tried: Case, loaded: Map<unknown, unknown>): Promise<Verdict | undefined> {
  const observer = tried.observers.find(({ steps }) => steps.would);
  return observer?.steps.would?.(loaded.get(observer) ?? (await load(view, observer)));
}

/** The holder whose own budget a verdict refused. */
export function overdrawn({ rulings }: Case, { code, rule }: Verdict): Holder | undefined {
  const budgets = code === 'over_rate_limit' ? rulings.flatMap(({ costs }) => costs.budgets) : [];
  const named = budgets.filter(({ place }) => place === rule);
  return named.every(({ by }) => by) ? (named[0] as Holder | undefined) : undefined;
}
