import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { ciFilesChanged } from '../../../src/doors/broker/git/ci-files.js';
import { Objects } from '../../../src/doors/broker/git/objects.js';
import { Unpacker } from '../../../src/doors/broker/git/pack.js';
import { Reader } from '../../../src/doors/broker/git/packets.js';
import { repositoryAt } from '../../support/forge.js';
import { scratchHome } from '../../support/home.js';

async function unpacked(pack: Buffer, piece = 1 << 16) {
  const objects = new Objects('sha1');
  const unpacker = new Unpacker(objects);
  const pieces = Array.from({ length: Math.ceil(pack.length / piece) }, (_, at) =>
    pack.subarray(at * piece, (at + 1) * piece),
  );
  await unpacker.read(new Reader(Readable.from(pieces)), new AbortController().signal);
  return { objects, unpacker };
}

const sevens = (size: number): number[] =>
  size < 128 ? [size] : [(size % 128) + 128, ...sevens(Math.floor(size / 128))];
const entry = (type: number, content: Buffer, base = '', size = content.length) =>
  Buffer.concat([
    Buffer.from([128 + type * 16 + (size % 16), ...sevens(Math.floor(size / 16))]),
    Buffer.from(base, 'hex'),
    deflateSync(content),
  ]);
const packOf = (entries: Buffer[], count = entries.length) =>
  Buffer.concat([
    Buffer.from(`5041434b00000002${count.toString(16).padStart(8, '0')}`, 'hex'),
    ...entries,
    Buffer.alloc(20),
  ]);

test('every commit, tree and tag is read as git reads it, however the pack is made and cut', async () => {
  const work = repositoryAt((await scratchHome()).folder);
  work.git('init -q');
  const names = Array.from({ length: 30 }, (_, at) => `folder-${at % 2}/file-${at}`);
  work.commit({
    ...Object.fromEntries(names.map((name) => [name, name])),
    large: Buffer.alloc(600_000, 'ab'),
    empty: '',
  });
  for (const name of names.slice(0, 5)) work.commit({ [name]: 'changed' });
  work.git('tag -a -m note v1');
  const listed = work
    .git('cat-file --batch-all-objects --batch-check')
    .split('\n')
    .map((line) => line.split(' '));
  for (const [piece, ...how] of [[1 << 16], [7, '--delta-base-offset'], [1000, '--compression=0']] as [
    number,
    ...string[],
  ][]) {
    const { objects } = await unpacked(work.raw(['pack-objects', '--stdout', '--all', ...how], ''), piece);
    expect(listed.map(([id]) => objects.find(id!)?.type ?? 'blob')).toEqual(listed.map(([, type]) => type));
  }
});

test('a small pack that stands for gigabytes is not built', async () => {
  const base = Buffer.alloc(0x10000);
  const id = createHash('sha1').update(`tree ${base.length}\0`).update(base).digest('hex');
  const copies = (count: number) =>
    entry(7, Buffer.from([...sevens(base.length), ...sevens(count * base.length), ...Array(count).fill(128)]), id);
  const before = process.memoryUsage().arrayBuffers;
  const { unpacker } = await unpacked(packOf([entry(2, base), copies(60_000), ...Array(1000).fill(copies(50))]));
  expect(unpacker.hasDropped).toBe(true);
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(100e6);
});

test.for([
  ['has more objects in its count', packOf([entry(3, Buffer.from('a'))], 2 ** 32 - 1)],
  ['understates a small object', packOf([entry(1, Buffer.alloc(900), '', 10)])],
  ['understates a large object', packOf([entry(3, Buffer.alloc(5_000_000), '', 300_000)])],
  ['ends within a large object', packOf([entry(3, Buffer.alloc(5_000_000))]).subarray(0, 2000)],
  ['has no zlib in a large object', packOf([entry(3, Buffer.alloc(5_000_000)).fill(255, 4)])],
] as const)('a pack that %s is refused', async ([, pack]) => {
  await expect(unpacked(pack)).rejects.toThrow(/damaged|breaks off/);
});

test('trees and commits that readers could differ on, or that never end, prove nothing', () => {
  const objects = new Objects('sha1');
  const tree = (mode: string, id: string, ...names: string[]) => {
    const entries = names.flatMap((name) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, 'hex')]);
    return objects.add({ type: 'tree', bytes: Buffer.concat(entries) });
  };
  const file = 'ab'.repeat(20);
  const changed = (root: string) => [...ciFilesChanged(objects, undefined, root)];
  expect(changed(tree('120000', file, '.github', 'other'))).toEqual(['.github']);
  expect(() => changed(tree('100644', file, 'a', 'a'))).toThrow('malformed');
  expect(() => changed(tree('100644', file, '.github/workflows/a'))).toThrow('malformed');

  const commit = (text: string) => objects.commit(objects.add({ type: 'commit', bytes: Buffer.from(text) }));
  expect(commit(`tree ${file}\nauthor a\n\nparent ${file}`).parents).toEqual([]);
  expect(() => commit(`tree ${file}\nauthor a\nparent ${file}\n\n`)).toThrow('malformed');
  expect(() => commit(`tree ${file}\nparent ${file.toUpperCase()}\n\n`)).toThrow('malformed');

  let bomb = tree('100644', file, 'a');
  for (let depth = 0; depth < 40; depth++) bomb = tree('40000', bomb, 'a', 'b');
  objects.spend(260e6);
  expect(() => changed(tree('40000', bomb, '.circleci'))).toThrow('too large');
});
