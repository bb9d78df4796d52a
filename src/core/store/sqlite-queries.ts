import type { StatementSyncInstance } from '@photostructure/sqlite';
import type { Changes } from './store.js';

const logId = '(SELECT id FROM logs WHERE name = @log)';
const first = `(${logId} << 40)`;
const inRange = `SELECT key, value FROM records WHERE log = ${logId} AND kind = @kind AND key > @after AND key < @before`;

export const queries = {
  begin: 'BEGIN IMMEDIATE',
  beginReading: 'BEGIN',
  commit: 'COMMIT',
  rollback: 'ROLLBACK',
  version: 'PRAGMA user_version',
  logs: 'SELECT name FROM logs WHERE name >= ? AND name < ? ORDER BY name',
  head: 'SELECT size, head AS value FROM logs WHERE name = ?',
  entries: `SELECT position - ${first} AS "index", body, hashes, detail FROM receipts
            WHERE position >= ${first} + CAST(@from AS INTEGER) AND position < ${first} + CAST(@to AS INTEGER) ORDER BY position`,
  bodies: `SELECT group_concat(body, char(10)) AS text FROM (SELECT body FROM receipts
           WHERE position >= ${first} + CAST(@from AS INTEGER) AND position < ${first} + CAST(@to AS INTEGER) ORDER BY position)`,
  hashes: `SELECT hashes FROM receipts WHERE position = ${first} + CAST(@index AS INTEGER)`,
  kinds: `SELECT DISTINCT kind FROM records WHERE log = ${logId} ORDER BY kind`,
  record: `SELECT value FROM records WHERE log = ${logId} AND kind = @kind AND key = @key`,
  // `+@limit` keeps SQLite from planning the query again for every value that is bound.
  forward: `${inRange} ORDER BY key LIMIT +@limit`,
  reverse: `${inRange} ORDER BY key DESC LIMIT +@limit`,
  setHead: `INSERT INTO logs (name, size, head) VALUES (?, ?, ?)
            ON CONFLICT (name) DO UPDATE SET size = excluded.size, head = excluded.head RETURNING id`,
  append: 'INSERT INTO receipts VALUES ((? << 40) + CAST(? AS INTEGER), ?, ?, ?)',
  erase: 'UPDATE receipts SET detail = NULL WHERE position = (? << 40) + CAST(? AS INTEGER)',
  put: 'INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)',
  remove: 'DELETE FROM records WHERE log = ? AND kind = ? AND key = ?',
  clearReceipts: `DELETE FROM receipts WHERE position >= ${first} AND position < ${first} + (1 << 40)`,
  clearRecords: `DELETE FROM records WHERE log = ${logId}`,
  rewrite: 'VACUUM',
  emptyWal: 'PRAGMA wal_checkpoint(TRUNCATE)',
};

export type Query = (name: keyof typeof queries) => StatementSyncInstance;

export function apply(query: Query, log: string, { head, entries, records, erase = [] }: Changes): void {
  const { id } = query('setHead').get(log, head.size, head.value) as { id: number };
  for (const { index, hashes, body, detail } of entries) query('append').run(id, index, hashes, body, detail);
  for (const { kind, key, value } of records) {
    if (value === null) query('remove').run(id, kind, key);
    else query('put').run(id, kind, key, value);
  }
  for (const index of erase) query('erase').run(id, index);
}
