import { statSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, messageOf } from '../operation/errors.js';
import { limit } from '../operation/limits.js';
import { type SharingReader, sharing } from './shared-values.js';
import { cannotWriteBeside, openCopy, stampOf } from './sqlite-copy.js';
import { apply, type Query, queries } from './sqlite-queries.js';
import {
  closeDatabase,
  type Database,
  failedWith,
  movedMark,
  type OpenOptions,
  openDatabase,
  refuseOtherSchema,
} from './sqlite-schema.js';
import type { Changes, LogReader, Store, StoredEntry, StoredHead, StoredRecord } from './store.js';

interface Connection {
  readonly database: Database;
  readonly query: Query;
  readonly inode: number;
  /** Only for a connection to a copy: the stamp of the file when it was copied. */
  readonly copied?: string;
}

function explain(error: unknown, file: string): Failure {
  if (error instanceof Failure) return error;
  const { code, systemErrno } = error as { code?: string; systemErrno?: number };
  const failure = (kind: 'store_unavailable' | 'store_tampered', why: string): Failure =>
    new Failure(kind, `The store ${file} ${why}`, { cause: error });
  if (failedWith(error, 'busy'))
    return failure('store_unavailable', 'is locked by another program. Close it, and try again.');
  if (failedWith(error, 'full') || code === 'ENOSPC' || systemErrno === constants.errno.ENOSPC)
    return failure('store_unavailable', 'is on a full disk. Free some space.');
  if (failedWith(error, 'corrupt', 'notOne', 'constraint', 'error')) {
    return failure('store_tampered', `is damaged or was edited (${messageOf(error)}). Restore it from a backup.`);
  }
  return failure('store_unavailable', `cannot be used: ${messageOf(error)}`);
}

