import Big from 'big.js';
import { ExactNumber } from './json.js';

/** An exact decimal. Money is never a float. */
export type Decimal = Big;

export const decimal = (text: string): Decimal => new Big(text);

export const zero: Decimal = decimal('0');
export const one: Decimal = decimal('1');

/** Enough for any 256-bit amount. Without a bound, adding 1e999999999 would write out every digit. */
const mostDigits = 100;

function bounded(text: string): Decimal | undefined {
  if (text.length > mostDigits) return undefined;
  const value = decimal(text);
  return Math.abs(value.e) <= mostDigits ? value : undefined;
}

/** The exact value of a JSON number, or undefined for anything else. */
export function numberOf(value: unknown): Decimal | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? bounded(String(value)) : undefined;
  return value instanceof ExactNumber ? bounded(value.text) : undefined;
}

/** A sum of money: a number or a plain decimal string, never negative. A leading zero could be read as octal. */
export function amountOf(value: unknown): Decimal | undefined {
  if (typeof value === 'string') return /^(0|[1-9]\d*)(\.\d+)?$/.test(value) ? bounded(value) : undefined;
  const amount = numberOf(value);
  return amount?.gte(zero) ? amount.abs() : undefined;
}
