// The breaker runs in the commit of the decision that trips it, so no call can slip in between.

import { accountOf, usedSince } from '../call/ledger.js';
import type { Notice } from '../call/notice.js';
import type { Draft } from '../journal/view.js';
import { assetKey } from '../mandate/mandate.js';
import { formatDuration } from '../mandate/time.js';
import type { Operation } from '../operation/operation.js';
import { addStrike } from '../policy/breaker.js';
import { holderIn, type Spending, spendMeter } from '../policy/costs.js';
import type { Holder } from '../policy/holder.js';
import { type Chain, standingOf, updateStanding } from './chain.js';
import { changeUser, userKey, users } from './users.js';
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

/**
 * Counts an out-of-scope attempt against every mandate of the chain: a parent answers for its delegations. Where it was
 * made for one end user, it counts against that user. `overdrawn` is the holder whose own budget refused it.
 */
export async function strike(
  draft: Draft,
  chain: Chain,
  { receipt, operation }: { readonly receipt: number; readonly operation: Operation },
  overdrawn?: Holder,
): Promise<Notice[]> {
  const notices: Notice[] = [];
  for (const { name, breaker } of chain) {
    const standing = standingOf(draft, name);
    if (breaker?.denials === undefined || standing.status !== 'active') continue;
    const user = (breaker.by && holderIn(operation, breaker.by)) || overdrawn;
    const row = user && (await draft.get(users, userKey(draft, name, user)));
    const earlier = (user ? row : standing)?.strikes ?? [];
    const { strikes, tripped } = addStrike(breaker, earlier, { time: draft.now, receipt });
    const reason = `${strikes.length} attempts outside the mandate within ${formatDuration(breaker.within)}.`;
    const cites = strikes.map((attempt) => attempt.receipt);
    if (!user) {
      updateStanding(draft, name, { strikes });
      if (tripped) notices.push(trip(draft, name, 'denials', cites, reason));
    } else if (!tripped) {
      const until = Math.max(row?.until ?? 0, draft.now + breaker.within);
      draft.put(users, userKey(draft, name, user), { ...row, strikes, until });
    } else if (row?.frozenBy === undefined) {
      const frozen = changeUser(draft, name, user, true, { by: ['breaker'], cause: 'denials', cites });
      notices.push({ event: 'frozen', mandate: name, reason, receipt: frozen, oneUser: true });
    }
  }
  return notices;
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
