import { setImmediate as nextTurn } from 'node:timers/promises';
import pg from 'pg';
import { limit } from '../operation/limits.js';
import { purge } from './postgres-purge.js';
import { apply, explain, gathering, type Query, queries, readersOn, sender, wasRefused } from './postgres-queries.js';
import { migrate, migrations } from './postgres-schema.js';
import type { SharingReader } from './shared-values.js';
import type { Changes, LogReader, Prepare, Servers, Store, StoredHead } from './store.js';
import { refuseOtherVersion } from './versions.js';

/** Reading or replacing a whole log may take this long for one statement. */
const bulkTimeout = 3_600_000;
/** The server plans for as many locks in a transaction, unless it is told otherwise. */
const mostLogsPerCommit = 64;

interface Waiting {
  readonly prepare: Prepare;
  resolve(done?: Promise<void>): void;
  reject(error: unknown): void;
}

type Link = ReturnType<typeof sender>;

/** The store that many machines share. Each log has a lock of its own, and the calls of many share a transaction. */
export class PostgresStore implements Store {
  readonly #wait = limit('store_wait_ms');
  #migrated: Promise<void> | undefined;
  /** The commits, by log, that others can still join. */
  #open: Map<string, Waiting> | undefined;
  readonly reader: (log: string) => SharingReader;

  constructor(
    private readonly servers: Servers,
    private readonly steps: readonly string[] = migrations,
  ) {
    this.reader = readersOn(this.#pooled, steps.length);
  }

  readonly #pooled: Query = (text, ...values) => this.#linked(this.#wait, ({ query }) => query(text, ...values));

  readonly #logsBetween = gathering<{ names: string[] }>(this.#pooled, queries.logs);

  async logs(prefix = ''): Promise<string[]> {
    return (await this.#logsBetween(prefix, `${prefix}\u{10ffff}`))?.names ?? [];
  }

  commit(log: string, prepare: Prepare, brief = false): Promise<void> {
    return new Promise((resolve, reject) => {
      const joined = brief && this.#open && this.#open.size < mostLogsPerCommit && !this.#open.has(log) && this.#open;
      const group = (joined || new Map<string, Waiting>()).set(log, { prepare, resolve, reject });
      if (joined) return;
      if (brief) this.#open = group;
      const close = (): void => {
        if (this.#open === group) this.#open = undefined;
      };
      this.#linked(this.#wait + 1000, async (link) => {
        if (brief) await nextTurn();
        close();
        await this.#commitAll(link, group);
      }).catch((error) => {
        close();
        for (const waiting of group.values()) waiting.reject(error);
      });
    });
  }

  replace(log: string, prepare: (reader: LogReader) => Promise<AsyncIterable<Changes> | undefined>): Promise<void> {
    return this.#linked(bulkTimeout, async (link) => {
      await this.#begin(link, [log], bulkTimeout);
      const reader = readersOn(link.query, this.steps.length)(log);
      const batches = await prepare(reader);
      if (batches) await link.query(queries.clear, log);
      for await (const changes of batches ?? []) await apply(link.query, [{ ...(await reader.share(changes)), log }]);
      await end(link);
    });
  }

  snapshot<Result>(log: string, task: (reader: LogReader) => Promise<Result>): Promise<Result> {
    return this.#linked(bulkTimeout, async ({ send, query }) => {
      await send('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY', undefined, this.#wait);
      const result = await task(readersOn(query, this.steps.length)(log));
      await send('COMMIT', undefined, this.#wait);
      return result;
    });
  }

  async purge(): Promise<void> {
    await this.#ready();
    await this.#withClient((client) => purge(client, this.#wait)).catch((error) => Promise.reject(explain(error)));
  }

  close(): Promise<void> {
    return this.servers.end();
  }

  /** A log that is locked elsewhere, or whose changes fail, leaves the group and holds back no other. */
  async #commitAll(link: Link, group: Map<string, Waiting>): Promise<void> {
    const isShared = group.size > 1;
    const heads = await this.#begin(link, [...group.keys()], this.#wait);
    const readerOf = readersOn(link.query, this.steps.length);
    const all: (Changes & { log: string })[] = [];
    const drop = (log: string, error: unknown): void => {
      if (!isShared) throw error;
      group.get(log)?.reject(error);
    };
    const preparing = [...group].map(async ([log, { prepare, resolve }]) => {
      if (!heads.has(log)) return resolve(this.commit(log, prepare));
      const reader = { ...readerOf(log), head: async () => heads.get(log) };
      await prepare(reader)
        .then(async (changes) => changes && all.push({ ...(await reader.share(changes)), log }))
        .catch((error) => drop(log, error));
    });
    await Promise.all(preparing);
    try {
      if (all.length > 0) await apply(link.query, all);
    } catch (error) {
      if (!isShared || !wasRefused(error)) throw error;
      for (const changes of all) {
        await link.send('ROLLBACK TO sound');
        await apply(link.query, [changes]).then(
          () => link.send('SAVEPOINT sound'),
          (failure) => drop(changes.log, failure),
        );
      }
      await link.send('ROLLBACK TO sound');
    }
    await end(link);
    for (const { resolve } of group.values()) resolve();
  }

  /** In one round trip: the heads of the logs whose locks it got. It waits only for the lock of a log that is alone. */
  async #begin({ send }: Link, logs: readonly string[], timeout: number): Promise<Map<string, StoredHead | undefined>> {
    const names = `ARRAY[${logs.map(pg.escapeLiteral).join()}]`;
    const lock = "advisory_xact_lock(hashtextextended('proof-of-mandate log ' || name, 0))";
    // The idle time-out frees the lock of a node that hangs or is cut off; nothing of its commit can land after that.
    // The heads are read by a later statement than takes the locks, and so see what the last holder committed.
    const text = `BEGIN ISOLATION LEVEL READ COMMITTED;
      SET LOCAL lock_timeout = ${this.#wait};
      SET LOCAL idle_in_transaction_session_timeout = ${timeout};
      SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
      SELECT version, name, ${logs.length > 1 ? `pg_try_${lock}` : `pg_${lock}`} AS got FROM mandate_schema, unnest(${names}) AS name;
      SELECT name, size::float8, head FROM mandate_logs WHERE name = ANY (${names})
      ${logs.length > 1 ? '; SAVEPOINT sound' : ''}`;
    const [locks = [], found = []] = (await send(text, undefined, this.#wait + 1000)).slice(4).map(({ rows }) => rows);
    refuseOtherVersion(locks[0]?.version ?? 0, this.steps.length);
    const heads = new Map(found.map(({ name, size, head }) => [name, head ? { size, value: head } : undefined]));
    return new Map(locks.filter(({ got }) => got !== false).map(({ name }) => [name, heads.get(name)]));
  }

  async #linked<Result>(timeout: number, task: (link: Link) => Promise<Result>): Promise<Result> {
    await this.#ready();
    return this.#withClient((client) => task(sender(client, timeout)));
  }

  /** After any error the connection is closed, which rolls back without trusting it to answer. */
  async #withClient<Result>(task: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    const client = await this.servers.connect().catch((error) => Promise.reject(explain(error)));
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

async function end({ send }: Link): Promise<void> {
  const [committed] = await send('COMMIT', undefined, limit('store_wait_ms') + 1000);
  // PostgreSQL answers COMMIT with a rollback, and no error, when an earlier statement failed.
  if (committed?.command !== 'COMMIT') throw explain(new Error('the transaction was rolled back'));
}
