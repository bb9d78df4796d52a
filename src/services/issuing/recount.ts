// Limits count what really ran, through any reissue. A limit that means what one of the last issue meant keeps that
// meter. Any other gets a new meter, filled from the log, in which whatever cannot be known counts against it.

import {
  accountNamed,
  book,
  chargesOf,
  type Debit,
  type Draft,
  hasLapsed,
  mandateById,
  noteCharges,
  type Payment,
  type Standing,
  type View,
} from '../../core/index.js';
import { type Decimal, decimal, maskMark, type Operation, one, zero } from '../../core/operation/index.js';
import {
  canonical,
  hashedKey,
  holderIn,
  type Mandate,
  spendMeter,
  type Usage,
  type VerifiedMandate,
} from '../../core/pure.js';
import { recordAccounts } from '../../defences/records/sums.js';
import { type Limit, limitsOf, type PastCall, paidIn, pricesAmong, rulesCounting } from './limits.js';

interface RanCall extends PastCall {
  readonly receipt: number;
  readonly time: number;
  /** The issue that was in force under the name. */
  readonly under?: Mandate;
  /** What it was charged at the time, if that is on record. */
  readonly debits?: readonly Debit[];
  readonly holders?: Readonly<Record<string, string>>;
}

/** What one past call adds to a new meter. */
interface Share {
  readonly limit: Limit;
  readonly receipt: number;
  readonly time: number;
  readonly amount: Decimal;
  /** The hash of the holder. Under a limit with `by`, a share with none counts against every holder. */
  readonly holder?: string;
  /** The record does not tell its amount or its holder. */
  readonly isGuess: boolean;
}

export interface Recount {
  readonly meters: Record<string, string>;
  /** Oldest first. */
  readonly shares: readonly Share[];
}

/** The money that a call adds to a meter; undefined when that cannot be known. */
function moneyOf(
  call: RanCall,
  mandate: Mandate,
  asset: string,
  by: string | undefined,
  since: number,
): Decimal | undefined {
  const { operation, debits, under } = call;
  const onRecord = (debits ?? []).filter(({ account }) => account.endsWith(` ${spendMeter(asset)}`));
  const own = onRecord.find(({ account }) => account === accountNamed(since, spendMeter(asset)));
  const charged = decimal((own ?? onRecord[0])?.amount ?? '0');
  const prices = pricesAmong(rulesCounting(mandate, call), asset);
  let paid: Decimal | undefined;
  if (operation) paid = paidIn(operation, prices, asset) ?? (own && charged);
  else {
    const then = under ? rulesCounting(under, call) : [];
    const wasPricedAlike = prices.every((price) =>
      then.some(({ spend }) => spend && canonical(spend) === canonical(price)),
    );
    const wasPriced =
      debits?.some(({ account }) => !account.startsWith(recordAccounts)) || then.every(({ spend }) => spend);
    if (prices.length > 0 && !(wasPricedAlike && wasPriced)) return undefined;
    const isInTotal = by === undefined && call.receipt > since;
    if (!debits && pricesAmong(then, asset).length > 0 && !isInTotal) return undefined;
    paid = charged;
  }
  const amount = paid?.lt(charged) && own ? charged : paid;
  // An asset's own total is never replaced, so its meter holds only what that total lacks.
  return by === undefined && own ? amount?.minus(own.amount) : amount;
}

function shareOf(call: RanCall, mandate: Mandate, limit: Limit, since: number): Share | undefined {
  const { receipt, time, operation, holders = {} } = call;
  const { asset, rule, by, most } = limit;
  const calls = (): Decimal => (rulesCounting(mandate, call).some((other) => other === rule) ? one : zero);
  const amount = asset === undefined ? calls() : moneyOf(call, mandate, asset, by, since);
  if (amount?.eq(zero)) return undefined;
  const named = by !== undefined && operation ? holderIn(operation, by) : undefined;
  const noted = by !== undefined && Object.hasOwn(holders, by) ? holders[by] : undefined;
  const holder = noted ?? (named && !named.written.includes(maskMark) ? hashedKey(named.by) : undefined);
  return { limit, receipt, time, amount: amount ?? most, holder, isGuess: !amount || (by !== undefined && !holder) };
}

/** A call that reserved the most that it might use counts for what it did use. */
function asUsed(operation: Operation, usage: Usage | undefined): Operation {
  if (!usage) return operation;
  const used = Object.fromEntries(Object.entries(usage).map(([unit, amounts]) => [unit, amounts.used]));
  return { ...operation, args: { ...operation.args, usage: used } };
}

