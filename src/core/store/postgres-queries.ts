import pg from 'pg';
import { Failure, messageOf } from '../operation/errors.js';
import { versionQuery } from './postgres-schema.js';
import { type SharingReader, sharing } from './shared-values.js';
import type { Changes, StoredEntry, StoredHead, StoredRecord } from './store.js';
import { refuseOtherVersion } from './versions.js';

const inRange = 'SELECT key, value FROM mandate_records WHERE log = $1 AND kind = $2 AND key > $3 AND key < $4';

/** None is prepared under a name, which a pooler would lose between transactions. */
export const queries = {
  logs: `SELECT ARRAY(SELECT name FROM mandate_logs WHERE name >= a.low AND name < a.high ORDER BY name) AS names
    FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS a (low, high, at) ORDER BY at`,
  heads: `SELECT (${versionQuery}), size::float8, head AS value
    FROM unnest($1::text[]) WITH ORDINALITY AS asked (name, at) LEFT JOIN mandate_logs USING (name) ORDER BY at`,
  entries:
    'SELECT index::float8, body, hashes, detail FROM mandate_receipts AS r WHERE log = $1 AND index >= $2 AND index < $3 ORDER BY r.index',
  bodies:
    'SELECT string_agg(body, chr(10) ORDER BY index) AS text FROM mandate_receipts WHERE log = $1 AND index >= $2 AND index < $3',
  hashes: 'SELECT index::float8, hashes FROM mandate_receipts WHERE log = $1 AND index = ANY ($2::bigint[])',
  kinds: 'SELECT DISTINCT kind FROM mandate_records WHERE log = $1 ORDER BY kind',
  record: `SELECT (SELECT value FROM mandate_records AS r WHERE (r.log, r.kind, r.key) = (a.log, a.kind, a.key))
    FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS a (log, kind, key, at) ORDER BY at`,
  forward: `${inRange} ORDER BY key LIMIT $5`,
  reverse: `${inRange} ORDER BY key DESC LIMIT $5`,
  // One statement, so that a commit costs one round trip however many calls and logs share it.
  apply: `WITH
    appended AS (INSERT INTO mandate_receipts SELECT * FROM unnest($4::text[], $5::bigint[], $6::bytea[], $7::text[], $8::text[])),
    changed AS (SELECT * FROM unnest($9::text[], $10::text[], $11::text[], $12::text[]) AS given (log, kind, key, value)),
    written AS (
      INSERT INTO mandate_records SELECT * FROM changed WHERE value IS NOT NULL
      ON CONFLICT (log, kind, key) DO UPDATE SET value = excluded.value),
    removed AS (DELETE FROM mandate_records WHERE ctid = ANY (ARRAY(
      SELECT (SELECT ctid FROM mandate_records AS r WHERE (r.log, r.kind, r.key) = (c.log, c.kind, c.key))
      FROM changed AS c WHERE value IS NULL)))
    INSERT INTO mandate_logs SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[])
    ON CONFLICT (name) DO UPDATE SET size = excluded.size, head = excluded.head`,
  erase: 'UPDATE mandate_receipts SET detail = NULL WHERE log = $1 AND index = ANY ($2::bigint[])',
  clear: `WITH receipts AS (DELETE FROM mandate_receipts WHERE log = $1), records AS (DELETE FROM mandate_records WHERE log = $1)
    DELETE FROM mandate_logs WHERE name = $1`,
};

export type Query = <Row>(text: string, ...values: unknown[]) => Promise<Row[]>;

export function explain(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const [{ code }, options] = [error as { code?: string }, { cause: error }];
  if (code === '23505') {
    const why = 'The database holds receipts that its head does not cover. Restore it from a backup.';
    return new Failure('store_tampered', why, options);
  }
  if (code === '53100')
    return new Failure('store_unavailable', 'The PostgreSQL database is on a full disk. Free some space.', options);
  const cause = code === '55P03' ? 'another node has held the log for too long' : messageOf(error) || code;
  return new Failure('store_unavailable', `The PostgreSQL database cannot be used: ${cause}.`, options);
}

