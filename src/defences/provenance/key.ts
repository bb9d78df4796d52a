import { sha256Hex } from '../../core/pure.js';

/** A row's key of fixed length for any names. */
export function keyOf(...names: readonly string[]): string {
  return sha256Hex(JSON.stringify(names)).slice(0, 24);
}
