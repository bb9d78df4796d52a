import {
  copyFileSync,
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { SqliteStore } from '../../../src/core/store/sqlite.js';
import { cannotWriteBeside, openCopy, stampOf } from '../../../src/core/store/sqlite-copy.js';
import { failedWith, migrations, openDatabase } from '../../../src/core/store/sqlite-schema.js';
import { openHome } from '../../../src/services/home/open.js';
import { execSql } from '../../support/sqlite.js';
import { failureOf, scratchFolder, withLimits } from '../journal/support.js';

function opened(file: string, options = {}) {
  const store = new SqliteStore(file, options);
  onTestFinished(() => store.close());
  return store;
}

const commit = (store, more = {}) =>
  store.commit('m', async () => ({ head: { size: 1, value: 'head' }, entries: [], records: [], ...more }));

async function used(options = {}) {
  const file = join(scratchFolder(), 'db');
  const store = opened(file, options);
  await commit(store, { entries: [{ index: 0, body: '', hashes: Buffer.of(0), detail: 'private' }] });
  return { file, store };
}

/** Another program's connection, in the middle of this. */
function holding(file: string, sql: string) {
  const other = new DatabaseSync(file);
  other.exec(sql);
  onTestFinished(() => other.close());
  return () => other.exec('COMMIT');
}

test('the store is a private file in the home, unless a PostgreSQL URL is given', async () => {
  const home = scratchFolder();
  const openStore = async (path: string, databaseUrl: string) => (await openHome({ path, databaseUrl })).store;
  const store = await openStore(home, '');
  await store.logs();
  expect(statSync(join(home, 'mandate.db')).mode & 0o777).toBe(0o600);
  await store.close();
  for (const url of ['postgres://a', 'postgresql://a'])
    expect((await openStore(home, url)).constructor.name).toMatch('Postgres');
  await expect(openStore(home, 'x postgres://a')).rejects.toThrow('must start with postgres://');
});

test('commits wait for the disk, and what is erased is overwritten', () => {
  const database = openDatabase(join(scratchFolder(), 'db'), {});
  const settings = ['synchronous', 'secure_delete', 'journal_mode'].map(
    (name) => database.prepare(`PRAGMA ${name}`).get()[name],
  );
  database.close();
  expect(settings).toEqual([2, 1, 'wal']);
});

test("a commit waits for another program's lock, up to a limit", async () => {
  const { file, store } = await used();
  const release = holding(file, 'BEGIN IMMEDIATE');
  const waiting = commit(store);
  setTimeout(release, 10);
  await waiting;
  holding(file, 'BEGIN IMMEDIATE');
  withLimits({ store_wait_ms: 10 });
  expect(await failureOf(commit(store))).toBe(
    `store_unavailable: The store ${file} is locked by another program. Close it, and try again.`,
  );
});

test('an erasure empties the write-ahead log, and a purge says when a reader is in its way', async () => {
  const { file, store } = await used();
  for (const [more, isEmpty] of [
    [{}, false],
    [{ shred: true }, true],
    [{ erase: [0] }, true],
  ] as const) {
    await commit(store, { head: { size: 1, value: JSON.stringify(more) }, ...more });
    expect(statSync(`${file}-wal`).size === 0).toBe(isEmpty);
  }
  execSql(file, 'CREATE TABLE big AS SELECT zeroblob(400000); DROP TABLE big');
  const release = holding(file, 'BEGIN; SELECT * FROM logs');
  await commit(store);
  withLimits({ store_wait_ms: 10 });
  expect(await failureOf(store.purge())).toMatch(/^store_unavailable: Another program.* Erase again/);
  withLimits({});
  setTimeout(release, 10);
  await store.purge();
  expect([statSync(`${file}-wal`).size, statSync(file).size < 100_000]).toEqual([0, true]);
});

test('closing waits for a commit, and leaves all in the one file', async () => {
  const { file, store } = await used();
  await Promise.all([commit(store, { head: { size: 1, value: 'the last' } }), store.close()]);
  expect(readFileSync(file, 'latin1')).toContain('the last');
  expect(await failureOf(store.logs())).toBe('store_unavailable: The guard was closed.');
});

test('a file that is damaged, replaced or out of reach says which', async () => {
  const { file, store } = await used();
  await store.reader('m').kinds();
  execSql(file, 'DROP TABLE records');
  expect(await failureOf(store.reader('m').kinds())).toMatch(/^store_tampered: .* is damaged or was edited/);
  renameSync(file, `${file}.old`);
  expect(await failureOf(store.reader('m').head())).toMatch(/^store_unavailable: .* was removed or replaced/);
  writeFileSync(`${file}.text`, 'no database'.repeat(99));
  expect(await failureOf(opened(`${file}.text`).logs())).toMatch('store_tampered');
  expect(await failureOf(opened(`${file}.text/db`).logs())).toMatch(/^store_unavailable: .* cannot be used: ENOTDIR/);
});

test('a full disk says so', async () => {
  const { store } = await used({ steps: [...migrations, 'PRAGMA max_page_count = 20'] });
  const records = [{ kind: 'k', key: 'k', value: 'a'.repeat(200_000) }];
  expect(await failureOf(commit(store, { records }))).toMatch(/^store_unavailable: .* is on a full disk/);
});

test('a file that was moved to PostgreSQL opens only to those who ask for that', async () => {
  const { file, store } = await used();
  await store.markMoved();
  const aware = opened(file, { evenIfMoved: true });
  await aware.markMoved();
  for (const attempt of [() => commit(store), () => opened(file).logs()])
    expect(await failureOf(attempt())).toMatch('store_upgraded: This home was moved to PostgreSQL.');
  expect(await aware.logs()).toEqual(['m']);
});

test('a version that goes back or ahead under a running program is refused', async () => {
  const { file, store } = await used();
  execSql(file, 'PRAGMA user_version = 1');
  expect(await failureOf(commit(store))).toMatch('store_tampered: The store went back from version 3 to 1');
  execSql(file, 'PRAGMA user_version = 4');
  expect(await failureOf(commit(store))).toMatch('store_upgraded: The store has version 4');
});

test('keys that version 1 could not read back are mended or dropped', async () => {
  const { file, store } = await used({ steps: migrations.slice(0, 1) });
  await store.close();
  execSql(file, "INSERT INTO records VALUES (1, 'k', CAST(x'61eda0bd' AS TEXT), 'v'), (1, 'k', char(98, 0), 'v')");
  expect(await opened(file).reader('m').records('k', {})).toEqual([{ key: 'a\ufffd', value: 'v' }]);
});

test('a copy holds all that was committed, takes no write and leaves no file', async () => {
  const { file, store } = await used();
  const stamp = stampOf(file);
  const copy = openCopy(file, {});
  onTestFinished(() => copy.close());
  expect(copy.prepare('SELECT head FROM logs').get().head).toBe('head');
  expect(() => copy.exec('DELETE FROM logs')).toThrow('readonly');
  expect([existsSync(dirname(copy.location()!)), stampOf(file)]).toEqual([false, stamp]);
  await commit(store, { head: { size: 2, value: 'next' } });
  expect(stampOf(file)).not.toBe(stamp);
});

test('where SQLite cannot write beside the file, a copy is read until the file changes', async () => {
  const { file: original, store } = await used();
  await store.close();
  const file = `${original}.copy`;
  copyFileSync(original, file);
  symlinkSync(join(file, 'nowhere'), `${file}-shm`);
  const reading = opened(file);
  expect(await reading.reader('m').head()).toEqual({ size: 1, value: 'head' });
  expect(await reading.snapshot('m', (reader) => reader.entries(0, 9))).toHaveLength(1);
  expect(await failureOf(commit(reading))).toMatch('cannot be used');
  utimesSync(file, 1, 1);
  expect(await failureOf(reading.reader('m').head())).toMatch(/^store_unavailable: .* changed while a copy was read/);
  expect(await reading.logs()).toEqual(['m']);
  rmSync(`${file}-shm`);
  await commit(reading, { head: { size: 2, value: 'next' } });
  expect((await opened(file).reader('m').head())?.size).toBe(2);
});

test('a query for several rows waits for a lock, and tells of damage, as any other does', () => {
  const causesOf = (message: string) =>
    (['busy', 'corrupt'] as const).filter((cause) => failedWith(new Error(message), cause));
  const messages = ['database is locked', 'database disk image is malformed', 'ENOENT: no such table'];
  expect(messages.map(causesOf)).toEqual([['busy'], ['corrupt'], []]);
  const withCodes = [8, 10, 13, 14, 1032, 5].map((errcode) => cannotWriteBeside({ errcode }));
  expect(withCodes).toEqual([true, true, true, true, true, false]);
});

test('a snapshot gives what its task found, and then holds nothing back', async () => {
  const { store } = await used();
  expect(await store.snapshot('m', (reader) => reader.head())).toEqual({ size: 1, value: 'head' });
  await commit(store, { head: { size: 2, value: 'next' } });
  await store.purge();
});
