import pg from 'pg';
import { Failure, messageOf } from '../operation/errors.js';
import { limit } from '../operation/limits.js';
import { purge } from './postgres-purge.js';
import { migrate, migrations, versionQuery } from './postgres-schema.js';
import { type SharingReader, sharing } from './shared-values.js';
import type { Changes, LogReader, Store, StoredEntry, StoredRecord } from './store.js';
import { refuseOtherVersion } from './versions.js';

const inRange = 'SELECT key, value FROM mandate_records WHERE log = $1 AND kind = $2 AND key > $3 AND key < $4';

const queries = {
  logs: 'SELECT name FROM mandate_logs WHERE name >= $1 AND name < $2 ORDER BY name',
  head: `SELECT version, size::float8, head FROM (${versionQuery}) AS schema LEFT JOIN mandate_logs ON name = $1`,
  entries:
    'SELECT index::float8, body, hashes, detail FROM mandate_receipts AS r WHERE log = $1 AND index >= $2 AND index < $3 ORDER BY r.index',
  bodies:
    'SELECT string_agg(body, chr(10) ORDER BY index) AS text FROM mandate_receipts WHERE log = $1 AND index >= $2 AND index < $3',
  hashes: 'SELECT index::float8, hashes FROM mandate_receipts WHERE log = $1 AND index = ANY ($2::bigint[])',
  kinds: 'SELECT DISTINCT kind FROM mandate_records WHERE log = $1 ORDER BY kind',
  record: 'SELECT value FROM mandate_records WHERE log = $1 AND kind = $2 AND key = $3',
  forward: `${inRange} ORDER BY key LIMIT $5`,
  reverse: `${inRange} ORDER BY key DESC LIMIT $5`,
  // One statement, so that a commit costs one round trip however many calls share it.
  apply: `WITH
    appended AS (INSERT INTO mandate_receipts SELECT $1, * FROM unnest($4::bigint[], $5::bytea[], $6::text[], $7::text[])),
    changed AS (SELECT * FROM unnest($8::text[], $9::text[], $10::text[]) AS given (kind, key, value)),
    written AS (
      INSERT INTO mandate_records SELECT $1, * FROM changed WHERE value IS NOT NULL
      ON CONFLICT (log, kind, key) DO UPDATE SET value = excluded.value),
    removed AS (
      DELETE FROM mandate_records AS r USING changed AS c
      WHERE c.value IS NULL AND r.log = $1 AND r.kind = c.kind COLLATE "C" AND r.key = c.key COLLATE "C"),
    erased AS (UPDATE mandate_receipts SET detail = NULL WHERE log = $1 AND index = ANY ($11::bigint[]))
    INSERT INTO mandate_logs VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET size = excluded.size, head = excluded.head`,
  clear: `WITH receipts AS (DELETE FROM mandate_receipts WHERE log = $1), records AS (DELETE FROM mandate_records WHERE log = $1)
    DELETE FROM mandate_logs WHERE name = $1`,
};

type Query = <Row>(name: keyof typeof queries, ...values: unknown[]) => Promise<Row[]>;

/** Reading or replacing a whole log may take this long for one statement. */
const bulkTimeout = 3_600_000;

function explain(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const { code } = error as { code?: string };
  if (code === '23505')
    return new Failure(
      'store_tampered',
      'The database holds receipts that its head does not cover. Restore it from a backup.',
    );
  if (code === '53100')
    return new Failure('store_unavailable', 'The PostgreSQL database is on a full disk. Free some space.');
  const cause = code === '55P03' ? 'another node has held the log for too long' : messageOf(error) || code;
  return new Failure('store_unavailable', `The PostgreSQL database cannot be used: ${cause}.`, { cause: error });
}

function queryOn(client: pg.Pool | pg.PoolClient, timeout: number): Query {
  return async <Row>(name: keyof typeof queries, ...values: unknown[]) => {
    const config = { name, text: queries[name], values, query_timeout: timeout };
    const { rows } = await client.query(config).catch((error) => Promise.reject(explain(error)));
    return rows as Row[];
  };
}

async function apply(query: Query, log: string, { head, entries, records, erase = [] }: Changes): Promise<void> {
  const appended = (['index', 'hashes', 'body', 'detail'] as const).map((column) =>
    entries.map((entry) => entry[column]),
  );
  const changed = (['kind', 'key', 'value'] as const).map((column) => records.map((record) => record[column]));
  await query('apply', log, head.size, head.value, ...appended, ...changed, erase);
}

/** The store that many machines share. Each log has a lock of its own, so mandates do not wait for each other. */
export class PostgresStore implements Store {
  readonly #pool: pg.Pool;
  readonly #wait = limit('store_wait_ms');
  #migrated: Promise<void> | undefined;

