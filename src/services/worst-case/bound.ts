import { type Decimal, zero } from '../../core/operation/index.js';

export const unlimited = 'unlimited';

/** The most that something can come to. */
export type Bound = Decimal | typeof unlimited;

export const exceeds = (a: Bound, b: Bound): boolean => b !== unlimited && (a === unlimited || a.gt(b));

export const least = (bounds: readonly Bound[]): Bound => bounds.reduce((a, b) => (exceeds(a, b) ? b : a), unlimited);

export const greatest = (bounds: readonly Bound[]): Bound => bounds.reduce((a, b) => (exceeds(b, a) ? b : a), zero);

export const total = (bounds: readonly Bound[]): Bound =>
  bounds.reduce((a, b) => (a === unlimited || b === unlimited ? unlimited : a.plus(b)), zero);

export function product(a: Bound, b: Bound): Bound {
  if (!exceeds(a, zero) || !exceeds(b, zero)) return zero;
  return a === unlimited || b === unlimited ? unlimited : a.times(b);
}

export const boundText = (bound: Bound): string => (bound === unlimited ? bound : bound.toFixed());

/** At most `most` in any `per` milliseconds. */
export interface Window {
  readonly most: Bound;
  readonly per: number;
}

/** What rolling limits let through in a period. Each window can be used up at its first moment, also a last, cut one. */
export function mostWithin(windows: readonly Window[], period: number): Bound {
  if (period <= 0) return zero;
  const times = (most: Bound, count: number): Bound => product(most, zero.plus(count));
  const roughly = (length: number): Bound =>
    least(windows.map(({ most, per }) => times(most, Math.ceil(length / per))));
  return least(windows.map(({ most, per }) => total([times(most, Math.floor(period / per)), roughly(period % per)])));
}
