import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  absolutePath,
  reachedFromOutside,
  realLocations,
  realLocationsOfUrl,
  realPath,
} from '../../../src/core/call/paths.js';
import { locate, resolveCall, snapshotRequest } from '../../../src/core/call/resolve.js';
import { sha256Hex } from '../../../src/core/keys/bytes.js';
import { scratchFolder } from '../journal/support.js';

/** A folder with a file, a folder two deep, and links. `inside` writes its own place as `.`. */
function disk() {
  const root = scratchFolder();
  mkdirSync(join(root, 'a/b'), { recursive: true });
  writeFileSync(join(root, 'file'), 'text');
  const links = { deep: 'a/b', alias: 'file', loose: 'a/new', far: join(root, 'a/new'), loop: 'loop', 'e\u0301': 'a' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
  return { root, inside: (value) => JSON.parse(JSON.stringify(value).replaceAll(root, '.')) };
}

const chainWith = (allow_calls: object[], deny_calls: object[] = []): any => [
  { name: 'm', scope: { allow_calls, deny_calls, spend: [] } },
];

describe('a path', () => {
  test('starts from the home folder only with ~ or ~/', () =>
    expect(['~', '~/a', '~a', '/a', 'a/..'].map((path) => absolutePath(path, '/c'))).toEqual([
      homedir(),
      `${homedir()}/a`,
      '/c/~a',
      '/a',
      '/c/a/..',
    ]));

  test('leads through links, also to what is not there yet', () => {
    const { root, inside } = disk();
    const real = ['loose', 'far/x', 'file/x', '\u00e9/x'].map((path) => realPath(path, root));
    expect(inside(real)).toEqual(['./a/new', './a/new/x', './file/x', './\u00e9/x']);
    symlinkSync('missing/../circle', join(root, 'circle'));
    expect(() => realPath('circle', root)).toThrow('too many links');
  });

  test.each([
    ['alias', ['./file', './alias']],
    ['deep/../x', ['./a/x', './x']],
    [` "x'y" `, [`./ "x'y" `, "./x'y"]],
    ['\u00e9/x', ['./\u00e9/x', './a/x']],
    ['new/\u00e9', ['./new/\u00e9']],
    ['loop', []],
    ['', []],
    [`${'a/../'.repeat(819)}xx`, []],
  ])('has every place that a tool could take it for: %#', (path, places) => {
    const { root, inside } = disk();
    expect(inside(realLocations(path, root))).toEqual(places);
  });

  test('in a URL is read with its query and without, and a broken URL leads nowhere', () => {
    const { root, inside } = disk();
    expect(inside(realLocationsOfUrl(`file://${root}/%61?x`))).toEqual(['./a', './a?x']);
    expect(realLocationsOfUrl('file:///%')).toEqual([]);
  });

  test('that is relative may come down from any folder above a denied one', () => {
    expect(reachedFromOutside('/x', ['/no/such'])).toEqual([]);
    expect(reachedFromOutside('x/../y', ['/no/such'])).toEqual(['/no/y', '/no/y', '/y', '/y']);
    expect(reachedFromOutside('../../x', ['/no/such'])).toContain('/no/x');
  });
});

test('a request needs names of up to 256 characters, and arguments in an object', () => {
  expect(snapshotRequest({ tool: 't'.repeat(256), server: 's', input: 'i' })).toMatchObject({ args: {}, input: 'i' });
  for (const name of ['', 't'.repeat(257), '\ud83d', ['t']] as any) {
    expect(() => snapshotRequest({ tool: name })).toThrow('needs a tool');
    expect(() => snapshotRequest({ tool: 't', server: name })).toThrow('must be a name');
  }
  expect(() => snapshotRequest({ tool: 't', args: [] })).toThrow('must be an object');
});

describe('locating a call', () => {
  test("says that a tool is the host's own only where a rule names a server", () => {
    const contextOf = (builtin, ...rules: [object[], object[]?]) =>
      locate({ tool: 't', args: {}, builtin }, [...chainWith([]), ...chainWith(...rules)] as any).operation.context;
    const named = [{ tool: 'a' }, { tool: 'b', server: 's' }];
    expect([contextOf(true, named), contextOf(true, [], named)]).toEqual([{ builtin: true }, { builtin: true }]);
    expect([contextOf(true, [{ tool: 't', args: { a: {} } }]), contextOf(false, named)]).toEqual([{}, {}]);
  });

  test('makes allowed paths absolute at any depth, and leaves all else as it was', () => {
    const { root, inside } = disk();
    const chain = chainWith([{ tool: 't', args: { 'to.path': { under: [root] }, 'no.path': { under: [root] } } }]);
    const to = [{ path: ['x/../y', `${root}/a/../z`, 'loop', 1, { a: 'x' }] }, { other: 'x' }, null];
    const { args, context } = inside(locate({ tool: 't', args: { to }, cwd: root }, chain).operation);
    expect(args).toEqual({ to: [{ path: ['./y', './a/../z', 'loop', 1, { a: 'x' }] }, { other: 'x' }, null] });
    expect(context.paths).toEqual({ './y': ['./y'], './a/../z': ['./z'], loop: [] });
  });

  test('finds what a denied path might reach: as a URL, from another folder, or by taking a folder above', () => {
    const { root, inside } = disk();
    const under = [{ under: [`${root}/a/b`] }, { under: [`${root}/other`] }];
    const rules = under.map((terms) => ({ tool: '*', args: { path: terms, url: terms, urls: terms, url_of: terms } }));
    const places = (tool, args, cwd?) =>
      Object.values(inside(locate({ tool, args, cwd }, chainWith([], rules)).operation.context.paths)).flat();
    expect([places('move', { path: 'a' }, root), places('list', { path: 'a' }, root)]).toEqual([
      ['./a', './a/b'],
      ['./a'],
    ]);
    expect([places('list', { path: 'b/x' }).slice(1), places('list', { path: 'b/x' }, root)]).toEqual([
      ['./a/b/x'],
      ['./b/x'],
    ]);
    const url = `file://${root}/x`;
    for (const name of ['url', 'urls']) expect(places('list', { [name]: url }, root)).toEqual(['./x']);
    expect(places('list', { url_of: url }, root)).toEqual(['./x', './file:./x']);
    expect(places('list', { url: `x${url}` }, root)).toEqual(['./xfile:./x']);
    for (const args of [{ path: 'file:///%' }, { path: 'file:///%', url: 'file:///%' }])
      expect(places('list', args, root)).toEqual([]);
  });
});

describe('resolving a call', () => {
  const chain = chainWith([{ tool: 't', files: ['script'] }]);
  const resolved = (request, ...defences) =>
    resolveCall({} as any, { tool: 't', args: {}, ...request }, chain, defences.map((defence) => ({ defence })) as any);

  test('binds it to the files that it runs or sends, and to the links that the door named', async () => {
    const { root: cwd, inside } = disk();
    const filesOf = async (request) => inside((await resolved({ cwd, ...request })).operation.context).files;
    const hash = sha256Hex('text');
    expect(await filesOf({ files: ['alias', 'a/../new', 'file/x'] })).toEqual({
      './file': hash,
      './alias': hash,
      './new': null,
      './file/x': null,
    });
    expect([await filesOf({ args: { script: 'alias' } }), await filesOf({})]).toEqual([{ './file': hash }, undefined]);
    await expect(filesOf({ files: ['a'] })).rejects.toThrow('is not a regular file');
    await expect(filesOf({ args: { script: 1 } })).rejects.toThrow('must be named by its path');
  });

  test('gives each defence what those before it have rewritten and added', async () => {
    const { root: cwd, inside } = disk();
    const { operation, observers } = await resolved(
      { cwd },
      { name: 'a', prepare: (request) => ({ ...request, args: { n: 1n } }) },
      { name: 'b', call: { observe: ({ args }) => ({ found: 'b', context: args.n, files: ['new'] }) } },
      { name: 'c', call: { observe: ({ context }) => ({ found: context.layers, context: 2 }) } },
      { name: 'd', call: {} },
    );
    expect(inside(operation.context)).toEqual({
      cwd: '.',
      paths: {},
      layers: { b: 1, c: 2 },
      files: { './new': null },
    });
    expect(observers.map(({ event }) => event.found)).toEqual(['b', { b: 1 }, undefined]);
  });
});
