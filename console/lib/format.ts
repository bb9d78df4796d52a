import { visible } from '../../src/core/operation/index.js';
import { clockOf } from '../../src/doors/server/console/local-time.js';

export const count = (value: number): string => value.toLocaleString('en-US');

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** Groups the digits of an exact decimal, without rounding it. */
export const amount = (text: string): string => text.replace(/^\d+/, (whole) => BigInt(whole).toLocaleString('en-US'));

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1).replaceAll('_', ' ');

/** Outside text with its line breaks, and nothing else that is unseen. */
export const visibleLines = (text: string): string => text.split(/\r?\n/).map(visible).join('\n');

export function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit)) as [
    number,
    number,
    number,
  ];
  if (days >= 2) return `${count(days)} days`;
  if (hours >= 1) return `${hours}h ${minutes % 60}m`;
  return minutes >= 1 ? `${minutes}m ${String(seconds % 60).padStart(2, '0')}s` : `${seconds}s`;
}

export const { timeOf, dayOf, momentOf, inLocalTime } = clockOf();

/** The time alone if it was today. */
export const whenOf = (time: string): string => (dayOf(time) === dayOf(Date.now()) ? timeOf(time) : momentOf(time));
