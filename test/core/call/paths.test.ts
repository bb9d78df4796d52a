import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { refusal, scratchHome } from '../../support/home.js';

async function setUp() {
  const scratch = await scratchHome();
  const at = (path: string) => `${scratch.folder}/${path}`;
  for (const folder of ['out/sub/deep', 'out/private', 'outside/deep', 'output'])
    mkdirSync(at(folder), { recursive: true });
  const links = {
    'out/door': '../outside',
    'out/deep': '../outside/deep',
    'out/down': 'sub/deep',
    'out/dangling': '../outside/new',
    'out/chain': 'dangling',
    'out/loop': 'loop',
    'out/inner': 'sub',
    'out/alias': 'private',
    'out/caf\u00e9': '../outside',
    'output/back': '../out/sub',
  };
  for (const [link, target] of Object.entries(links)) symlinkSync(target, at(link));
  await scratch.issue({
    name: 'files',
    scope: {
      valid_until: '1d',
      allow_calls: [{ tool: 'write', args: { path: { under: './out' } } }, { tool: 'read' }],
      deny_calls: [{ tool: '*', args: { path: { under: ['./out/private', '~/.ssh'] } } }],
    },
  });
  const session = (await scratch.guard('files')).session();
  const write = (path: string) =>
    session.call({ tool: 'write', args: { path }, cwd: scratch.folder }, ({ args }) => {
      mkdirSync(dirname(args.path), { recursive: true });
      writeFileSync(args.path, 'marker');
      return args.path;
    });
  return { at, session, write };
}

test.each(['out/a.txt', 'out/new/folder/a b é.txt', 'out/inner/a.txt', 'out/sub/../a.txt'])(
  '%s is written',
  async (path) => {
    const { at, write } = await setUp();
    await write(at(path));
    expect(existsSync(at(path))).toBe(true);
  },
);

test.each([
  'outside/a',
  'output/a',
  'out/../outside/a',
  'out/door/a',
  'out/door/new/a',
  'out/dangling',
  'out/chain',
  'out/dangling ',
  'out/deep/../a',
  'out/down/../../outside/a',
  'out/missing/../door/a',
  'out/cafe\u0301/a',
  'out/loop',
  'out/a\0',
  'output/back',
  'out/private/a',
  'out/alias/a',
])('%j leaves the disk untouched', async (path) => {
  const { at, write } = await setUp();
  for (const spelling of [at(path), path]) expect((await refusal(write(spelling))).code).toBe('argument_refused');
  expect([
    readdirSync(at('outside'), { recursive: true }),
    readdirSync(at('output')),
    readdirSync(at('out/private')),
  ]).toEqual([['deep'], ['back'], []]);
});

test('a relative path reaches the tool as the place that was judged', async () => {
  const { at, write } = await setUp();
  expect(await write('./out/a.txt')).toBe(at('out/a.txt'));
});

test('a path that only a deny rule looks at reaches the tool as given, and ~ is the home folder', async () => {
  const { session } = await setUp();
  const read = (path: string) => session.call({ tool: 'read', args: { path } }, ({ args }) => args.path);
  expect(await read('README.md')).toBe('README.md');
  for (const path of ['~/.ssh/none', join(homedir(), '.ssh/none')])
    expect((await refusal(read(path))).rule).toBe('deny_calls[0]');
});

test('putting a link in place of the allowed folder does not move the mandate', async () => {
  const { at, write } = await setUp();
  rmSync(at('out'), { recursive: true });
  symlinkSync('outside', at('out'));
  await refusal(write(at('out/a')));
  expect(existsSync(at('outside/a'))).toBe(false);
});

test('a denied folder stays closed to a tool that reads paths from another working folder, or as URLs', async () => {
  const { at, session } = await setUp();
  const read = (path: string, cwd?: string) => session.call({ tool: 'read', args: { path }, cwd }, () => 'read');
  const closed = ['out/private/a', 'private/a', '../private/a', './x/../alias/a', '"Private/a"', '.ssh/id'];
  for (const path of [...closed, `file://${at('out/private/a')}`])
    expect([path, (await refusal(read(path))).rule]).toEqual([path, 'deny_calls[0]']);
  for (const path of ['a', 'out/sub/a', '../privately', 'sub/private/a', `file://${at('out/a')}`])
    expect(await read(path)).toBe('read');
  expect(await read('private/a', at('outside'))).toBe('read');
});
