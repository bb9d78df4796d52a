import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { deleteRow, putRow, tables } from '../../../src/core/journal/table.js';
import { cachedPages } from '../../../src/core/journal/table-index.js';
import { ExactNumber } from '../../../src/core/operation/json.js';
import { bareLog, failureOf, loose, note, rows } from './support.js';

const listed = async (view, table, range?) =>
  (await view.list(table, range)).map(({ key, value }) => key + value).join(' ');

async function historyOf(view) {
  const all: unknown[] = [];
  for await (const { body, values } of view.history()) all.push([body.index, values()]);
  return all;
}

test.each([rows, loose])('a draft of $name reads as the commit will', async (table) => {
  const { journal } = await bareLog();
  await journal.write((draft) => draft.apply([...'abcde'].map((key) => putRow(table, key, 1))));
  const reading = async (view) => [
    await Promise.all([...'abcz'].map((key) => view.get(table, key))),
    await listed(view, table),
    await listed(view, table, { limit: 2 }),
    await listed(view, table, { reverse: true, limit: 2 }),
    await listed(view, table, { after: 'b', before: 'e' }),
  ];
  const expected = [[undefined, undefined, 1, undefined], 'bb2 c1 d2 e1', 'bb2 c1', 'e1 d2', 'bb2 c1 d2'];
  await journal.write(async (draft) => {
    draft.delete(table, 'a');
    draft.apply([deleteRow(table, 'b'), putRow(table, 'd', 2), putRow(table, 'bb', 2)]);
    expect([await draft.get(table, 'd'), await reading(draft)]).toEqual([2, expected]);
  });
  expect(await journal.read(reading)).toEqual(expected);
  expect([tables.get(table.name), await journal.read(({ state }) => table.name in state.tables!)]).toEqual([
    table,
    !table.unprotected,
  ]);
});

test('a task that throws leaves nothing, and those beside it leave all', async () => {
  const { journal, reopen } = await bareLog();
  const outcomes = await Promise.allSettled([
    journal.write((draft) => [draft.put(rows, 'a', 1), draft.append(note)]),
    journal.write((draft) => {
      for (const key of 'aab') draft.put(rows, key, 2);
      draft.erase(draft.append(note, {}) - 2);
      draft.state = { ...draft.state, restored: 1 };
      throw new Error('Mine.');
    }),
    journal.write((draft) => draft.append(note, { last: true })),
  ]);
  expect(outcomes).toMatchObject([{ status: 'fulfilled' }, { reason: { message: 'Mine.' } }, { value: 2 }]);
  await (await reopen()).read(async (view) => {
    expect([await listed(view, rows), view.state.restored]).toEqual(['a1', undefined]);
    expect(await historyOf(view)).toEqual([
      [2, { last: true }],
      [1, undefined],
      [0, { first: true }],
    ]);
  });
});

test('time never goes back, and only a change is committed', async () => {
  const { journal, clock } = await bareLog();
  const changes = [(draft) => draft.append(note), (draft) => draft.erase(0), (draft) => draft.shred()];
  for (const change of [...changes, (draft) => draft.put(loose, 'a', 1), () => undefined]) {
    clock.now += 1;
    await journal.write(change);
  }
  clock.now = 5;
  expect(await journal.read((view) => [view.now, view.clock])).toEqual([1004, 5]);
});

test("a receipt's values are kept exactly until they are erased, and only its body is public", async () => {
  const { home, journal } = await bareLog();
  const values = { amount: new ExactNumber('1.10') };
  await journal.write(async (draft) => {
    draft.append(note, values);
    draft.append(note);
    expect(await historyOf(draft)).toHaveLength(3);
    draft.erase(0);
  });
  const details = await journal.read((view) => Promise.all([-1, 0, 1, 2, 3].map((index) => view.detail(index))));
  expect(details).toEqual([undefined, undefined, values, undefined, undefined]);
  const bodies = (await home.store.reader('m').entries(1, 3)).map(({ body }) => JSON.parse(body));
  const common = { ...note, log: 'a'.repeat(64), prev: expect.any(String), time: '1970-01-01T00:00:01.000Z' };
  expect(bodies).toEqual([
    { ...common, index: 1, commitment: expect.any(String) },
    { ...common, index: 2 },
  ]);
});

test.each([
  ["UPDATE receipts SET detail = detail || ' '", 'the values of receipt 0 were changed'],
  ["UPDATE receipts SET body = '{}'", 'receipt 0 does not match the signed head'],
  ['DELETE FROM receipts', 'receipt 0 does not match the signed head'],
])('after %s, an earlier receipt is not read', async (edit, why) => {
  const { journal, sql } = await bareLog();
  await journal.write((draft) => draft.append(note));
  expect(await journal.read((view) => view.detail(0))).toEqual({ first: true });
  sql(`${edit} WHERE position & 255 = 0`);
  for (const read of [historyOf, (view) => view.detail(0)]) expect(await failureOf(journal.read(read))).toMatch(why);
});

