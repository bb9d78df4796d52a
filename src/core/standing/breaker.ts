// The breaker runs in the commit of the decision that trips it, so no call can slip in between.

import { accountOf, usedSince } from '../call/ledger.js';
import type { Notice } from '../call/notice.js';
import type { Draft } from '../journal/view.js';
import { assetKey } from '../mandate/mandate.js';
import { formatDuration } from '../mandate/time.js';
import { addStrike } from '../policy/breaker.js';
import { type Spending, spendMeter } from '../policy/costs.js';
import { type Chain, standingOf, updateStanding } from './chain.js';
import { changeState } from './votes.js';

function trip(
  draft: Draft,
  name: string,
  cause: 'denials' | 'spending',
  cites: readonly number[],
  reason: string,
): Notice {
  const receipt = changeState(draft, name, 'freeze', { by: ['breaker'], cause, cites });
  return { event: 'frozen', mandate: name, reason, receipt };
}

/** Counts an out-of-scope attempt against every mandate of the chain: a parent answers for its delegations. */
export function strike(draft: Draft, chain: Chain, receipt: number): Notice[] {
  return chain.flatMap(({ name, breaker }) => {
    const standing = standingOf(draft, name);
    if (breaker?.denials === undefined || standing.status !== 'active') return [];
    const { strikes, tripped } = addStrike(breaker, standing.strikes ?? [], { time: draft.now, receipt });
    updateStanding(draft, name, { strikes });
    const reason = `${strikes.length} attempts outside the mandate within ${formatDuration(breaker.within)}.`;
    return tripped
      ? [
          trip(
            draft,
            name,
            'denials',
            strikes.map((attempt) => attempt.receipt),
            reason,
          ),
        ]
      : [];
  });
}

/** Looks for a burst once a payment has been charged. */
export async function watchSpending(
  draft: Draft,
  chain: Chain,
  spending: readonly Spending[],
  receipt: number,
): Promise<Notice[]> {
  const notices: Notice[] = [];
  for (const { name, breaker } of chain) {
    for (const { asset, amount } of breaker?.spend ?? []) {
      const standing = standingOf(draft, name);
      if (!breaker || standing.status !== 'active' || !spending.some((paid) => paid.asset === assetKey(asset)))
        continue;
      const since = Math.max(draft.now - breaker.within, standing.thawed ?? 0);
      const spent = await usedSince(draft, accountOf(standing, { meter: spendMeter(asset) }), since);
      const reason = `${spent.toFixed()} ${asset} was spent within ${formatDuration(breaker.within)}, which is more than ${amount}.`;
      if (spent.gt(amount)) notices.push(trip(draft, name, 'spending', [receipt], reason));
    }
  }
  return notices;
}
