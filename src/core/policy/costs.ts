import {
  assetKey,
  type CallRule,
  type Pool,
  type Scope,
  type SpendLimit,
  type SpendSource,
} from '../mandate/mandate.js';
import type { Period } from '../mandate/time.js';
import { amountOf, type Decimal, decimal, one, zero } from '../operation/decimal.js';
import { isJsonList, type Json } from '../operation/json.js';
import type { Operation } from '../operation/operation.js';
import { quoted } from '../operation/text.js';
import { deny, type Verdict } from '../operation/verdict.js';
import { type Holder, holderOf } from './holder.js';
import { compileLookup, soleValue } from './lookup.js';
import type { PlacedRule } from './rules.js';

/** What a call adds to one running total. Under `rate_limit.by`, each holder has a total of its own. */
export interface Charge extends Partial<Holder> {
  readonly meter: string;
  /** The argument or fact that named the holder. */
  readonly byPath?: string;
  readonly amount: Decimal;
}

/** A charge, and the most that its meter may count in its period. */
export interface Budget extends Charge, Period {
  readonly most: Decimal;
  /** It counts these assets' own totals, and has no meter of its own. */
  readonly rates?: Pool['rates'];
  /** An asset, or "calls". */
  readonly unit: string;
  readonly place: string;
}

export interface Spending {
  readonly asset: string;
  readonly amount: Decimal;
}

export type Sum = { readonly asset: string; readonly amount: string };

export interface Costs {
  readonly spending: readonly Spending[];
  readonly charges: readonly Charge[];
  readonly budgets: readonly Budget[];
  /** The amount that each rule's `spend` read. */
  readonly amounts: ReadonlyMap<CallRule, Decimal>;
}

export const noCosts: Costs = { spending: [], charges: [], budgets: [], amounts: new Map() };

export function spendMeter(asset: string, by?: string): string {
  return `spend:${assetKey(asset)}${by ? ` by ${by}` : ''}`;
}

/** The name of a rule's meter within one issue of a mandate. */
export function callMeter(scope: Scope, rule: CallRule): string {
  const { tool, server = '', rate_limit } = rule;
  const alike = scope.allow_calls.filter(
    (other) => other.rate_limit && other.tool === tool && other.server === rule.server,
  );
  return `calls:${server}:${tool}#${alike.indexOf(rule)}${rate_limit?.by ? ` by ${rate_limit.by}` : ''}`;
}

/** A fact comes from the application, so it wins over the agent's argument. */
function factOrArgument(path: string, { args, context }: Operation): Json | undefined {
  const lookup = compileLookup(path);
  return (context.facts && soleValue(lookup(context.facts))) ?? soleValue(lookup(args));
}

/** `facts.NAME` is the fact alone, which no argument can stand in for. */
export const holderIn = (operation: Operation, path: string): Holder | undefined =>
  holderOf(
    path.startsWith('facts.')
      ? soleValue(compileLookup(path)({ facts: operation.context.facts ?? null }))
      : factOrArgument(path, operation),
  );

/** The currencies that are not counted in hundredths: those of ISO 4217, and MGA, which payment APIs count whole. */
const inWholeUnits = /^(BIF|CLP|DJF|GNF|ISK|JPY|KMF|KRW|MGA|PYG|RWF|UGX|UYI|VND|VUV|XAF|XOF|XPF)$/;
const inThousandths = /^(BHD|IQD|JOD|KWD|LYD|OMR|TND)$/;

/** A tool that takes any currency in minor units counts each in its own. Any other scale is the same for all. */
export function decimalsOf({ asset_from, decimals }: SpendSource, asset: string): number {
  if (asset_from === undefined || (decimals !== 2 && decimals !== 3)) return decimals;
  if (inWholeUnits.test(asset)) return 0;
  return inThousandths.test(asset) ? 3 : 2;
}

/** What a rule's `spend` reads in a call. The asset is empty, or the amount absent, where the call has none. */
export function priceIn(operation: Operation, spend: SpendSource): { asset: string; amount?: Decimal } {
  const { arg, asset_from } = spend;
  const named = asset_from === undefined ? spend.asset : factOrArgument(asset_from, operation);
  const asset = typeof named === 'string' ? assetKey(named) : '';
  const written = isJsonList(operation.args[arg]) ? undefined : amountOf(soleValue(compileLookup(arg)(operation.args)));
  return { asset, amount: written?.times(`1e-${decimalsOf(spend, asset)}`) };
}

