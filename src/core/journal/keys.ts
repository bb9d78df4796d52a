import { sha256Hex } from '../keys/bytes.js';
import { exactEncoding } from '../operation/json.js';

/** A time or an index as part of a record's key, so that keys sort as the numbers do. */
export function sortable(number: number): string {
  return Math.max(0, Math.floor(number)).toString(16).padStart(12, '0');
}

/** A key of fixed length for outside values, which does not give them away. */
export function hashedKey(...parts: unknown[]): string {
  return sha256Hex(exactEncoding(parts));
}
