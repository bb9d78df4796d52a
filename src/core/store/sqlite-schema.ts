import { closeSync, openSync } from 'node:fs';
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import { Failure } from '../operation/errors.js';
import { refuseOtherVersion } from './versions.js';

export type Database = DatabaseSyncInstance;

/** Each step takes the database one version on. Add steps; never edit one that was released. */
export const migrations: readonly string[] = [
  `CREATE TABLE logs (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, size INTEGER NOT NULL, head TEXT NOT NULL) STRICT;
   -- position is (log id << 40) + index, so that an append touches one tree and not a table and its index.
   CREATE TABLE receipts (position INTEGER PRIMARY KEY, hashes BLOB NOT NULL, body TEXT NOT NULL, detail TEXT) STRICT;
   CREATE TABLE records (
     log INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (log, kind, key)
   ) STRICT, WITHOUT ROWID;`,
  // Version 1 wrote keys with a NUL, or with half a surrogate pair, which it sealed as U+FFFD. `unicode` reads it so too.
  `DELETE FROM records WHERE instr(CAST(key AS BLOB), x'00');
   UPDATE OR REPLACE records SET key = (
     WITH RECURSIVE letters (at) AS (SELECT 1 UNION ALL SELECT at + 1 FROM letters WHERE at < length(key))
     SELECT group_concat(char(unicode(substr(key, at, 1))), '' ORDER BY at) FROM letters
   ) WHERE instr(CAST(key AS BLOB), x'ED')`,
  // Version 3 shuts out programs that know nothing of index entries in the head.
  'SELECT 1',
];

/** Added to the version of a file whose logs were moved to PostgreSQL. */
export const movedMark = 1_000_000;

export interface OpenOptions {
  readonly steps?: readonly string[];
  readonly evenIfMoved?: boolean;
}

export function refuseOtherSchema(version: number, { steps = migrations, evenIfMoved }: OpenOptions): void {
  if (version >= movedMark && !evenIfMoved) {
    throw new Failure('store_upgraded', 'This home was moved to PostgreSQL. Set MANDATE_DATABASE_URL, and restart.');
  }
  refuseOtherVersion(version % movedMark, steps.length);
}

/** Opens the database and brings it to the last version. It throws SQLITE_BUSY at once, so the caller can wait. */
export function openDatabase(file: string, options: OpenOptions): Database {
  const { steps = migrations } = options;
  // SQLite gives its log files the mode of this one. Closing a descriptor would drop the locks that this process
  // holds on the file, so an existing one is never opened here.
  try {
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  const database = new DatabaseSync(file, { timeout: 0 });
  try {
    // secure_delete overwrites what is erased; fullfsync is what makes a commit durable on macOS.
    database.exec(
      'PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON',
    );
    const version = (): number => database.prepare('PRAGMA user_version').get().user_version;
    if (version() < steps.length) {
      database.exec('BEGIN IMMEDIATE');
      for (let at = version(); at < steps.length; at += 1)
        database.exec(`${steps[at]}; PRAGMA user_version = ${at + 1}`);
      database.exec('COMMIT');
    }
    refuseOtherSchema(version(), options);
    return database;
  } catch (error) {
    closeDatabase(database);
    throw error;
  }
}

/** The module keeps a connection until its statements are collected, so this does what closing it would. */
export function closeDatabase(database: Database): void {
  try {
    if (database.isTransaction) database.exec('ROLLBACK');
    database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  } catch {
    // What was committed is safe in the write-ahead log, and the next program merges it.
  }
  database.close();
}

const resultCodes = {
  error: 1,
  busy: 5,
  readOnly: 8,
  io: 10,
  corrupt: 11,
  full: 13,
  cannotOpen: 14,
  constraint: 19,
  notOne: 26,
};

/** The module gives no code to the error of a query for several rows. */
function codeInWords(message: string): number {
  if (message === 'database is locked') return resultCodes.busy;
  return /^(database disk image is malformed|no such (table|column))/.test(message) ? resultCodes.corrupt : 0;
}

/** Whether SQLite failed for one of these causes. The low byte of its result code is the kind, and the rest a detail. */
export function failedWith(error: unknown, ...causes: (keyof typeof resultCodes)[]): boolean {
  const { message = '', errcode = codeInWords(message) } = error as { message?: string; errcode?: number };
  return causes.some((cause) => resultCodes[cause] === errcode % 256);
}