/** Prices an operation under all the rules that match it, or refuses it. */
export function compileCosts(scope: Scope): (operation: Operation, rules: readonly PlacedRule[]) => Costs | Verdict {
  const limits = new Map<string, { limit: SpendLimit; place: string }[]>();
  scope.spend.forEach((limit, at) => {
    const asset = assetKey(limit.asset);
    limits.set(asset, [...(limits.get(asset) ?? []), { limit, place: `spend[${at}]` }]);
  });
  const callMeters = new Map<CallRule, string>();

  return (operation, rules) => {
    if (!rules.some(({ rule }) => rule.spend || rule.rate_limit)) return noCosts;
    const amounts = new Map<CallRule, Decimal>();
    const paid = new Map<string, Map<string, Decimal>>();
    const limited: Budget[] = [];

    for (const { rule, place } of rules) {
      if (rule.rate_limit) {
        const { calls, per, by } = rule.rate_limit;
        const meter = callMeters.get(rule) ?? callMeter(scope, rule);
        callMeters.set(rule, meter);
        limited.push({ meter, byPath: by, amount: one, most: decimal(String(calls)), per, unit: 'calls', place });
      }
      if (!rule.spend) continue;
      const { arg, asset_from } = rule.spend;
      const { asset, amount } = priceIn(operation, rule.spend);
      if (!amount) {
        const reason = `The argument ${quoted(arg)} must be one amount: a number or a plain decimal, not negative.`;
        return deny('argument_refused', reason, { rule: place });
      }
      if (!limits.has(asset)) {
        const reason = `${quoted(asset_from ?? 'asset')} must name an asset that may be spent: ${[...limits.keys()].join(', ')}.`;
        return deny('argument_refused', reason, { rule: place });
      }
      amounts.set(rule, amount);
      // Two rules that read the same argument describe one payment, not two.
      const byArgument = paid.get(asset) ?? new Map<string, Decimal>();
      if (!byArgument.get(arg)?.gte(amount)) byArgument.set(arg, amount);
      paid.set(asset, byArgument);
    }

    const spending = [...paid].map(([asset, parts]) => ({
      asset,
      amount: [...parts.values()].reduce((a, b) => a.plus(b)),
    }));
    const charges = new Map<string, Charge>();
    for (const { asset, amount } of spending) {
      // Counted even with no budget, so that a budget added by a reissue starts from what was really spent.
      charges.set(spendMeter(asset), { meter: spendMeter(asset), amount });
      for (const { limit, place } of limits.get(asset) ?? []) {
        if (limit.cap !== undefined && amount.gt(limit.cap)) {
          const reason = `${amount.toFixed()} ${limit.asset} is over the cap of ${limit.cap} for one call.`;
          return deny('over_cap', reason, { rule: place });
        }
        if (!limit.rate_limit) continue;
        const { per, calendar, by, pool } = limit.rate_limit;
        const { amount: most } = pool ?? limit.rate_limit;
        const worth =
          pool && spending.reduce((sum, one) => sum.plus(one.amount.times(pool.rates[one.asset] ?? 0)), zero);
        const counted = { meter: spendMeter(asset, by), byPath: by, amount: worth ?? amount, rates: pool?.rates };
        limited.push({ ...counted, most: decimal(most), per, calendar, unit: (pool ?? limit).asset, place });
      }
    }

    const budgets: Budget[] = [];
    for (const budget of limited) {
      const { byPath, meter, amount, place } = budget;
      const holder = byPath === undefined ? undefined : holderIn(operation, byPath);
      if (byPath !== undefined && !holder) {
        return deny('argument_refused', `${quoted(byPath)} must say whose budget this call uses.`, { rule: place });
      }
      budgets.push({ ...budget, ...holder });
      if (!budget.rates) charges.set(meter, { meter, byPath, ...holder, amount });
    }
    return { spending, charges: [...charges.values()], budgets, amounts };
  };
}
