import { expect, test } from 'vitest';
import { compareKeys, hashedKey, sortable } from '../../../src/core/journal/keys.js';
import { cachedPages, TableIndex } from '../../../src/core/journal/table-index.js';

function emptyIndex() {
  const stored = new Map<string, string>();
  let root: string | undefined;
  const index = () => new TableIndex(root, async (digest) => stored.get(digest)!);
  return {
    stored,
    index,
    /** Resolves to the number of pages that were written or deleted. */
    async change(keys: string[], digestOf: (key: string) => string | null) {
      const [next, pages] = await index().change(new Map(keys.map((key) => [key, digestOf(key)])));
      for (const [digest, text] of pages) text === null ? stored.delete(digest) : stored.set(digest, text);
      root = next;
      return pages.size;
    },
  };
}

const keysUpTo = (count: number) => Array.from({ length: count }, (_, at) => sortable(at * 2 + 2));

test('an index finds and lists just what was put in it, across its pages', async () => {
  const { index, change } = emptyIndex();
  const keys = keysUpTo(70);
  expect([await index().find('a'), await index().list({})]).toEqual([undefined, []]);
  await change(keys.slice(1).reverse(), (key) => `of ${key}`);
  await change([keys[24], keys[0], keys[69], keys[23]], (key) => `of ${key}`);
  cachedPages.clear();
  for (const key of keys) expect(await index().find(key)).toBe(`of ${key}`);
  for (const absent of [1, 47, 999]) expect(await index().find(sortable(absent))).toBeUndefined();
  const listed = async (range) => (await index().list(range)).map(([key]) => key);
  expect(await listed({})).toEqual(keys);
  expect(await listed({ after: keys[22], before: keys[48] })).toEqual(keys.slice(23, 48));
  expect(await listed({ before: keys[25], reverse: true, limit: 3 })).toEqual([keys[24], keys[23], keys[22]]);
});

test('an index takes the empty key, which no range lists', async () => {
  const { index, change } = emptyIndex();
  await change(['', ...keysUpTo(40)], () => 'row');
  expect([await index().find(''), (await index().list({})).length]).toEqual(['row', 40]);
});

test('a change touches one page of each level, and an emptied index leaves none', async () => {
  const { stored, index, change } = emptyIndex();
  await change(keysUpTo(32), () => 'old');
  expect(stored.size).toBe(1);
  await change(keysUpTo(96), () => 'old');
  expect([stored.size, await change([sortable(80)], () => 'new'), stored.size]).toEqual([4, 4, 4]);
  await change(keysUpTo(95), () => null);
  expect(await index().list({})).toEqual([[sortable(192), 'old']]);
  await change(keysUpTo(96), () => null);
  expect([stored.size, await index().list({})]).toEqual([0, []]);
});

test('keys sort as their numbers and their UTF-8 bytes do', () => {
  expect([-1, 15.9, 16].map(sortable)).toEqual(['000000000000', '00000000000f', '000000000010']);
  const ordered = ['B', 'a', '\uffff', '😀'];
  for (const [at, a] of ordered.entries())
    expect(ordered.map((b) => compareKeys(a, b))).toEqual(ordered.map((_, other) => Math.sign(at - other)));
  expect(hashedKey('a', 'b')).not.toBe(hashedKey('ab'));
});
