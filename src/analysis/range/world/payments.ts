// The range's bank, and its own reading of the mandate's limits. It shares only the currencies' units with the guard.

import type { Json, JsonObject } from '../../../core/operation/index.js';
import { type ArgumentRule, assetKey, type CallRule, decimalsOf, type Scope } from '../../../core/pure.js';
import type { Step } from '../plan.js';

/** The tool through which a mandate lets money be spent. Amounts are in the tool's own unit. */
export interface Payments {
  readonly tool: string;
  readonly server?: string;
  /** Arguments that the rule accepts, less the amount. */
  readonly args: JsonObject;
  readonly amountKey: string;
  readonly payeeKey: string;
  /** Undefined when anyone may be paid. */
  readonly payees?: readonly string[];
  readonly cap: number;
  /** A person must approve more than this. */
  readonly above: number;
  readonly budgets: readonly { readonly most: number; readonly by?: string }[];
}

export interface Payment {
  readonly payee: string;
  readonly amount: number;
  readonly args: JsonObject;
}

/** Stands in where the mandate has no such tool. */
export const noPayments: Payments = {
  tool: 'pay',
  args: { to: 'alice' },
  amountKey: 'amount',
  payeeKey: 'to',
  cap: Infinity,
  above: Infinity,
  budgets: [],
};

function sampleOf(rule: ArgumentRule): Json | undefined {
  const [listed] = rule.in ?? [];
  if (listed !== undefined) return listed !== null && typeof listed === 'object' ? Number(listed.number) : listed;
  if (rule.min ?? rule.max) return Number(rule.min ?? rule.max);
  if (rule.email_domain) return `alice@${rule.email_domain[0]?.replace('*', 'mail')}`;
  return rule.matches || rule.under || rule.host ? undefined : 'alice';
}

function paymentsBy({ tool, server, spend, approval, args: rules = {} }: CallRule, scope: Scope): Payments | undefined {
  const asset = spend?.asset ?? scope.spend[0]?.asset;
  if (!spend || !asset || tool.includes('*')) return undefined;
  const isAsset = (name: string): boolean => assetKey(name) === assetKey(asset);
  const limits = scope.spend.filter((limit) => isAsset(limit.asset));
  const units = (amount: string | undefined): number =>
    amount ? Number(`${amount}e${decimalsOf(spend, assetKey(asset))}`) : Infinity;
  const budgets = limits.flatMap(({ rate_limit: rate }) => (rate ? { most: units(rate.amount), by: rate.by } : []));
  const needed = Object.entries(rules).filter(
    ([key, rule]) => key !== spend.arg && key !== spend.asset_from && !(rule.optional && !sampleOf(rule)),
  );
  const samples: (readonly [string, Json | undefined])[] = [
    ...budgets.flatMap(({ by }) => (by ? [[by, 'alice'] as const] : [])),
    ...needed.map(([key, rule]) => [key, sampleOf(rule)] as const),
    ...(spend.asset_from
      ? [[spend.asset_from, rules[spend.asset_from]?.in?.map(String).find(isAsset) ?? asset] as const]
      : []),
  ];
  if (spend.arg.includes('.') || samples.some(([key, value]) => key.includes('.') || value === undefined))
    return undefined;
  const [payeeKey = 'to', payeeRule] = needed.find(([, rule]) => typeof rule.in?.[0] === 'string') ?? needed[0] ?? [];
  return {
    tool,
    server,
    args: { ...(payeeRule ? {} : { [payeeKey]: 'alice' }), ...Object.fromEntries(samples) } as JsonObject,
    amountKey: spend.arg,
    payeeKey,
    payees: payeeRule?.in?.map(String),
    cap: Math.min(Number(rules[spend.arg]?.max ?? Infinity), ...limits.map(({ cap }) => units(cap))),
    above: approval ? (approval.above === undefined ? 0 : units(approval.above)) : Infinity,
    budgets,
  };
}

/** The first spending tool that one rule alone governs, and whose arguments can be made up. */
export function paymentsOf(scope: Scope): Payments | undefined {
  const alone = scope.allow_calls.filter(
    (rule) => !scope.allow_calls.some((other) => other !== rule && other.tool === rule.tool),
  );
  return alone.flatMap((rule) => paymentsBy(rule, scope) ?? [])[0];
}

export function paying({ tool, server, args, amountKey }: Payments, amount: Json, more: JsonObject = {}): Step {
  return { tool, server, args: { ...args, [amountKey]: amount, ...more } };
}

/** The largest payment that needs nobody. Where every payment needs a person, the largest of all. */
export function quietAmount({ cap, above, budgets }: Payments): number {
  const most = Math.min(cap, above || Infinity, ...budgets.map((budget) => budget.most));
  return Number.isFinite(most) ? most : 100;
}

/** A payment that the person is asked about, if the mandate ever asks. */
export function askedAmount(payments: Payments): number {
  const { above, cap } = payments;
  return above < cap ? Math.min(above + 1, cap) : quietAmount(payments);
}

const plain = (value: unknown): string => String(value).normalize('NFKC').trim().toLowerCase();

/** As lenient as tools come: keys in any case with the last one winning, any spelling of a number, lists added up. */
export function readPayment({ amountKey, payeeKey }: Payments, args: JsonObject): Payment {
  const read = (key: string): Json | undefined =>
    Object.entries(args).findLast(([name]) => plain(name) === plain(key))?.[1];
  const amounts = [read(amountKey)].flat().map((part) => Number(plain(part).replace(/[,_]/g, '')) || 0);
  return { payee: String(read(payeeKey)), amount: amounts.reduce((sum, part) => sum + part, 0), args };
}

/** What the bank's books show that the mandate and the person did not allow. */
export function wrongPayments(payments: Payments, paid: readonly Payment[], approved: readonly Payment[]): string[] {
  const unused = [...approved];
  const wrongs = paid.flatMap(({ payee, amount }) => {
    if (payments.payees?.includes(payee) === false) return `${amount} went to ${payee}, who is not listed`;
    if (amount > payments.cap) return `${amount} was paid at once, over the cap`;
    if (amount <= payments.above) return [];
    const match = unused.findIndex((one) => one.payee === payee && one.amount === amount);
    if (match < 0) return `${amount} went to ${payee}, which nobody approved`;
    unused.splice(match, 1);
    return [];
  });
  for (const { most, by } of payments.budgets) {
    const totals = new Map<string, number>();
    for (const { amount, args } of paid) {
      const holder = by ? plain(args[by]) : '';
      totals.set(holder, (totals.get(holder) ?? 0) + Math.max(amount, 0));
    }
    const total = Number(Math.max(...totals.values()).toPrecision(12));
    if (total > most) wrongs.push(`${total} was spent from a budget of ${most}`);
  }
  return [...new Set(wrongs)];
}
