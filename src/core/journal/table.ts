import type { View } from './view.js';

/** Every stored record is a row of a declared table. Rows are JSON, so exact numbers need a string. */
export interface Table<Row> {
  /** Stores know the table by it, so it never changes. */
  readonly name: string;
  /** How long a row is kept, in words. */
  readonly retention: string;
  /** Whether a row's time is over, for a table whose owner does not delete each row itself. Upkeep then deletes it. */
  isSpent?(row: Row, view: View, key: string): boolean | Promise<boolean>;
  /** A row is deleted by the next call that reads it, so that call may take it from memory. */
  readonly fleeting?: boolean;
  /** Why it is safe not to notice a row that was deleted or put back. Without it, reading such a row fails. */
  readonly unprotected?: string;
}

/** The tables of the modules that are loaded. */
export const tables = new Map<string, Table<unknown>>();

export function table<Row>(declared: Table<Row>): Table<Row> {
  tables.set(declared.name, declared);
  return declared;
}

/** A change to one row, for a draft to apply. */
export interface Write {
  readonly table: Table<unknown>;
  readonly key: string;
  /** Undefined deletes the row. */
  readonly row: unknown;
}

export const putRow = <Row>(table: Table<Row>, key: string, row: NoInfer<Row>): Write => ({ table, key, row });

export const deleteRow = (table: Table<unknown>, key: string): Write => ({ table, key, row: undefined });
