import type { ReceiptBody } from '../receipts/receipt.js';
import type { KeyRange } from '../store/store.js';
import type { LogState } from './state.js';
import type { Table, Write } from './table.js';

/** One log's state and records at one moment. */
export interface View {
  /** Milliseconds since 1970. It never goes back, even when the clock does. */
  readonly now: number;
  /** What the clock itself says. */
  readonly clock: number;
  readonly state: LogState;
  /** How many receipts the log holds. */
  readonly size: number;
  /** The tree's root at the last commit, in hexadecimal. */
  readonly root: string;
  /** The values behind a receipt's commitment; undefined once erased. */
  detail<Value>(index: number): Promise<Value | undefined>;
  /** Every receipt, the latest first, each shown to be the one that the next names. */
  history(): AsyncIterable<{ readonly body: ReceiptBody; values<Value>(): Value | undefined }>;
  get<Row>(table: Table<Row>, key: string): Promise<Row | undefined>;
  list<Row>(table: Table<Row>, range?: KeyRange): Promise<{ key: string; value: Row }[]>;
}

/** What a receipt's body says besides its place and time. It is public: values belong in the detail. */
export interface ReceiptFields {
  /** The id of the mandate. */
  readonly mandate: string;
  readonly kind: string;
  readonly [field: string]: unknown;
}

/** A view under the write lock. What a task writes lands whole, or not at all if the task throws. */
export interface Draft extends View {
  /** Replace it; never change it in place. */
  state: LogState;
  put<Row>(table: Table<Row>, key: string, row: NoInfer<Row>): void;
  delete(table: Table<unknown>, key: string): void;
  apply(writes: Iterable<Write>): void;
  /** Appends a receipt and returns its index. The body commits to `detail`, which is stored beside the log with its secrets masked. */
  append(fields: ReceiptFields, detail?: object): number;
  /** Erases the detail of an earlier receipt. */
  erase(index: number): void;
  /** Asks the store to keep no copy of what this commit replaces, as far as it can without waiting. */
  shred(): void;
}
