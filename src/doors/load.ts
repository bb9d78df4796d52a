// What messages cost in memory, and the bound on all that one process holds for its clients.

import { Failure, limit } from '../core/operation/index.js';

const bytesOfValue = 64;

/** A message up to this weight is cheap enough to be counted by number alone. */
export const light = 4096;

/** About the bytes that a parsed value takes. An empty object is three characters as text, and far more in memory. */
export function weightOf(value: unknown): number {
  if (typeof value !== 'object' || value === null) return bytesOfValue + (typeof value === 'string' ? value.length : 0);
  let weight = bytesOfValue;
  if (Array.isArray(value)) for (const element of value) weight += weightOf(element);
  else for (const [key, member] of Object.entries(value)) weight += key.length + weightOf(member);
  return weight;
}

let carried = 0;

/** One message's share of the bytes in flight. A message that is alone always fits, and so does a light one. */
export class Load {
  private weight = 0;

  add(weight: number): this {
    const fits = carried === this.weight || carried + weight <= limit('bytes_in_flight');
    if (!fits && this.weight + weight > light) {
      const reason = `More than ${limit('bytes_in_flight')} bytes are in flight (bytes_in_flight).`;
      throw new Failure('overloaded', `${reason} This message was not sent. Try again later.`);
    }
    this.weight += weight;
    carried += weight;
    return this;
  }

  drop(): void {
    carried -= this.weight;
    this.weight = 0;
  }
}
