import { chmodSync, existsSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { homePath } from '../../../src/core/home-path.js';
import { limit } from '../../../src/core/operation/limits.js';
import { applyLimitsFromEnvironment, initHome, openHome } from '../../../src/services/home/open.js';
import { bareLog, failureOf, note, scratchFolder, withLimits } from './support.js';

test('a path may start from ~, and an empty one means the folder of the platform', () => {
  expect(['~', '~/a', '/~/a', '~a'].map((path) => homePath(path))).toEqual([
    homedir(),
    join(homedir(), 'a'),
    '/~/a',
    join(process.cwd(), '~a'),
  ]);
  expect(homePath('')).toMatch(/\/proof-of-mandate$/);
});

test('a new home is private and gets its keys, and one that cannot be made says so', async () => {
  const path = join(scratchFolder(), 'a/home');
  const home = await openHome({ path });
  onTestFinished(() => home.close());
  expect(statSync(path).mode & 0o777).toBe(0o700);
  chmodSync(path, 0o755);
  await home.keys.ensure('principal');
  await initHome(home);
  expect([statSync(path).mode & 0o777, existsSync(join(path, 'keys/notary.key'))]).toEqual([0o700, true]);
  writeFileSync(join(path, 'file'), '');
  expect(await failureOf(openHome({ path: join(path, 'file') }))).toMatch('store_unavailable: The home cannot be made');
  await expect(openHome({ path, databaseUrl: 'mysql://a' })).rejects.toThrow('must start with postgres://');
});

test('a home that has logs never replaces a lost key', async () => {
  const { home, path } = await bareLog();
  expect(home.keys.names()).toEqual(['notary', 'principal']);
  home.keys.delete('notary');
  expect(await failureOf(initHome(await openHome({ path, store: home.store })))).toMatch('key_unavailable');
});

test('closing waits for writes and for work in the background, failed or not', async () => {
  const { home, journal, reopen } = await bareLog();
  const append = () => journal.write((draft) => draft.append(note));
  expect(home.journal('m/child')).toBe(journal);
  home.background(Promise.reject(new Error('Nobody waits for this.')));
  void append().then(() => home.background(sleep(20).then(() => void append())));
  await home.close();
  expect(await (await reopen()).read(({ size }) => size)).toBe(3);
  expect(await failureOf(home.store.logs())).toMatch('The guard was closed.');
});

test('the environment sets a limit to a whole number, and anything else is refused', () => {
  const depthWith = (variable: string, value: string) => {
    process.env[variable] = value;
    try {
      applyLimitsFromEnvironment();
      return limit('json_depth');
    } finally {
      delete process.env[variable];
    }
  };
  withLimits({ json_depth: 5 });
  expect([depthWith('NO_MANDATE_LIMIT_', '1'), depthWith('MANDATE_LIMIT_JSON_DEPTH', '640')]).toEqual([5, 640]);
  for (const value of ['0', '-1', '1.5', ''])
    expect(() => depthWith('MANDATE_LIMIT_JSON_DEPTH', value)).toThrow('it takes a whole number');
  expect(() => depthWith('MANDATE_LIMIT_DEPTH', '1')).toThrow('is not a limit. The limits are: mandate_bytes, ');
});
