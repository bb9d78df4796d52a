// What is left of a budget that each recipient or customer has apart.
import { standingOf, usedUnder } from '../../../core/index.js';
import { isJsonObject, type Operation, zero } from '../../../core/operation/index.js';
import { compile, momentBefore, type VerifiedMandate } from '../../../core/pure.js';
import type { LoggedReceipt } from '../../../services/export.js';
import type { Home } from '../../../services/home/open.js';
import type { Holding } from './answers.js';
import { latestReceipts } from './latest.js';

const mostHolders = 8;

/** The ledger knows holders only by their hashes, so they are read from the latest calls. */
export async function holdingsOf(home: Home, mandate: VerifiedMandate): Promise<Holding[]> {
  const { name, id, scope } = mandate;
  if (![...scope.spend, ...scope.allow_calls].some(({ rate_limit }) => rate_limit?.by)) return [];
  const budgetsIn = ({ body, detail }: LoggedReceipt) => {
    const operation = body.decision === 'allow' && detail?.operation;
    if (!isJsonObject(operation)) return [];
    const { budgets } = compile(mandate).assess(operation as unknown as Operation).costs;
    return budgets.filter(({ by }) => by !== undefined);
  };
  const { receipts } = await latestReceipts(home, name, { topic: `holders ${id}`, most: mostHolders }, (receipt) =>
    budgetsIn(receipt)
      .map(({ meter, by }) => `${meter} ${by}`)
      .join(),
  );
  const budgets = new Map(receipts.flatMap(budgetsIn).map((budget) => [`${budget.place} ${budget.by}`, budget]));
  return home.journal(name).read((view) =>
    Promise.all(
      [...budgets.values()].map(async (budget) => {
        const left = budget.most.minus(
          await usedUnder(view, standingOf(view, name), budget, momentBefore(budget, view.now)),
        );
        return { place: budget.place, holder: budget.written ?? '', left: (left.lt(zero) ? zero : left).toFixed() };
      }),
    ),
  );
}
