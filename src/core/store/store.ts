import type { PoolClient } from 'pg';

/** The latest commit of one log. The store keeps it as given; the guard seals it and checks the seal. */
export interface StoredHead {
  readonly size: number;
  readonly value: string;
}

export interface StoredEntry {
  readonly index: number;
  /** The receipt's body, in canonical JSON. */
  readonly body: string;
  /** The leaf hash, then the root of each subtree that this leaf completes: 32 bytes each. */
  readonly hashes: Uint8Array;
  /** The salt and the values behind the body's commitment; null once erased. */
  readonly detail: string | null;
}

export interface StoredRecord {
  readonly key: string;
  readonly value: string;
}

/** Keys are compared by their UTF-8 bytes. Both bounds are exclusive. */
export interface KeyRange {
  readonly after?: string;
  readonly before?: string;
  readonly reverse?: boolean;
  readonly limit?: number;
}

export interface LogReader {
  head(): Promise<StoredHead | undefined>;
  /** The entries from `from` up to but not including `to`, in order. */
  entries(from: number, to: number): Promise<StoredEntry[]>;
  /** Their bodies alone, joined by newlines. A row for each would cost more than hashing it. */
  bodies(from: number, to: number): Promise<string>;
  /** The `hashes` of the entries at these indexes, in the order asked; undefined for one that is missing. */
  hashes(indexes: readonly number[]): Promise<(Uint8Array | undefined)[]>;
  /** The kinds of record that the log has. */
  kinds(): Promise<string[]>;
  record(kind: string, key: string): Promise<string | undefined>;
  records(kind: string, range: KeyRange): Promise<StoredRecord[]>;
}

export interface Changes {
  readonly head: StoredHead;
  readonly entries: readonly StoredEntry[];
  /** A null value deletes the record. */
  readonly records: readonly { readonly kind: string; readonly key: string; readonly value: string | null }[];
  /** Indexes of entries whose `detail` is to be erased. */
  readonly erase?: readonly number[];
  /** What these changes replace is private, so the store drops its older copies where that is cheap. */
  readonly shred?: boolean;
}

export type Prepare = (reader: LogReader) => Promise<Changes | undefined>;

/** Lends connections to a PostgreSQL database. */
export interface Servers {
  connect(): Promise<PoolClient>;
  end(): Promise<void>;
}

/**
 * Where logs are kept, each under its root mandate's name. Every method rejects with a `Failure` whose code is
 * `store_unavailable`, `store_tampered` or `store_upgraded`.
 */
export interface Store {
  /** The names that begin with `prefix`, in order. Finding them does not go through the others. */
  logs(prefix?: string): Promise<string[]>;
  /** Reads what is committed, without a lock. Two reads may see different commits. */
  reader(log: string): LogReader;
  /**
   * Takes the log's write lock, which excludes every other process, runs `prepare` and applies its changes whole
   * or not at all. It resolves once they are durable. After a rejection they may still have landed. A `prepare`
   * that is `brief` waits for no other log, so it may share its transaction with theirs.
   */
  commit(log: string, prepare: Prepare, brief?: boolean): Promise<void>;
  /** Like `commit`, but the changes come in batches and take the place of all that the log had. */
  replace(log: string, prepare: (reader: LogReader) => Promise<AsyncIterable<Changes> | undefined>): Promise<void>;
  /** Reads the log as it was at one moment, however long that takes, without holding back commits. */
  snapshot<Result>(log: string, task: (reader: LogReader) => Promise<Result>): Promise<Result>;
  /** Rewrites the store's files without the older copies of what was erased or replaced, or rejects and says why not. */
  purge(): Promise<void>;
  close(): Promise<void>;
}
