import { sha256Hex } from '../keys/bytes.js';
import { exactEncoding } from '../operation/json.js';
import type { KeyRange } from '../store/store.js';

/** A time or an index as part of a record's key, so that keys sort as the numbers do. */
export function sortable(number: number): string {
  return Math.max(0, Math.floor(number)).toString(16).padStart(12, '0');
}

/** A key of fixed length for outside values, which does not give them away. */
export function hashedKey(...parts: unknown[]): string {
  return sha256Hex(exactEncoding(parts));
}

/** A key as every store gives it back. None keeps a NUL or a lone surrogate, or lists a leading U+10FFFF. */
export function storable(key: string): string {
  if (!/[\0\ud800-\udfff]/.test(key)) return key;
  return key.replace(/[\0\p{Surrogate}]|^\u{10ffff}/gu, '\ufffd');
}

export function storableRange({ after, before, reverse, limit }: KeyRange): KeyRange {
  return { reverse, limit, after: after && storable(after), before: before?.toWellFormed().replaceAll('\0', '\ufffd') };
}

/** By their UTF-8 bytes, as the stores do. Below the surrogates that is also JavaScript's order. */
export function compareKeys(a: string, b: string): number {
  if (/[\ud800-\uffff]/.test(a)) return Buffer.compare(Buffer.from(a), Buffer.from(b));
  return a < b ? -1 : Number(a > b);
}

export function isInRange(key: string, { after = '', before }: KeyRange): boolean {
  return compareKeys(key, after) > 0 && (before === undefined || compareKeys(key, before) < 0);
}
