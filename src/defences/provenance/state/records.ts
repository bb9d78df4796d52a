import type { View } from '../../../core/index.js';
import { Failure } from '../../../core/operation/index.js';
import { putRow, table, type Write } from '../../../core/pure.js';

const lists = table<{ readonly value: unknown }>({ name: 'provenance', retention: 'until it is replaced' });

/** For a read that fails because its row was deleted, edited or replaced by an older copy. */
export function asLost(error: unknown): 'lost' {
  if (error instanceof Failure && error.code === 'store_tampered') return 'lost';
  throw error;
}

/** Undefined when it was never written. */
export function readList<Value>(view: View, key: string): Promise<Value | undefined | 'lost'> {
  return view.get(lists, key).then((row) => row?.value as Value | undefined, asLost);
}

export const writeList = (key: string, value: unknown): Write => putRow(lists, key, { value });
