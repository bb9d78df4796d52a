// Whose budget a call uses. Another spelling of one recipient must not open another budget, so this errs toward one.
import { endpointOf, machineOf } from '../mandate/hosts.js';
import { numberOf } from '../operation/decimal.js';
import { type Json, numberFromText } from '../operation/json.js';
import { folded } from '../operation/text.js';

export interface Holder {
  /** The same for every spelling. */
  readonly by: string;
  /** The value as the call gave it, but for letter case and Unicode form. */
  readonly written: string;
}

/** From this many digits on, a value is a phone, card or account number, and its grouping means nothing. */
const longNumber = 10;

function mailbox(address: string): string {
  const at = address.lastIndexOf('@');
  const given = address.slice(at + 1);
  const domain = (endpointOf(given)?.host ?? given).replace(/\.+$/, '').replace(/^googlemail\.com$/, 'gmail.com');
  const name = address.slice(0, at).replace(/(?<=.)\+.*/, '');
  return `${domain === 'gmail.com' ? name.replaceAll('.', '') : name}@${domain}`;
}

function identifier(text: string): string {
  const number = /^[+-]?\d+(\.\d+)?(e[+-]?\d{1,2})?$/.test(text) && text.replace(/^\+?(-?)0*(?=\d)/, '$1');
  const exact = number && numberOf(numberFromText(number))?.toFixed();
  if (exact) return exact;
  const isLong = text.replace(/\D/g, '').length >= longNumber;
  // Otherwise invoices 1-12 and 11-2 would be one.
  const partsDigits = (at: number, length: number): boolean =>
    !isLong && /^\d\d$/.test(`${text[at - 1]}${text[at + length]}`);
  const bare = text.replace(/[\p{P}\s+]+/gu, (signs, at) => (signs.trim() && partsDigits(at, signs.length) ? '-' : ''));
  return bare.replace(/^0+(?=\d+$)/, '');
}

function sameFor(text: string): string | undefined {
  if (/^(https?|wss?):/.test(text)) {
    const endpoint = endpointOf(text);
    return endpoint && identifier(machineOf(endpoint.host) + new URL(text).pathname + new URL(text).search);
  }
  if (!/.@/s.test(text)) return identifier(text.replace(/^(tel|sms|urn:uuid):/, ''));
  const bare = text
    .replace(/\([^()]*\)|["'\\]/g, '')
    .replace(/(?<!\s)\s+@/g, '@')
    .replace(/@\s+/g, '@');
  const addresses = bare.split(/[\s<>,;:?]+/).filter((word) => /.@./.test(word));
  const [only, second] = new Set(addresses.map(mailbox));
  return second === undefined ? only : undefined;
}

/** Undefined when the value names nobody, or several. */
export function holderOf(value: Json | undefined): Holder | undefined {
  const written = typeof value === 'string' ? folded(value.normalize('NFKC').trim()) : numberOf(value)?.toFixed();
  const by = written && sameFor(written.replace(/\p{Default_Ignorable_Code_Point}|(?!\s)\p{Cc}/gu, '').trim());
  return written && by ? { by, written } : undefined;
}