test.each([
  ["DELETE FROM records WHERE key = 'a'", 'a rows record is missing, or an older one was put back'],
  ["REPLACE INTO records SELECT * FROM old WHERE key = 'a'", 'a rows record is missing, or an older one'],
  ["UPDATE records SET value = (SELECT value FROM old WHERE key = 'b') WHERE key = 'a'", 'a rows record is not as'],
])('after %s, the row is refused, and a deleted one never comes back', async (edit, why) => {
  const { journal, sql } = await bareLog();
  await journal.write((draft) => draft.apply([...'abc'].map((key) => putRow(rows, key, 1))));
  sql('CREATE TABLE old AS SELECT * FROM records');
  await journal.write((draft) => draft.apply([putRow(rows, 'a', 2), deleteRow(rows, 'b')]));
  sql("INSERT INTO records SELECT * FROM old WHERE key = 'b'");
  expect(await journal.read(async (view) => [await listed(view, rows), await view.get(rows, 'b')])).toEqual([
    'a2 c1',
    undefined,
  ]);
  sql(edit);
  for (const read of [(view) => view.get(rows, 'a'), (view) => view.list(rows)])
    expect(await failureOf(journal.read(read))).toMatch(why);
});

test('a key that no store could keep is read back as it was given', async () => {
  const { journal } = await bareLog();
  await journal.write((draft) => draft.put(rows, 'a\0\ud83d\u{10ffff}', 1));
  await journal.read(async (view) => {
    expect(await view.get(rows, 'a\0\ud83d\u{10ffff}')).toBe(1);
    expect(await listed(view, rows, { after: 'a\0', before: 'a\0\ud83d\u{10ffff}!' })).toBe('a\ufffd\ufffd\u{10ffff}1');
    expect(await listed(view, rows, { after: 'a\0\0\u{10ffff}' })).toBe('');
  });
});

test('a process with nothing in memory reads the index from the store, and refuses one that is gone', async () => {
  const { journal, sql } = await bareLog();
  await journal.write((draft) => draft.apply([...'abcd'].map((key) => putRow(rows, key, key))));
  await journal.write((draft) => draft.shred());
  cachedPages.clear();
  await journal.write(async (draft) => {
    draft.apply([deleteRow(rows, 'a'), deleteRow(rows, 'b')]);
    expect([await listed(draft, rows, { limit: 1 }), await draft.get(rows, 'd')]).toEqual(['cc', 'd']);
    draft.put(rows, 'z', 'z');
    expect(await listed(draft, rows, { before: 'd' })).toBe('cc');
  });
  cachedPages.clear();
  sql("DELETE FROM records WHERE kind = 'index'");
  expect(await failureOf(journal.read((view) => view.get(rows, 'c')))).toMatch('index record is missing');
});

test('a task that throws does not hide the row that it wrote over, and shredding alone is a commit', async () => {
  const { journal, path } = await bareLog();
  await journal.write((draft) => draft.put(loose, 'a', 1));
  void journal.write((draft) => Promise.reject(draft.put(loose, 'a', 2))).catch(() => undefined);
  expect(await journal.write((draft) => listed(draft, loose))).toBe('a1');
  await journal.write((draft) => draft.shred());
  expect(statSync(`${path}/mandate.db-wal`).size).toBe(0);
});

test("one log's row is not taken for another's", async () => {
  const { home, journal, sql } = await bareLog();
  await journal.write((draft) => draft.put(loose, 'a', 1));
  await home.journal('other').write((draft) => draft.append(note));
  sql("UPDATE records SET log = 2 WHERE key = 'a'");
  expect(await failureOf(home.journal('other').read((view) => view.get(loose, 'a')))).toMatch('store_tampered');
});

test('index entries wait in a head of bounded size, and a deleted key stays nowhere', async () => {
  const { home, journal } = await bareLog();
  const reader = home.store.reader('m');
  const stored = async () => JSON.stringify([await reader.head(), await reader.records('index', {})]);
  await journal.write((draft) => draft.put(rows, 'first', 1));
  expect(await reader.kinds()).toEqual(['rows']);
  for (let at = 0; at < 100; at++) {
    await journal.write((draft) => draft.put(rows, `key ${at}`, 1));
    expect((await reader.head())!.value.length).toBeLessThan(3000);
  }
  for (const key of ['first', 'key 99']) {
    expect(await stored()).toContain(key);
    await journal.write((draft) => draft.delete(rows, key));
    expect(await stored()).not.toContain(key);
  }
});
