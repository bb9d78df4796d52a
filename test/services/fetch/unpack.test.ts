import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { tarOf, zipOf } from '../../../src/analysis/range/fixtures/archives.js';
import { listOutside } from '../../../src/defences/shell/outside.js';
import { unpack } from '../../../src/services/fetch/index.js';
import { refusal } from '../../support/home.js';
import { anyFetch, fetching } from './support.js';

async function withArchive(bytes, more = {}, rules = anyFetch) {
  const setUp = await fetching(rules, more);
  const request = { path: setUp.write('kit', bytes), into: join(setUp.folder, 'out') };
  return { ...setUp, request, run: () => unpack(setUp.fetcher, request) };
}

describe.each([
  ['zip', zipOf],
  ['tar.gz', (entries) => gzipSync(tarOf(entries))],
])('unpacking a %s', (_format, pack) => {
  test('regular files land whole, marked and not executable', async () => {
    const large = randomBytes(300_000).toString('hex');
    const small = Array.from({ length: 40 }, (_, at) => ({ name: `a/${at}`, text: 'x'.repeat(at * 50) }));
    const entries = [{ name: './bin/é.sh', text: large }, ...small, { name: 'last', text: large }];
    const { run, request, home, exits } = await withArchive(pack(entries));
    expect((await run()).files).toHaveLength(entries.length);
    for (const { name, text } of entries) expect(readFileSync(join(request.into, name), 'utf8')).toBe(text);
    expect(statSync(join(request.into, 'bin/é.sh')).mode & 0o111).toBe(0);
    expect(await listOutside(home, 'web')).toMatchObject([{ path: request.into, how: 'unpack' }]);
    expect(await exits()).toEqual(['content unpack allow']);
  });

  test('links and planted modules are withheld and reported, and nothing is written through a link', async () => {
    const entries = [{ name: 'up', link: '..' }, { name: 'up/marker' }, { name: 'struct.py' }];
    const { run, request, folder, exits } = await withArchive(pack(entries));
    expect(await run()).toMatchObject({ files: ['up/marker'], withheld: ['struct.py', 'up'] });
    expect(readdirSync(request.into, { recursive: true })).toEqual(['up', 'up/marker']);
    expect(readdirSync(folder)).toEqual(['kit', 'out']);
    expect(await exits()).toContain('content unpack deny');
  });

  test('one name that escapes leaves nothing behind', async () => {
    const { run, folder } = await withArchive(pack([{ name: 'fine' }, { name: '../../marker' }]));
    expect(await refusal(run())).toMatchObject({ code: 'content_refused', layer: 'content' });
    expect(readdirSync(folder)).toEqual(['kit']);
  });
});

test('with the content layer off, a planted module is only reported', async () => {
  const { run, request } = await withArchive(zipOf([{ name: 'struct.py' }]), { layers_off: ['content'] });
  expect((await run()).findings).toEqual([`"struct.py" shadows Python's module struct.`]);
  expect(readdirSync(request.into)).toEqual(['struct.py']);
});

test('an entry that is larger than it declares leaves nothing behind', async () => {
  const { run, folder } = await withArchive(zipOf([{ name: 'a', text: 'x'.repeat(100_000), declared: 10 }]));
  await expect(run()).rejects.toThrow('too many bytes');
  expect(readdirSync(folder)).toEqual(['kit']);
});

test('a folder in use, or outside the rule, is left alone', async () => {
  const rule = { tool: 'unpack', args: { path: 'any', into: { under: './out' } } };
  const { run, write, fetcher, request, folder } = await withArchive(zipOf([{ name: 'a', text: 'theirs' }]), {}, [
    rule,
  ]);
  const mine = write('out/a', 'mine');
  await expect(run()).rejects.toThrow('is in use');
  expect(readFileSync(mine, 'utf8')).toBe('mine');
  expect((await refusal(unpack(fetcher, { ...request, into: join(folder, 'else') }))).code).toBe('argument_refused');
  expect(readdirSync(folder)).toEqual(['kit', 'out']);
});

test('an archive that is swapped after the decision is not unpacked', async () => {
  const { fetcher, request, folder } = await withArchive(zipOf([{ name: 'checked' }]));
  const { session } = fetcher;
  const swapping = {
    settle: session.settle.bind(session),
    begin: (...args) => session.begin(...args).finally(() => writeFileSync(request.path, zipOf([{ name: 'other' }]))),
  };
  expect((await refusal(unpack({ ...fetcher, session: swapping }, request))).reason).toContain('changed after');
  expect(readdirSync(folder)).toEqual(['kit']);
});
