// The state of a mandate that is only observed. All of it lies in one table, so that it can change no real verdict.

import type { Draft, Standing, View } from '../../core/index.js';
import { deleteRow, putRow, type Table, table, type VerifiedMandate, type Write } from '../../core/pure.js';

interface Row {
  readonly row: unknown;
  /** The receipt that it was written with. */
  readonly receipt: number;
  /** The issue in force when it was written. */
  readonly under: string;
}

/** By issue, table and key. */
const observedRows = table<Row>({
  name: 'observed',
  retention: 'until the mandate is issued again, or the values of its receipt are erased',
  isSpent: ({ under }, { state }) => !Object.values(state.mandates).some(({ id }) => id === under),
  unprotected: 'No call is released or refused by it.',
});

/** What people signed or tools announced, and no call writes. */
const isShared = ({ name }: Table<unknown>): boolean => /^(mandate|register.*|tool|card-.*)$/.test(name);

/** A draft whose rows stand apart from the log's own. What is written to it is only collected. */
export function apart(
  view: View,
  under: string,
  observed: VerifiedMandate,
  receipt = view.size,
): Draft & { writes(): Write[] } {
  const prefixOf = ({ name }: Table<unknown>): string => `${under.slice(0, 16)} ${name} `;
  const written = new Map<string, unknown>();
  const put = (table: Table<unknown>, key: string, row: unknown): void => void written.set(prefixOf(table) + key, row);
  const standing: Standing = { id: observed.id, since: 0, status: 'active', epoch: 0 };
  const refuse = (): never => {
    throw new Error('A mandate that is observed writes no receipt of its own.');
  };
  const { now, clock, size, root } = view;
  return {
    ...{ now, clock, size, root, state: { ...view.state, mandates: { [observed.name]: standing } } },
    detail: (index) => view.detail(index),
    history: () => view.history(),
    async get<Value>(table: Table<Value>, key: string) {
      if (isShared(table)) return view.get(table, key);
      const own = prefixOf(table) + key;
      return (written.has(own) ? written.get(own) : (await view.get(observedRows, own))?.row) as Value | undefined;
    },
    async list<Value>(table: Table<Value>, range: Parameters<View['list']>[1] = {}) {
      if (isShared(table)) return view.list(table, range);
      const prefix = prefixOf(table);
      const before = range.before === undefined ? `${prefix.trimEnd()}!` : prefix + range.before;
      const rows = await view.list(observedRows, { ...range, after: prefix + (range.after ?? ''), before });
      return rows.map(({ key, value }) => ({ key: key.slice(prefix.length), value: value.row as Value }));
    },
    put,
    delete: (table, key) => put(table, key, undefined),
    apply(writes) {
      for (const { table, key, row } of writes) put(table, key, row);
    },
    ...{ append: refuse, erase: refuse, shred: refuse },
    writes: () =>
      [...written].map(([key, row]) =>
        row === undefined ? deleteRow(observedRows, key) : putRow(observedRows, key, { row, receipt, under }),
      ),
  };
}

const rowsAtOnce = 256;

/** What sessions remember goes with the values that it came from. The budgets hold none, and stay. */
export async function eraseObserved(draft: Draft, covers: (receipt: number) => boolean): Promise<void> {
  for (let after: string | undefined = ''; after !== undefined; ) {
    const rows: { key: string; value: Row }[] = await draft.list(observedRows, { after, limit: rowsAtOnce });
    for (const { key, value } of rows)
      if (!/^\w+ ledger /.test(key) && covers(value.receipt)) draft.delete(observedRows, key);
    after = rows[rowsAtOnce - 1]?.key;
  }
}
