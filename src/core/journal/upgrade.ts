// A log of format 1 has no indexes, and guards a few kinds of row by versions in its state. Before its first write it
// is brought up to date in steps, each a commit of its own, so that a kill loses one step at most.

import { decimal } from '../operation/decimal.js';
import { sharedTables } from '../store/shared-values.js';
import { sortable } from './keys.js';
import { tampered, unchecked } from './seal.js';
import type { Source } from './snapshot.js';
import type { LogState } from './state.js';
import type { Table } from './table.js';
import { digestOf, indexPages } from './table-index.js';
import type { Transaction } from './transaction.js';

type ByName<Value> = Readonly<Record<string, Value>>;

interface OldState extends LogState {
  /** All that each account was ever charged. Those of per-value meters are in shards. */
  readonly totals?: ByName<string>;
  /** The version of each row of `totals`, and of `provenance`. */
  readonly shards?: ByName<number>;
  readonly provenance?: ByName<number>;
}

interface OldRow {
  readonly version: number;
  readonly totals: ByName<string>;
}

/** The tables of format 1 that opt out of protection. Their modules may not be loaded. */
export const unindexed = [
  indexPages.name,
  ...sharedTables,
  'card-band',
  'card-origin',
  'card-signature',
  'chain-account',
  'chain-ballots',
  'chain-nonce',
  'charged',
  'kept',
];

const rowsPerStep = 5000;

const named = <Row = OldRow>(name: string): Table<Row> => ({ name, retention: '' });

/** An account's latest row is its total, so one that was lost is made up for. */
async function bookTotals(draft: Transaction, totals: ByName<string>): Promise<void> {
  const ledger = named<string>('ledger');
  for (const [account, total] of Object.entries(totals)) {
    const [last] = await draft.list(ledger, { after: `${account}\t`, before: `${account}\n`, reverse: true, limit: 1 });
    if (decimal(total).gt(last?.value ?? 0)) draft.put(ledger, `${account}\t${sortable(draft.now)}`, total);
  }
}

/** Takes one step. */
export async function upgrade(draft: Transaction, { log, reader }: Source): Promise<void> {
  const { totals, shards = {}, provenance = {}, ...state } = draft.state as OldState;
  const [[shard, version] = [], ...otherShards] = Object.entries(shards);
  const [at = '', after = ''] = state.indexedTo ?? [];
  const kind = after ? at : (await reader.kinds()).find((name) => name >= at && !unindexed.includes(name));
  if (shard !== undefined) {
    const row = await draft.get(named('totals'), shard);
    if (!row || row.version !== version) throw tampered(log, 'a budget was rolled back');
    await bookTotals(draft, row.totals);
    draft.delete(named('totals'), shard);
    draft.state = { ...draft.state, shards: Object.fromEntries(otherShards) } as OldState;
  } else if (totals) {
    await bookTotals(draft, totals);
    draft.state = { ...state, provenance } as OldState;
  } else if (kind !== undefined) {
    const rows = await reader.records(kind, { after, limit: rowsPerStep });
    for (const { key, value } of rows) draft.vouch(kind, key, digestOf(unchecked(value)));
    const last = rows[rowsPerStep - 1]?.key;
    draft.state = { ...draft.state, indexedTo: last === undefined ? [`${kind} `, ''] : [kind, last] };
  } else {
    for (const [key, sealed] of Object.entries(provenance)) {
      const row = await draft.get(named('provenance'), key).catch((error) => {
        if (error.code !== 'store_tampered') throw error;
      });
      // No row has this digest, so reading it fails.
      if (!row || row.version !== sealed) draft.vouch('provenance', key, 'lost');
    }
    draft.state = { ...state, indexedTo: undefined, format: 2 };
  }
}
