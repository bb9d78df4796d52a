import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { PostgresStore } from '../../../src/core/store/postgres.js';
import { purge } from '../../../src/core/store/postgres-purge.js';
import * as postgresSchema from '../../../src/core/store/postgres-schema.js';
import { SqliteStore } from '../../../src/core/store/sqlite.js';
import * as sqliteSchema from '../../../src/core/store/sqlite-schema.js';
import type { Changes, Store } from '../../../src/core/store/store.js';
import { serversAt } from '../../../src/services/home/postgres-servers.js';
import { anyPostgres, hasPostgres, sql } from '../../support/postgres.js';
import { failureOf } from '../journal/support.js';

/** Makes an empty database, and returns a way to open it, with further migrations if any are given. */
type Database = () => Promise<(...later: string[]) => Store>;

// One store gives bytes as a Buffer, and the other as a plain array of bytes.
expect.addEqualityTesters([
  (a, b) => (a instanceof Uint8Array && b instanceof Uint8Array ? Buffer.compare(a, b) === 0 : undefined),
]);

const entry = (index: number) => ({
  index,
  body: `body ${index} é`,
  hashes: Buffer.alloc(32, index),
  detail: `detail ${index}`,
});
const changes = (size: number, more: Partial<Changes> = {}): Changes => ({
  head: { size, value: `head ${size}` },
  entries: [],
  records: [],
  ...more,
});
const closing = (store: Store) => {
  onTestFinished(() => store.close());
  return store;
};

function contract(database: Database) {
  test('logs are found by the beginning of their names', async () => {
    const store = (await database())();
    for (const name of ['gate-b', 'gate', 'gate.c', 'Gate-d', 'gate-a', 'watch'])
      await store.commit(name, async () => changes(1));
    expect([await store.logs('gate-'), await store.logs('x')]).toEqual([['gate-a', 'gate-b'], []]);
  });

  test('what is committed is read back, by another connection too, and logs are kept apart', async () => {
    const open = await database();
    const store = open();
    expect([await store.logs(), await store.reader('a').head()]).toEqual([[], undefined]);
    await store.commit('b', async () => changes(1, { entries: [entry(0)] }));
    await store.commit('a', async () =>
      changes(3, { entries: [0, 1, 2].map(entry), records: [{ kind: 'k', key: "it's", value: '"\\{},' }] }),
    );
    const reader = open().reader('a');
    expect([await store.logs(), await reader.head(), await reader.kinds()]).toEqual([
      ['a', 'b'],
      { size: 3, value: 'head 3' },
      ['k'],
    ]);
    expect(await reader.entries(1, 9)).toEqual([entry(1), entry(2)]);
    expect(await reader.hashes([2, 7, 0, 2])).toEqual([entry(2).hashes, undefined, entry(0).hashes, entry(2).hashes]);
    expect([await reader.record('k', "it's"), await store.reader('b').record('k', "it's")]).toEqual([
      '"\\{},',
      undefined,
    ]);
  });

  test('records are listed in the order of their bytes, replaced and deleted; details are erased', async () => {
    const store = (await database())();
    const keys = ['B', 'a', 'a\t1', 'a 1', 'b', '\uffff', '😀'];
    await store.commit('a', async () =>
      changes(2, {
        entries: [entry(0), entry(1)],
        records: keys.toReversed().map((key) => ({ kind: 'k', key, value: 'old' })),
      }),
    );
    const listed = async (range: object) => (await store.reader('a').records('k', range)).map(({ key }) => key);
    expect([
      await listed({}),
      await listed({ after: 'a', before: 'b' }),
      await listed({ before: 'b', reverse: true, limit: 1 }),
    ]).toEqual([keys, ['a\t1', 'a 1'], ['a 1']]);
    await store.commit('a', async () =>
      changes(2, {
        erase: [0],
        records: [
          { kind: 'k', key: 'a', value: 'new' },
          { kind: 'k', key: 'B', value: null },
        ],
      }),
    );
    expect(await store.reader('a').records('k', { limit: 1 })).toEqual([{ key: 'a', value: 'new' }]);
    expect(await store.reader('a').entries(0, 2)).toEqual([{ ...entry(0), detail: null }, entry(1)]);
  });

  test('a commit lands whole or not at all, and the store goes on', async () => {
    const store = (await database())();
    await store.commit('a', async () => changes(1, { entries: [entry(0)] }));
    await expect(store.commit('a', () => Promise.reject(new Error('mine')))).rejects.toThrow('mine');
    const twice = changes(2, { entries: [entry(1), entry(0)], records: [{ kind: 'k', key: 'k', value: 'v' }] });
    await expect(store.commit('a', async () => twice)).rejects.toMatchObject({ code: 'store_tampered' });
    await store.commit('a', async () => undefined);
    const reader = store.reader('a');
    expect([(await reader.head())?.size, await reader.entries(0, 9), await reader.kinds()]).toEqual([
      1,
      [entry(0)],
      [],
    ]);
  });

  test('writers take turns, so no update is lost', async () => {
    const open = await database();
    const add = (store: Store) =>
      store.commit('a', async (reader) => {
        const size = (await reader.head())?.size ?? 0;
        return changes(size + 1, { entries: [entry(size)] });
      });
    await Promise.all([open(), open(), open()].flatMap((store) => Array.from({ length: 8 }, () => add(store))));
    expect((await open().reader('a').head())?.size).toBe(24);
  });

  test('a snapshot does not see later commits, and does not hold them back', async () => {
    const store = (await database())();
    await store.commit('a', async () => changes(1));
    await store.snapshot('a', async (reader) => {
      await reader.head();
      await store.commit('a', async () => changes(2));
      expect((await reader.head())?.size).toBe(1);
    });
  });

  test('a replacement takes the place of the whole log, or of none of it', async () => {
    const store = (await database())();
    for (const log of ['a', 'b'])
      await store.commit(log, async () =>
        changes(3, { entries: [0, 1, 2].map(entry), records: [{ kind: 'k', key: 'k', value: 'v' }] }),
      );
    async function* batches(fail: boolean) {
      yield changes(2, { entries: [entry(0)] });
      if (fail) throw new Error('cut short');
      yield changes(2, { entries: [entry(1)] });
    }
    const contents = async (log: string) => [
      (await store.reader(log).entries(0, 9)).length,
      await store.reader(log).kinds(),
    ];
    await expect(store.replace('a', async () => batches(true))).rejects.toThrow('cut short');
    expect(await contents('a')).toEqual([3, ['k']]);
    await store.replace('b', async () => undefined);
    await store.replace('a', async () => batches(false));
    expect([await contents('a'), await contents('b')]).toEqual([
      [2, []],
      [3, ['k']],
    ]);
  });

  test('an upgrade keeps the data, and a program from before it never writes again', async () => {
    const open = await database();
    const old = open();
    await old.commit('a', async () => changes(1));
    const upgraded = open('CREATE TABLE added (id integer)');
    expect((await upgraded.reader('a').head())?.size).toBe(1);
    for (const attempt of [
      () => old.commit('a', async () => changes(2)),
      () => old.reader('a').head(),
      () => open().logs(),
    ]) {
      await expect(attempt()).rejects.toMatchObject({ code: 'store_upgraded' });
    }
    expect((await upgraded.reader('a').head())?.size).toBe(1);
  });

  test('an upgrade that fails half-way changes nothing', async () => {
    const open = await database();
    await open().commit('a', async () => changes(1));
    await expect(open('CREATE TABLE added (id integer)', 'NOT SQL').logs()).rejects.toThrow();
    expect(await open().logs()).toEqual(['a']);
  });
}

