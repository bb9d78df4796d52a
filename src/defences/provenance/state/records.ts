import { putRow, table, type Write } from '../../../core/journal/table.js';
import type { View } from '../../../core/journal/view.js';

// A seal shows that we wrote a record, but not that it is the latest, nor that one is gone. So the log's state,
// which is sealed with the tree head, names the version of each of these records.

export interface Versioned<Value> {
  readonly version: number;
  readonly value: Value;
}

const lists = table<Versioned<unknown>>({ name: 'provenance', retention: 'until it is replaced' });

/** Undefined when it was never written; `lost` when it was deleted or replaced by an older copy. */
export async function readAnchored<Value>(view: View, key: string): Promise<Value | undefined | 'lost'> {
  const version = view.state.provenance?.[key];
  if (version === undefined) return undefined;
  const record = await view.get(lists, key);
  return record?.version === version ? (record.value as Value) : 'lost';
}

export function writeAnchored(key: string, version: number, value: unknown): Write {
  return putRow(lists, key, { version, value });
}

export function nextVersion(view: View, key: string): number {
  return (view.state.provenance?.[key] ?? 0) + 1;
}
