import { hexToBytes } from '@noble/hashes/utils.js';
import canonicalize from 'canonicalize';
import { toHex } from './primitives.js';

export { sha256, sha256Hex, toHex, utf8 } from './primitives.js';

export const fromHex: (hex: string) => Uint8Array = hexToBytes;

/** Whether a value is exactly so many bytes in lower-case hexadecimal. */
export function isHex(value: unknown, bytes: number): value is string {
  return typeof value === 'string' && value.length === bytes * 2 && /^[0-9a-f]*$/.test(value);
}

/** RFC 8785. It rounds numbers to doubles, so operations use `exactEncoding` instead. */
export function canonical(value: object): string {
  return canonicalize(value) as string;
}

// Every receipt takes a salt, and one request to the system costs as much as hashing the receipt.
const pool = new Uint8Array(4096);
let drawn = pool.length;

export function randomHex(bytes: number): string {
  if (drawn + bytes > pool.length) {
    crypto.getRandomValues(pool);
    drawn = 0;
  }
  drawn += bytes;
  return toHex(pool.subarray(drawn - bytes, drawn));
}