describe('SQLite', () => {
  contract(async () => {
    const folder = mkdtempSync(join(tmpdir(), 'mandate-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    return (...later) =>
      closing(new SqliteStore(join(folder, 'db'), { steps: [...sqliteSchema.migrations, ...later] }));
  });
});

describe.skipIf(!hasPostgres)('PostgreSQL', () => {
  let server: Awaited<ReturnType<typeof anyPostgres>>;
  beforeAll(async () => {
    server = await anyPostgres();
  });
  afterAll(() => server.dispose());
  const database: Database = async () => {
    const url = await server.database();
    return (...later) => closing(new PostgresStore(serversAt(url), [...postgresSchema.migrations, ...later]));
  };
  contract(database);

  test('one log does not wait for another', async () => {
    const store = (await database())();
    await store.commit('a', async () => {
      await store.commit('b', async () => changes(1));
      return changes(1);
    });
    expect(await store.logs()).toEqual(['a', 'b']);
  });

  async function used() {
    const url = await server.database();
    const store = closing(new PostgresStore(serversAt(url)));
    await store.commit('a', async () => changes(1, { entries: [entry(0)] }));
    return { url, store };
  }

  test.each([
    ['23505', 'store_tampered: The database holds receipts that its head does not cover.'],
    ['53100', 'store_unavailable: The PostgreSQL database is on a full disk.'],
    ['55P03', 'store_unavailable: The PostgreSQL database cannot be used: another node has held the log for too long.'],
    ['P0001', 'store_unavailable: The PostgreSQL database cannot be used: its own words.'],
  ])('the error %s is explained', async (code, explained) => {
    const { url, store } = await used();
    await sql(
      url,
      `CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'its own words' USING ERRCODE = '${code}'; END $$;
       CREATE TRIGGER fail BEFORE UPDATE ON mandate_logs EXECUTE FUNCTION fail()`,
    );
    expect(await failureOf(store.commit('a', async () => changes(2)))).toMatch(explained);
  });

  test('brief commits of many logs share a transaction, and one that fails or is locked holds back no other', async () => {
    const { url, store } = await used();
    const first = async () => changes(1, { entries: [entry(0)], records: [{ kind: 'k', key: 'k', value: 'v' }] });
    const commit = (log: string, prepare: any = first) => failureOf(store.commit(log, prepare, true));
    let late: Promise<string> | undefined;
    await store.commit('locked', async () => {
      late = commit('locked', async (reader) => changes((await reader.head()).size + 1));
      const mine = () => Promise.reject(new Error('mine'));
      expect(await Promise.all([commit('b'), commit('a'), commit('thrown', mine), commit('c')])).toEqual([
        'no failure',
        expect.stringMatching('store_tampered'),
        'undefined: mine',
        'no failure',
      ]);
      return changes(1);
    });
    expect([await late, (await store.reader('locked').head())?.size]).toEqual(['no failure', 2]);
    await Promise.all([...'def'].map((log) => commit(log)));
    const { rows } = await sql(url, "SELECT DISTINCT xmin::text FROM mandate_logs WHERE name IN ('d', 'e', 'f')");
    const read = (log: string) =>
      store
        .reader(log)
        .record('k', 'k')
        .catch(({ code }) => code);
    expect([rows.length, await Promise.all([...'ab\0cd'].map(read))]).toEqual([
      1,
      [undefined, 'v', 'store_unavailable', 'v', 'v'],
    ]);
  });

  test('two brief commits of one log take turns', async () => {
    const { store } = await used();
    await Promise.all(
      [...'aba'].map((log) =>
        store.commit(log, async (reader) => changes(((await reader.head())?.size ?? 0) + 1), true),
      ),
    );
    expect((await store.reader('a').head())?.size).toBe(3);
  });

  test('a commit in which a statement failed is not taken for done', async () => {
    const { store } = await used();
    const commit = store.commit('a', (reader) => reader.record('k', '\0').then(undefined, () => undefined) as any);
    expect(await failureOf(commit)).toMatch('the transaction was rolled back');
  });

  test('a database that cannot be reached or read is tried again', async () => {
    const { url, store } = await used();
    const nowhere = closing(new PostgresStore(serversAt(url.replace('host=', 'host=/nowhere'))));
    expect(await failureOf(nowhere.logs())).toMatch('store_unavailable: The PostgreSQL database cannot be used');
    await sql(url, 'UPDATE mandate_schema SET version = 9');
    const later = closing(new PostgresStore(serversAt(url)));
    expect(await failureOf(later.snapshot('a', async () => 1))).toMatch('store_upgraded');
    await sql(url, 'DELETE FROM mandate_schema');
    for (const attempt of [() => store.reader('a').head(), () => store.commit('a', async () => undefined)])
      expect(await failureOf(attempt())).toMatch('store_tampered: The store went back');
    await sql(url, `INSERT INTO mandate_schema VALUES (${postgresSchema.migrations.length})`);
    expect(await later.snapshot('a', (reader) => reader.head())).toMatchObject({ size: 1 });
    await later.close();
    expect(await failureOf(later.logs())).toMatch('store_unavailable');
  });

  test('a purge rewrites the tables, once no older reader is left', async () => {
    const { url, store } = await used();
    const fileOf = async () => (await sql(url, "SELECT pg_relation_filenode('mandate_receipts') AS id")).rows[0].id;
    const before = await fileOf();
    const client = new pg.Client(url);
    await client.connect();
    onTestFinished(() => client.end());
    await store.snapshot('a', async (reader) => {
      await reader.head();
      await store.commit('a', async () => changes(1, { erase: [0] }));
      expect(await failureOf(purge(client as any, 0))).toMatch('store_unavailable: Another program, such as a backup');
    });
    await store.purge();
    expect(await fileOf()).not.toBe(before);
    await purge(client as any, 60_000);
    expect((await client.query('SHOW lock_timeout')).rows).toEqual([{ lock_timeout: '0' }]);
    const role = `role${randomUUID().slice(0, 8)}`;
    await client.query(`CREATE ROLE ${role} IN ROLE pg_read_all_data, pg_monitor; SET ROLE ${role}`);
    await sql(url, `ALTER TABLE mandate_records OWNER TO ${role}`);
    expect(await failureOf(purge(client as any, 60_000))).toMatch('As the owner of the tables, run: VACUUM');
  });
});