/** Whether the server itself turned a statement down, so that the connection is still in step. */
export const wasRefused = (error: unknown): boolean => (error as Error).cause instanceof pg.DatabaseError;

/** Sends statements in turn. Once one goes unanswered, the rest fail at once. */
export function sender(client: pg.PoolClient, timeout: number) {
  let last: Promise<unknown> = Promise.resolve();
  const send = (text: string, values?: unknown[], wait = timeout): Promise<pg.QueryResult[]> => {
    const config = { text, values, query_timeout: wait };
    const sent = last.then(() => client.query(config)).then((results) => [results].flat());
    last = sent.catch((error) => error instanceof pg.DatabaseError || Promise.reject(error));
    last.catch(() => undefined);
    return sent.catch((error) => Promise.reject(explain(error)));
  };
  const query: Query = async (text, ...values) => (await send(text, values))[0]?.rows ?? [];
  return { send, query };
}

const columnsOf = (width: number, rows: readonly (readonly unknown[])[]): unknown[][] =>
  Array.from({ length: width }, (_, at) => rows.map((row) => row[at]));

export async function apply(query: Query, all: readonly (Changes & { readonly log: string })[]): Promise<void> {
  const heads = all.map(({ log, head }) => [log, head.size, head.value]);
  const appended = all.flatMap(({ log, entries }) => entries.map((e) => [log, e.index, e.hashes, e.body, e.detail]));
  const changed = all.flatMap(({ log, records }) => records.map(({ kind, key, value }) => [log, kind, key, value]));
  await query(queries.apply, ...columnsOf(3, heads), ...columnsOf(5, appended), ...columnsOf(4, changed));
  for (const { log, erase } of all) if (erase?.length) await query(queries.erase, log, erase);
}

/** Looks up one row. All that are asked for before the next tick go in one statement. */
export function gathering<Row>(query: Query, text: string): (...key: string[]) => Promise<Row | undefined> {
  let next: { keys: string[][]; rows: Promise<Row[]> } | undefined;
  return async (...key) => {
    // The server refuses a NUL, and that must not fail the others.
    if (key.some((part) => part.includes('\0'))) return (await query<Row>(text, ...columnsOf(key.length, [key])))[0];
    const keys = next?.keys ?? [];
    next ??= {
      keys,
      rows: new Promise((resolve) => process.nextTick(resolve)).then(() => {
        next = undefined;
        return query<Row>(text, ...columnsOf(key.length, keys));
      }),
    };
    const at = keys.push(key) - 1;
    return (await next.rows)[at];
  };
}

/** Gives the reader of any log. Their look-ups share round trips. */
export function readersOn(query: Query, version: number): (log: string) => SharingReader {
  const headOf = gathering<StoredHead & { version: number }>(query, queries.heads);
  const recordOf = gathering<StoredRecord>(query, queries.record);
  return (log) =>
    sharing({
      async head() {
        const row = await headOf(log);
        refuseOtherVersion(row?.version ?? 0, version);
        return row?.value ? { size: row.size, value: row.value } : undefined;
      },
      entries: (from, to) => query<StoredEntry>(queries.entries, log, from, to),
      bodies: async (from, to) => (await query<{ text: string | null }>(queries.bodies, log, from, to))[0]?.text ?? '',
      async hashes(indexes) {
        const rows = await query<StoredEntry>(queries.hashes, log, indexes);
        const found = new Map(rows.map(({ index, hashes }) => [index, hashes]));
        return indexes.map((index) => found.get(index));
      },
      kinds: async () => (await query<{ kind: string }>(queries.kinds, log)).map(({ kind }) => kind),
      record: async (kind, key) => (await recordOf(log, kind, key))?.value ?? undefined,
      records: (kind, { after = '', before = '\u{10ffff}', reverse, limit = null }) =>
        query<StoredRecord>(reverse ? queries.reverse : queries.forward, log, kind, after, before, limit),
    });
}
