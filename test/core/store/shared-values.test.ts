import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SqliteStore } from '../../../src/core/store/sqlite.js';
import { execSql } from '../../support/sqlite.js';
import { scratchFolder } from '../journal/support.js';

function storing() {
  const store = new SqliteStore(join(scratchFolder(), 'db'), {}, true);
  onTestFinished(() => store.close());
  const reader = store.reader('m');
  let size = 0;
  return {
    store,
    commit(details: (string | null)[], erase?: number[]) {
      const entries = details.map((detail) => ({ index: size++, body: '', hashes: Buffer.of(0), detail }));
      return store.commit('m', async () => ({ head: { size, value: '' }, entries, records: [], erase }));
    },
    details: async () => (await reader.entries(0, size)).map(({ detail }) => detail),
    kept: async (kind = 'value') => (await reader.records(kind, {})).map(({ value }) => value).sort(),
  };
}

const long = `"}]\\${'a'.repeat(2100)}`;
const detailWith = (args: object) => `salt${JSON.stringify({ operation: { args } })}`;

test('a long argument is stored once, until the last receipt that uses it is erased', async () => {
  const { commit, details, kept } = storing();
  const detail = detailWith({ short: '{', long, last: 1 });
  await commit([detail, null, detail, 'short']);
  await commit([detail]);
  expect([await details(), await kept(), await kept('value-uses')]).toEqual([
    [detail, null, detail, 'short', detail],
    [JSON.stringify(long)],
    ['3'],
  ]);
  await commit([], [0, 1, 4]);
  expect([await details(), await kept('value-uses')]).toEqual([[null, null, detail, 'short', null], ['1']]);
  await commit([detail], [2]);
  expect((await details()).at(-1)).toBe(detail);
  await commit([], [0, 5]);
  expect([await kept(), await kept('value-uses')]).toEqual([[], []]);
});

test('lists and objects are shared whole, and short or shallow values not at all', async () => {
  const { commit, details, kept } = storing();
  const least = 'b'.repeat(2047);
  const all = [
    detailWith({ list: [long, [1]], object: { long }, least, less: least.slice(1) }),
    JSON.stringify([[long]]),
  ];
  await commit(all);
  expect([await details(), await kept()]).toEqual([
    all,
    [least, [long, [1]], { long }].map((one) => JSON.stringify(one)),
  ]);
});

test('a value that was deleted leaves a detail that no commitment matches', async () => {
  const { store, commit, details } = storing();
  await commit([detailWith({ long })]);
  execSql(store.file, "DELETE FROM records WHERE kind = 'value'");
  expect((await details())[0]).toMatch(/"long":.[0-9a-f]{64}\}/);
});
