// Rolling budgets at a constant cost. Each meter has a row for each moment at which it was charged, with its total up
// to then. What a window holds is the latest row less the last one before the window.

import { hashedKey, sortable } from '../journal/keys.js';
import type { Standing } from '../journal/state.js';
import { table } from '../journal/table.js';
import type { Draft, View } from '../journal/view.js';
import { type Decimal, decimal, zero } from '../operation/decimal.js';
import { type Budget, type Charge, spendMeter } from '../policy/costs.js';

/** A meter of one mandate. */
export type Account = string;

export interface Debit {
  readonly account: Account;
  readonly amount: string;
}

/** The money that one call was charged. */
export interface Payment {
  readonly time: number;
  readonly debits: readonly Debit[];
}

/** What outlasts the erasure of a call's values. Without it, a recount takes the worst for granted. */
interface Charged {
  readonly debits?: readonly Debit[];
  /** The hash of the holder that each `by` read. */
  readonly holders?: Readonly<Record<string, string>>;
  /** Its money in the meters of later issues. */
  readonly recounted?: readonly Debit[];
}

type Meter = Omit<Charge, 'amount'> & Pick<Budget, 'rates'>;

/** By account and time. */
export const ledger = table<string>({
  name: 'ledger',
  retention: "while a window reaches it; of an asset's own rows, the last of each day stays",
});
/** What was given back, by account, time and receipt. */
export const credits = table<string>({ name: 'credit', retention: 'while a window reaches it' });
const charges = table<Charged>({
  name: 'charged',
  retention: 'for ever',
  unprotected: 'Without a row a recount assumes the worst, and an older row gives less back.',
});
/** The names of delegations that were forgotten. */
export const lapses = table<true>({ name: 'lapsed', retention: 'for ever' });
const refunds = table<true>({ name: 'refunded', retention: 'for ever' });

export function accountNamed(since: number, id: string, holder?: string): Account {
  return holder === undefined ? `${since} ${id}` : `#${hashedKey(since, id, holder).slice(0, 32)}`;
}

/** Where a call is charged. An asset's own total keeps its name through every issue. */
export function accountOf({ since, meters }: Standing, { meter, by }: Meter): Account {
  const id = by === undefined && meter.startsWith('spend:') ? meter : (meters?.[meter] ?? meter);
  // A recount numbers its meters, and may know a holder only by its hash.
  return accountNamed(since, id, by !== undefined && /^\d/.test(id) ? hashedKey(by) : by);
}

const rowKey = (account: Account, time: number): string => `${account}\t${sortable(time)}`;

async function totalOf(view: View, account: Account, before = `${account}\n`): Promise<Decimal> {
  const [last] = await view.list(ledger, { after: `${account}\t`, before, reverse: true, limit: 1 });
  return last ? decimal(last.value) : zero;
}

/** What the account was charged after the moment `since`, less what was credited back. */
export async function usedSince(view: View, account: Account, since: number): Promise<Decimal> {
  const total = await totalOf(view, account);
  if (total === zero) return total;
  const windowStart = rowKey(account, since + 1);
  const charged = total.minus(await totalOf(view, account, windowStart));
  const given = await view.list(credits, { after: windowStart, before: `${account}\n` });
  const used = given.reduce((sum, { value }) => sum.minus(value), charged);
  return used.lt(zero) ? zero : used;
}

/**
 * What a limit has counted: its account, what a recount added for all holders, and the account of the holder as it is
 * written, which is how homes of format 1 name it.
 */
export async function usedUnder(view: View, standing: Standing, charge: Meter, since: number): Promise<Decimal> {
  let used = zero;
  for (const [asset, rate] of Object.entries(charge.rates ?? {}))
    used = used.plus((await usedUnder(view, standing, { meter: spendMeter(asset) }, since)).times(rate));
  if (charge.rates) return used;
  const accounts = new Set([
    accountOf(standing, charge),
    accountNamed(standing.since, standing.meters?.[charge.meter] ?? charge.meter),
    accountOf(standing, { ...charge, by: charge.written }),
  ]);
  for (const account of accounts) used = used.plus(await usedSince(view, account, since));
  return used;
}

/** Charges accounts. None may have a row that is later than the one it gets. */
export async function book(
  draft: Draft,
  rows: readonly { readonly account: Account; readonly time: number; readonly amount: Decimal }[],
): Promise<void> {
  const totals = new Map<Account, Decimal>();
  // Read before any write, because a list goes through all that the draft has written.
  for (const { account } of rows) totals.set(account, totals.get(account) ?? (await totalOf(draft, account)));
  for (const { account, time, amount } of rows) {
    const total = amount.plus(totals.get(account) ?? zero);
    totals.set(account, total);
    draft.put(ledger, rowKey(account, time), total.toFixed());
  }
}

export const chargesOf = (view: View, receipt: number): Promise<Charged | undefined> =>
  view.get(charges, sortable(receipt));

export function noteCharges(draft: Draft, receipt: number, charged: Charged): void {
  draft.put(charges, sortable(receipt), charged);
}

export const hasLapsed = async (view: View, name: string): Promise<boolean> => (await view.get(lapses, name)) === true;

export function noteLapse(draft: Draft, name: string): void {
  draft.put(lapses, name, true);
}

export async function wasRefunded(view: View, receipt: number): Promise<boolean> {
  return (await view.get(refunds, sortable(receipt))) === true;
}

/** Gives back what one receipt charged. The keys name the receipt, so doing it twice gives nothing more. */
export async function refund(draft: Draft, receipt: number, { time, debits }: Payment): Promise<void> {
  const { recounted = [] } = (await chargesOf(draft, receipt)) ?? {};
  draft.put(refunds, sortable(receipt), true);
  for (const { account, amount } of [...debits, ...recounted])
    draft.put(credits, `${rowKey(account, time)}\t${receipt}`, amount);
}

/** Changes what a call was charged, for good. Only the rows of calls that began while it ran have to follow. */
export async function rebook(draft: Draft, receipt: number, { time, debits }: Payment, to: (amount: string) => string) {
  for (const { account, amount } of debits) {
    const rows = await draft.list(ledger, { after: rowKey(account, time - 1), before: `${account}\n` });
    // A row that was swept lies before every window.
    if (rows[0]?.key !== rowKey(account, time)) continue;
    for (const { key, value } of rows) draft.put(ledger, key, decimal(value).minus(amount).plus(to(amount)).toFixed());
  }
  draft.put(refunds, sortable(receipt), true);
  const settled = debits.map(({ account, amount }) => ({ account, amount: to(amount) }));
  noteCharges(draft, receipt, { ...(await chargesOf(draft, receipt)), debits: settled });
}