async function sharesIn(
  view: View,
  mandate: Mandate,
  limits: readonly Limit[],
  standing: Standing | undefined,
): Promise<Share[]> {
  const { name } = mandate;
  const start = view.now - Math.max(...limits.map(({ per }) => per));
  const shares: Share[] = [];
  const [neverLeft, credited, released] = [new Set<unknown>(), new Set<unknown>(), new Set<unknown>()];
  const continued = new Map<number, unknown>();
  const reported = new Map<unknown, Usage | undefined>();
  let [time, inForce]: [number, unknown] = [view.now, standing?.id];
  for await (const { body, values } of view.history()) {
    // What is dated after a later receipt ran under a clock that has since been put right.
    time = Math.min(time, Date.parse(body.time));
    if (time <= start) break;
    if (body.kind === 'mandate' && body.name === name) inForce = body.predecessor;
    if (body.kind === 'outcome' && body.status === 'not_dispatched') neverLeft.add(body.call);
    if (body.kind === 'outcome' && body.commitment) reported.set(body.call, values<{ usage?: Usage }>()?.usage);
    if (body.kind === 'credit') credited.add((body.cites as number[])[0]);
    if (body.kind !== 'decision' || body.decision !== 'allow') continue;
    const leaf = await mandateById(view, body.mandate);
    if (leaf.name !== name && !leaf.name.startsWith(`${name}/`)) continue;

    const receipt = body.index;
    released.add(receipt);
    continued.set(receipt, body.continues);
    const { operation, payment } = values<{ operation?: Operation; payment?: Payment }>() ?? {};
    const noted = await chargesOf(view, receipt);
    const call: RanCall = {
      receipt,
      time,
      tool: body.tool as string,
      server: body.server as string | undefined,
      operation: operation?.args && asUsed(operation, reported.get(receipt)),
      under: leaf.name === name ? leaf : typeof inForce === 'string' ? await mandateById(view, inForce) : undefined,
      debits: (reported.get(receipt) ? noted?.debits : undefined) ?? payment?.debits ?? noted?.debits,
      holders: noted?.holders,
    };
    const isRefunded = neverLeft.has(receipt) || credited.has(receipt);
    for (const limit of limits) {
      if (time <= view.now - limit.per || (limit.asset !== undefined && isRefunded)) continue;
      const share = shareOf(call, mandate, limit, standing?.since ?? view.size);
      if (share) shares.push(share);
    }
  }
  // A second door, or the end of a pause, leaves a receipt for a call that is counted already.
  const isCounted = (first: unknown): boolean => released.has(first) && !neverLeft.has(first);
  return shares.filter(({ receipt }) => !isCounted(continued.get(receipt))).reverse();
}

/** The meters that the mandate's limits would have if it were issued now. It writes nothing. */
export async function recount(view: View, mandate: Mandate, previous: VerifiedMandate | undefined): Promise<Recount> {
  const standing = previous && view.state.mandates[previous.name];
  if (!standing && !(await hasLapsed(view, mandate.name))) return { meters: {}, shares: [] };
  const unclaimed = new Set(previous ? limitsOf(previous.scope) : []);
  const meters: Record<string, string> = {};
  const fresh: Limit[] = [];
  for (const limit of limitsOf(mandate.scope)) {
    const [kept] = [...unclaimed]
      .filter(({ meaning, per }) => meaning === limit.meaning && per >= limit.per)
      .sort((a, b) => a.per - b.per);
    if (kept) unclaimed.delete(kept);
    const id = kept ? (standing?.meters?.[kept.meter] ?? kept.meter) : `${view.size}.${fresh.push(limit)}`;
    if (id !== limit.meter) meters[limit.meter] = id;
  }
  return { meters, shares: fresh.length > 0 ? await sharesIn(view, mandate, fresh, standing) : [] };
}

/** Fills the new meters. */
export async function applyRecount(draft: Draft, since: number, { meters, shares }: Recount): Promise<void> {
  const rows = shares.map((share) => ({
    ...share,
    account: accountNamed(since, meters[share.limit.meter] ?? '', share.holder),
  }));
  await book(draft, rows);
  for (const { limit, receipt, account, amount } of rows) {
    if (limit.asset === undefined) continue;
    const noted = await chargesOf(draft, receipt);
    noteCharges(draft, receipt, {
      ...noted,
      recounted: [...(noted?.recounted ?? []), { account, amount: amount.toFixed() }],
    });
  }
}
