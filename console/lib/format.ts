import { visible } from '../../src/core/operation/index.js';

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

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });

const formatting = (format: Intl.DateTimeFormat) => (time: string | number) =>
  Number.isNaN(new Date(time).getTime()) ? 'unknown' : format.format(new Date(time));

export const timeOf = formatting(clock);
export const dayOf = formatting(calendar);
export const momentOf = (time: string | number): string => `${dayOf(time)}, ${timeOf(time)}`;
