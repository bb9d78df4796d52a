import Big from 'big.js';
import { decimal } from '../../../core/operation/index.js';
import { assetKey, type SpendLimit } from '../../../core/pure.js';

type Written = SpendLimit & { readonly rates?: Readonly<Record<string, string>> };

const places = 6;

/**
 * A limit with `rates` is signed as one for each currency, at what the limit is worth in it. So whatever reads one
 * currency alone finds a true bound, and `pool` holds them to their one total.
 */
export function pooled(limits: readonly Written[]): SpendLimit[] {
  const signed = limits.map(({ rates, ...limit }): SpendLimit[] => {
    if (!rates) return [limit];
    const { asset, cap, rate_limit } = limit;
    const others = Object.entries(rates).map(([name, rate]) => [assetKey(name), rate] as const);
    const pool = rate_limit && {
      asset,
      amount: rate_limit.amount,
      rates: Object.fromEntries([[assetKey(asset), '1'], ...others]),
    };
    const worth = (amount: string, rate: string, rounding: Big.RoundingMode): string =>
      decimal(amount).div(rate).round(places, rounding).toFixed();
    return [
      { ...limit, ...(rate_limit && { rate_limit: { ...rate_limit, pool } }) },
      ...others.map(([name, rate]) => ({
        asset: name,
        ...(cap !== undefined && { cap: worth(cap, rate, Big.roundDown) }),
        ...(rate_limit && { rate_limit: { ...rate_limit, amount: worth(rate_limit.amount, rate, Big.roundUp), pool } }),
      })),
    ];
  });
  // The written ones keep their places.
  return [...signed.flatMap((own) => own.slice(0, 1)), ...signed.flatMap((own) => own.slice(1))];
}
