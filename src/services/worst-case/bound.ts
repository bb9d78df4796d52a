import { type Decimal, zero } from '../../core/operation/index.js';
import type { Period } from '../../core/pure.js';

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

/** At most `most` in each period. */
export interface Window extends Period {
  readonly most: Bound;
}

const hour = 3_600_000;
const shortest = { day: 22 * hour, month: 28 * 24 * hour - 2 * hour };

/** A span can begin in the last moment of a calendar's day or month. */
const periodsIn = (length: number, { per, calendar }: Period): number =>
  calendar && length > 0 ? Math.ceil((length - 1) / shortest[calendar.unit]) + 1 : Math.ceil(length / per);

/** What rolling limits let through in a period. Each window can be used up at its first moment, also a last, cut one. */
export function mostWithin(windows: readonly Window[], period: number): Bound {
  if (period <= 0) return zero;
  const times = (most: Bound, count: number): Bound => product(most, zero.plus(count));
  const roughly = (length: number): Bound =>
    least(windows.map((window) => times(window.most, periodsIn(length, window))));
  return least(
    windows.map(({ most, per, calendar }) =>
      calendar ? roughly(period) : total([times(most, Math.floor(period / per)), roughly(period % per)]),
    ),
  );
}