/** The embedded store. It opens on first use, so that a broken database is a denied call and not a crash. */
export class SqliteStore implements Store {
  #connection: Connection | undefined;
  #closed = false;
  /** One connection holds one transaction, so this process's commits take turns. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    readonly file: string,
    private readonly options: OpenOptions = {},
    /** For a scratch store that is deleted after use: commits do not wait for the disk. */
    private readonly disposable = false,
  ) {}

  logs(prefix = ''): Promise<string[]> {
    return this.#run((query) =>
      query('logs')
        .all(prefix, `${prefix}\u{10ffff}`)
        .map(({ name }) => name),
    );
  }

  reader(log: string): SharingReader {
    return sharing({
      head: () =>
        this.#run((query) => {
          this.#refuseIfChanged(query);
          return query('head').get(log) as StoredHead | undefined;
        }),
      entries: (from, to) => this.#run((query) => query('entries').all({ log, from, to }) as StoredEntry[]),
      bodies: (from, to) => this.#run((query) => query('bodies').get({ log, from, to })?.text ?? ''),
      hashes: (indexes) => this.#run((query) => indexes.map((index) => query('hashes').get({ log, index })?.hashes)),
      kinds: () =>
        this.#run((query) =>
          query('kinds')
            .all({ log })
            .map(({ kind }) => kind),
        ),
      record: (kind, key) => this.#run((query) => query('record').get({ log, kind, key })?.value),
      records: (kind, { after = '', before = '\u{10ffff}', reverse, limit = -1 }) =>
        this.#run(
          (query) => query(reverse ? 'reverse' : 'forward').all({ log, kind, after, before, limit }) as StoredRecord[],
        ),
    });
  }

  async commit(log: string, prepare: (reader: LogReader) => Promise<Changes | undefined>): Promise<void> {
    let changes: Changes | undefined;
    await this.#locked(async () => {
      const reader = this.reader(log);
      changes = await prepare(reader);
      changes &&= await reader.share(changes);
      return (query) => changes && apply(query, log, changes);
    });
    // Erased values would otherwise stay in the write-ahead log. A reader can keep that from working until later.
    if (changes?.shred || changes?.erase?.length)
      await this.#run((query) => query('emptyWal').get()).catch(() => undefined);
  }

  replace(log: string, prepare: (reader: LogReader) => Promise<AsyncIterable<Changes> | undefined>): Promise<void> {
    return this.#locked(async () => {
      const batches = await prepare(this.reader(log));
      if (batches)
        await this.#run((query) => [query('clearReceipts').run({ log }), query('clearRecords').run({ log })]);
      for await (const batch of batches ?? []) {
        const changes = await this.reader(log).share(batch);
        await this.#run((query) => apply(query, log, changes), 0);
      }
      return () => undefined;
    });
  }

  async snapshot<Result>(log: string, task: (reader: LogReader) => Promise<Result>): Promise<Result> {
    if (this.#connection?.copied !== undefined) return task(this.reader(log));
    const apart = new SqliteStore(this.file, this.options);
    try {
      await apart.#run((query) => query('beginReading').run());
      return await task(apart.reader(log));
    } finally {
      await apart.close();
    }
  }

  purge(): Promise<void> {
    const emptyWal = async (): Promise<void> => {
      const deadline = performance.now() + limit('store_wait_ms');
      while (await this.#run((query) => (query('emptyWal').get() as { busy: number }).busy)) {
        if (performance.now() >= deadline) {
          const next = 'Erase again when it has finished.';
          throw new Failure('store_unavailable', `Another program, such as a backup, is reading ${this.file}. ${next}`);
        }
        await sleep(5);
      }
    };
    return this.#inTurn(async () => {
      await emptyWal();
      // `secure_delete` misses the copies that are left in a page when its rows move to another.
      await this.#run((query) => query('rewrite').run());
      await emptyWal();
    });
  }

  /** Closes the file to every program, running or not, except those that open it `evenIfMoved`. */
  markMoved(): Promise<void> {
    return this.#locked(async () => (query) => {
      const version = query('version').get().user_version % movedMark;
      this.#connection?.database.exec(`PRAGMA user_version = ${movedMark + version}`);
    });
  }

  async close(): Promise<void> {
    await this.#turn;
    this.#closed = true;
    if (this.#connection) closeDatabase(this.#connection.database);
    this.#connection = undefined;
  }

  /** `prepare` returns the last writes, which are made together with the commit, so that no read can come between. */
  #locked(prepare: () => Promise<(query: Query) => unknown>): Promise<void> {
    const deadline = performance.now() + limit('store_wait_ms');
    return this.#inTurn(async () => {
      await this.#run((query) => query('begin').run(), deadline, true);
      try {
        await this.#run((query) => refuseOtherSchema(query('version').get().user_version, this.options));
        const write = await prepare();
        await this.#run((query) => [write(query), query('commit').run()], 0);
      } finally {
        if (this.#connection?.database.isTransaction) await this.#run((query) => query('rollback').run());
      }
    });
  }

  #inTurn(task: () => Promise<void>): Promise<void> {
    const done = this.#turn.then(task);
    this.#turn = done.catch(() => undefined);
    return done;
  }

  #refuseIfChanged(query: Query): void {
    refuseOtherSchema(query('version').get().user_version, this.options);
    const { copied, database } = this.#connection ?? {};
    if (copied !== undefined && copied !== stampOf(this.file)) {
      database?.close();
      this.#connection = undefined;
      throw new Failure('store_unavailable', `The store ${this.file} changed while a copy was read. Try again.`);
    }
    // Writing on into a deleted file would lose receipts, and miss a freeze made in the file that replaced it.
    if (statSync(this.file, { throwIfNoEntry: false })?.ino !== this.#connection?.inode) {
      throw new Failure('store_unavailable', `The store ${this.file} was removed or replaced. Restart this program.`);
    }
  }

  /** SQLite's own wait for a lock would stop the event loop, and with it every other call. */
  async #run<Result>(step: (query: Query) => Result, deadline?: number, toWrite = false): Promise<Result> {
    for (let until = deadline; ; await sleep(1 + Math.random() * 3)) {
      try {
        const copy = toWrite && this.#connection?.copied !== undefined ? this.#connection : undefined;
        if (!this.#connection || copy) this.#connection = this.#connect(toWrite);
        copy?.database.close();
        return step(this.#connection.query);
      } catch (error) {
        until ??= performance.now() + limit('store_wait_ms');
        const busy = failedWith(error, 'busy');
        if (!busy || performance.now() >= until) throw explain(error, this.file);
      }
    }
  }

  #connect(toWrite: boolean): Connection {
    if (this.#closed) throw new Failure('store_unavailable', 'The guard was closed.');
    let database: Database;
    let copied: string | undefined;
    try {
      database = openDatabase(this.file, this.options);
    } catch (error) {
      if (toWrite || !cannotWriteBeside(error)) throw error;
      copied = stampOf(this.file);
      database = openCopy(this.file, this.options);
    }
    if (this.disposable) database.exec('PRAGMA synchronous = OFF');
    const prepared: Partial<Record<keyof typeof queries, ReturnType<Query>>> = {};
    const query: Query = (name) => {
      prepared[name] ??= database.prepare(queries[name]);
      return prepared[name];
    };
    return { database, query, copied, inode: statSync(this.file).ino };
  }
}
