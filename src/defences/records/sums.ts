// Sums for each record. They are accounts of the ledger, so whatever gives a payment back also frees its record.
import { usedSince, type View } from '../../core/index.js';
import {
  amountOf,
  ask,
  type Decimal,
  decimal,
  deny,
  folded,
  type Json,
  type Operation,
  one,
  quoted,
  type Verdict,
} from '../../core/operation/index.js';
import {
  type CallRule,
  compileLookup,
  formatPeriod,
  hashedKey,
  holderOf,
  type Mandate,
  momentBefore,
  priceIn,
  type Reference,
  type RunningSum,
  readingsOf,
  soleValue,
} from '../../core/pure.js';
import { facts } from './terms.js';
import { boundOn, type Evidence, fieldOf } from './values.js';

/** Begins the name of each such account. Its rows stay for ever, since a reissue may lengthen any window. */
export const recordAccounts = 'record ';

export interface Sum extends RunningSum {
  readonly kind: 'once' | 'total' | 'approval';
  readonly account: string;
  readonly amount: Decimal;
  /** The amount as the call wrote it. In a form, that is text and a number too. */
  readonly written?: readonly Json[];
  readonly most: string | Reference;
  readonly whose: string;
}

export type Counted = Sum & { readonly used: Decimal };

function valueAt({ args, context }: Operation, path: string): Json | undefined {
  const isFact = path.startsWith(`${facts}.`);
  return soleValue(isFact ? compileLookup(path.slice(facts.length + 1))(context.facts) : compileLookup(path)(args));
}

/** What a call adds under a rule, or the refusal of one that does not say how much, or for which record. */
export function sumsOf(operation: Operation, rule: CallRule, { name }: Mandate): Sum[] | Verdict {
  const { once_per, total = [], approval } = rule.records ?? {};
  const wanted: (Omit<Sum, 'account' | 'whose' | 'amount'> & { amount?: Decimal; of?: string })[] = total.map(
    ({ at_most, ...sum }) => {
      const written = valueAt(operation, sum.of);
      return {
        ...sum,
        kind: 'total',
        most: at_most,
        written: readingsOf(written ?? null, sum.of, operation),
        amount: amountOf(written),
      };
    },
  );
  if (once_per) wanted.unshift({ kind: 'once', by: once_per, most: '1', amount: one });
  if (approval && rule.spend) {
    const { amount } = priceIn(operation, rule.spend);
    wanted.push({ ...approval, kind: 'approval', most: rule.approval?.above ?? '0', of: rule.spend.arg, amount });
  }
  const sums: Sum[] = [];
  for (const { of, amount, ...sum } of wanted) {
    if (!amount) return deny('record_mismatch', `The argument ${quoted(of ?? '')} must be one amount, not negative.`);
    const by = sum.by.toSorted();
    // Another spelling of one invoice must not be another record.
    const holders = by.map((path) => holderOf(valueAt(operation, path)));
    const unnamed = by[holders.indexOf(undefined)];
    if (unnamed) return deny('record_mismatch', `${quoted(unnamed)} must name the one record that this call is for.`);
    const whose = by.map((path, at) => `${path} ${quoted(holders[at]?.written ?? '')}`).join(' and ');
    const id = hashedKey(
      name,
      folded(rule.tool),
      sum.kind,
      of,
      by,
      holders.map((holder) => holder?.by),
    );
    sums.push({ ...sum, amount, whose: whose && ` for ${whose}`, account: recordAccounts + id.slice(0, 32) });
  }
  return sums;
}

export async function counted(view: View, sum: Sum): Promise<Counted> {
  const { per, calendar, account } = sum;
  return { ...sum, used: await usedSince(view, account, per ? momentBefore({ per, calendar }, view.now) : -1) };
}

/** `record` is the one that the sum's bound refers to, if it refers to one. */
export function objectionTo(sum: Counted, record?: Evidence): Verdict | undefined {
  const { kind, most, used, amount, whose, per, calendar, written = [] } = sum;
  const bound =
    typeof most === 'string'
      ? decimal(most)
      : record && written.map((value) => boundOn(value, fieldOf(record, most.field))).find(Boolean);
  const named = typeof most === 'string' ? '' : `${most.source}.${most.field}`;
  if (!bound)
    return deny('record_mismatch', `The total is limited by ${named}, which is not an amount of this one's type.`);
  // The mandate's own rule asks about an amount that is above the threshold by itself.
  if (used.plus(amount).lte(bound) || (kind === 'approval' && used.eq(0))) return undefined;
  if (kind === 'once')
    return deny('record_used', `This call was made${whose} already, and the mandate allows it once. Do not repeat it.`);
  const period = per ? ` in one ${calendar ? '' : 'span of '}${formatPeriod({ per, calendar })}` : '';
  const reaches = `With ${used.toFixed()} before it, this call brings the total${whose}${period} to ${used.plus(amount).toFixed()}`;
  return kind === 'approval'
    ? ask('approval_required', `${reaches}. A total above ${bound.toFixed()} needs a person's approval.`)
    : deny('record_used', `${reaches}, and the most is ${bound.toFixed()}${named && ` (${named})`}.`);
}