  constructor(
    url: string,
    private readonly steps: readonly string[] = migrations,
  ) {
    this.#pool = new pg.Pool({
      connectionString: url,
      application_name: 'proof-of-mandate',
      max: limit('database_connections'),
      connectionTimeoutMillis: this.#wait,
      allowExitOnIdle: true,
    });
    // A connection that breaks fails its next query and is dropped. Unheard, the event would end the process.
    this.#pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  }

  readonly #pooled: Query = async (name, ...values) => {
    await this.#ready();
    return queryOn(this.#pool, this.#wait)(name, ...values);
  };

  async logs(prefix = ''): Promise<string[]> {
    return (await this.#pooled<{ name: string }>('logs', prefix, `${prefix}\u{10ffff}`)).map(({ name }) => name);
  }

  reader(log: string, query: Query = this.#pooled): SharingReader {
    return sharing({
      head: async () => {
        const [row] = await query<{ version: number; size: number; head: string | null }>('head', log);
        refuseOtherVersion(row?.version ?? 0, this.steps.length);
        return row?.head ? { size: row.size, value: row.head } : undefined;
      },
      entries: (from, to) => query<StoredEntry>('entries', log, from, to),
      bodies: async (from, to) => (await query<{ text: string | null }>('bodies', log, from, to))[0]?.text ?? '',
      async hashes(indexes) {
        const found = new Map(
          (await query<StoredEntry>('hashes', log, indexes)).map(({ index, hashes }) => [index, hashes]),
        );
        return indexes.map((index) => found.get(index));
      },
      kinds: async () => (await query<{ kind: string }>('kinds', log)).map(({ kind }) => kind),
      record: async (kind, key) => (await query<StoredRecord>('record', log, kind, key))[0]?.value,
      records: (kind, { after = '', before = '\u{10ffff}', reverse, limit = null }) =>
        query<StoredRecord>(reverse ? 'reverse' : 'forward', log, kind, after, before, limit),
    });
  }

  commit(log: string, prepare: (reader: LogReader) => Promise<Changes | undefined>): Promise<void> {
    return this.#locked(log, this.#wait, async (query) => {
      const changes = await prepare(this.reader(log, query));
      if (changes) await apply(query, log, await this.reader(log, query).share(changes));
    });
  }

  replace(log: string, prepare: (reader: LogReader) => Promise<AsyncIterable<Changes> | undefined>): Promise<void> {
    return this.#locked(log, bulkTimeout, async (query) => {
      const batches = await prepare(this.reader(log, query));
      if (batches) await query('clear', log);
      for await (const changes of batches ?? []) await apply(query, log, await this.reader(log, query).share(changes));
    });
  }

  async snapshot<Result>(log: string, task: (reader: LogReader) => Promise<Result>): Promise<Result> {
    await this.#ready();
    return this.#withClient(async (client) => {
      await this.#run(client, 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
      const result = await task(this.reader(log, queryOn(client, bulkTimeout)));
      await this.#run(client, 'COMMIT');
      return result;
    });
  }

  async purge(): Promise<void> {
    await this.#ready();
    await this.#withClient((client) => purge(client, this.#wait)).catch((error) => Promise.reject(explain(error)));
  }

  async close(): Promise<void> {
    if (!this.#pool.ending) await this.#pool.end();
  }

  async #locked(log: string, timeout: number, task: (query: Query) => Promise<void>): Promise<void> {
    await this.#ready();
    await this.#withClient(async (client) => {
      // The idle time-out frees the lock of a node that hangs or is cut off; nothing of its commit can land after that.
      const results = await this.#run(
        client,
        `BEGIN ISOLATION LEVEL READ COMMITTED;
         SET LOCAL lock_timeout = ${this.#wait};
         SET LOCAL idle_in_transaction_session_timeout = ${timeout};
         SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
         SELECT version, pg_advisory_xact_lock(hashtextextended(${pg.escapeLiteral(`proof-of-mandate log ${log}`)}, 0)) FROM mandate_schema`,
      );
      refuseOtherVersion(results.at(-1)?.rows[0]?.version ?? 0, this.steps.length);
      await task(queryOn(client, timeout));
      const [committed] = await this.#run(client, 'COMMIT');
      // PostgreSQL answers COMMIT with a rollback, and no error, when an earlier statement failed.
      if (committed?.command !== 'COMMIT') throw explain(new Error('the transaction was rolled back'));
    });
  }

  async #run(client: pg.PoolClient, text: string): Promise<pg.QueryResult[]> {
    const config = { text, query_timeout: this.#wait + 1000 };
    return [await client.query(config).catch((error) => Promise.reject(explain(error)))].flat();
  }

  /** After any error the connection is closed, which rolls back without trusting it to answer. */
  async #withClient<Result>(task: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect().catch((error) => Promise.reject(explain(error)));
    try {
      const result = await task(client);
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  #ready(): Promise<void> {
    this.#migrated ??= this.#withClient((client) => migrate(client, this.steps)).catch((error) => {
      this.#migrated = undefined;
      throw explain(error);
    });
    return this.#migrated;
  }
}
