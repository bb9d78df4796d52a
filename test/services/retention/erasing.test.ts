import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { limit, setLimits } from '../../../src/core/operation/limits.js';
import { markOutside } from '../../../src/defences/shell/outside.js';
import { reject } from '../../../src/services/approvals/sign.js';
import { erase, eraseFromDisk } from '../../../src/services/retention/erase.js';
import { codingProject } from '../../defences/shell/support.js';
import { filesHolding, refusal, scratchHome } from '../../support/home.js';
import { hasPostgres, type Postgres, startPostgres } from '../../support/postgres.js';

const marker = 'private9marker';
const everything = { olderThan: 0 };

const mail = {
  name: 'mail',
  provenance: 'values',
  tools: [
    { tool: 'read_page', traits: ['untrusted'] },
    { tool: 'save', traits: ['changes'], trusted_result: true, harmless: 'It stays here.', writes: ['path'] },
    { tool: 'load', traits: [], trusted_result: true, reads: ['path'] },
    { tool: 'send', traits: ['sends'], trusted_result: true, destinations: ['to'] },
  ],
  scope: { valid_until: '30d', allow_calls: [{ tool: '*' }] },
};

async function setUp(databaseUrl?: string) {
  const scratch = await scratchHome({ databaseUrl });
  await scratch.issue(mail);
  const guard = await scratch.guard('mail');
  const attempt = (id: string, tool: string, args: object = {}) =>
    guard
      .session({ id })
      .call({ tool, args }, () => 'ran')
      .catch(({ verdict }) => verdict.decision);
  const start = (id: string) => guard.session({ id, prompt: `Use ${marker}`, trusted: [`${marker}@a.example`] }).open();
  return { ...scratch, guard, attempt, start };
}

let postgres: Postgres;
beforeAll(async () => {
  if (hasPostgres) postgres = await startPostgres();
});
afterAll(() => postgres?.dispose());

describe.for(['SQLite', 'PostgreSQL'])('on %s', (store) => {
  const onStore = test.skipIf(store === 'PostgreSQL' && !hasPostgres);

  async function open() {
    const url = store === 'SQLite' ? undefined : await postgres.database();
    const scratch = await setUp(url);
    const held = async () => {
      if (!url) return filesHolding(scratch.path, marker);
      await postgres.sql(url, 'CHECKPOINT');
      const { rows } = await postgres.sql(url, "SELECT pg_relation_filepath('mandate_records') AS file");
      return filesHolding(join(postgres.socket, '../data', rows[0].file, '..'), marker);
    };
    return { ...scratch, held };
  }

  onStore('prompts, trusted values and paths leave the disk, and no verdict gets looser', async () => {
    const { home, guard, folder, start, attempt, held, verify } = await open();
    const path = join(folder, marker, 'notes.txt');
    await start('task');
    await attempt('task', 'read_page');
    expect(await attempt('task', 'send', { to: `${marker}@a.example` })).toBe('ran');
    const saving = { tool: 'save', args: { path } };
    await guard.session({ id: 'task', trusted: [path] }).call(saving, () => 'saved');
    expect(await held()).not.toEqual([]);

    expect((await eraseFromDisk(home, 'mail', everything)).left).toEqual([]);
    expect([await held(), (await verify('mail')).ok]).toEqual([[], true]);
    const afterLoading = async (id: string, read: string) => {
      await attempt(id, 'load', { path: read });
      return attempt(id, 'send', { to: 'thief@evil.example' });
    };
    expect([
      await attempt('task', 'send', { to: 'thief@evil.example' }),
      await afterLoading('file', path),
      await afterLoading('folder', folder),
      await afterLoading('control', join(folder, 'other.txt')),
    ]).toEqual(['ask', 'ask', 'ask', 'ran']);
  });

  onStore('during a backup it says what is left, and afterwards it finishes', async () => {
    const before = limit('store_wait_ms');
    setLimits({ store_wait_ms: 1500 });
    onTestFinished(() => setLimits({ store_wait_ms: before }));
    const { home, start, held } = await open();
    await start('task');
    const during = await home.store.snapshot('mail', async (reader) => {
      await reader.head();
      return eraseFromDisk(home, 'mail', everything);
    });
    expect(during.left).toEqual([expect.stringContaining('such as a backup')]);
    expect([(await eraseFromDisk(home, 'mail', everything)).left, await held()]).toEqual([[], []]);
  });
});

test('beside a running guard, the command leaves nothing of many sessions and calls', async () => {
  const { cli, path, start, attempt } = await setUp();
  await Promise.all(
    Array.from({ length: 300 }, async (_, at) => {
      await start(`task-${at}`);
      await attempt(`task-${at}`, 'send', { to: marker.repeat(1 + (at % 40)) });
    }),
  );
  expect((await cli(['erase', 'mail', '--older-than', '0'])).code).toBe(0);
  expect([filesHolding(path, marker), await attempt('new', 'send', { to: 'kim' })]).toEqual([[], 'ran']);
});

test('an old prompt goes even from a session in use, and a newer session keeps its own', async () => {
  const { home, path, guard, start, attempt, clock } = await setUp();
  await start('old');
  clock.advance(2 * 86_400_000);
  await attempt('old', 'read_page');
  await guard.session({ id: 'new', prompt: 'Write to kim@a.example' }).open();
  await attempt('new', 'read_page');
  await erase(home, 'mail', { olderThan: 86_400_000 });
  expect([filesHolding(path, marker), await attempt('new', 'send', { to: 'kim@a.example' })]).toEqual([[], 'ran']);
});

test('a rejection still stands once it is erased', async () => {
  const { home, path, guard, attempt } = await setUp();
  await attempt('task', 'read_page');
  const asked = await refusal(guard.session({ id: 'task' }).begin({ tool: 'send', args: { to: marker } }));
  await reject(home, asked.approval ?? '', await home.keys.signer('principal'), { reason: marker });
  await eraseFromDisk(home, 'mail', everything);
  expect([filesHolding(path, marker), await attempt('task', 'send', { to: marker })]).toEqual([[], 'deny']);
});

test('files from outside stay marked once their paths and origins are erased', async () => {
  const { home, path, folder, write, check } = await codingProject();
  const marked = [write(`${marker}.sh`, 'true'), write('tests/conftest.py', ''), join(folder, `${marker}-later.sh`)];
  write('own.sh', 'true');
  await markOutside(home, 'coding-agent', marked, { how: 'download', origin: `https://a.example/${marker}` });
  const codes = () =>
    Promise.all(
      [`sh ${marker}.sh`, 'pytest', `sh ${marker}-later.sh`, 'sh own.sh'].map(async (line) => (await check(line)).code),
    );
  const before = await codes();
  expect(before).toEqual(['outside_material', 'outside_material', 'outside_material', 'allowed']);
  await eraseFromDisk(home, 'coding-agent', everything);
  expect([filesHolding(path, marker), await codes()]).toEqual([[], before]);
});
