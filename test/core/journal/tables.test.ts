import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { HighWater } from '../../../src/core/journal/high-water.js';
import { Journal } from '../../../src/core/journal/journal.js';
import { Seal } from '../../../src/core/journal/seal.js';
import { tables } from '../../../src/core/journal/table.js';
import { cachedPages } from '../../../src/core/journal/table-index.js';
import { unindexed } from '../../../src/core/journal/upgrade.js';
import type { Changes, Store } from '../../../src/core/store/store.js';
import { openHome } from '../../../src/services/home/open.js';
import { scratchHome } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';
import { hasPostgres, type Postgres, startPostgres } from '../../support/postgres.js';
import { buildWorld } from './world.js';

interface Row {
  log: string;
  kind: string;
  key: string;
  value: string | null;
}

let postgres: Postgres;
beforeAll(async () => {
  if (hasPostgres) postgres = await startPostgres();
  for (const name of readdirSync(join(projectRoot, 'src'), { recursive: true, encoding: 'utf8' })) {
    const file = join(projectRoot, 'src', name);
    if (name.endsWith('.ts') && /\btable(<.*>)?\(\{|= table</.test(readFileSync(file, 'utf8'))) await import(file);
  }
});
afterAll(() => postgres?.dispose());

async function allRows(store: Store) {
  const rows: Row[] = [];
  for (const log of await store.logs())
    for (const kind of await store.reader(log).kinds())
      for (const row of await store.reader(log).records(kind, {})) rows.push({ log, kind, ...row });
  return rows;
}

/** Writes rows as someone without the notary's key would. */
async function edit(store: Store, rows: Row[]) {
  for (const log of new Set(rows.map((row) => row.log))) {
    const records = rows.filter((row) => row.log === log);
    await store.commit(log, async (reader) => ({ head: (await reader.head())!, entries: [], records }));
  }
}

/** A store that decides as the real one does and keeps nothing, so that every attempt meets the same rows. */
function forgetful(store: Store) {
  const commit = (log: string, prepare: (reader) => Promise<Changes | undefined>) =>
    prepare(store.reader(log)).then(() => undefined);
  return { commit, reader: (log) => store.reader(log), logs: (prefix) => store.logs(prefix), close: async () => {} };
}

const same = (a: Row, b: Row) => a.log === b.log && a.kind === b.kind && a.key === b.key;
const strictness = ['allow', 'ask', 'deny'];

test('the upgrade of an old log passes over no protected table', () => {
  const optedOut = [...tables.values()].filter(({ unprotected }) => unprotected).map(({ name }) => name);
  expect(optedOut).toEqual(expect.arrayContaining(unindexed));
});

test.for(['SQLite', 'PostgreSQL'])(
  'on %s, no verdict gets looser when a row of any table is deleted, put back or altered',
  { timeout: 300_000 },
  async (kindOfStore, { skip }) => {
    if (kindOfStore === 'PostgreSQL' && !hasPostgres) skip();
    const scratch = await scratchHome({ databaseUrl: kindOfStore === 'SQLite' ? '' : await postgres.database() });
    vi.stubEnv('HOME', scratch.folder);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { store, keys } = scratch.home;
    const moments: Row[][] = [];
    const attempt = await buildWorld(scratch, async () => void moments.push(await allRows(store)));
    const [earlier, latest] = moments as [Row[], Row[]];
    expect([...new Set(latest.map(({ kind }) => kind))].sort()).toEqual([...tables.keys()].sort());

    // That store would look rolled back after a write, so nothing remembers a head.
    vi.spyOn(HighWater.prototype, 'raise').mockReturnValue();
    onTestFinished(() => void vi.restoreAllMocks());
    const restarted = async () => {
      cachedPages.clear();
      const home = await openHome({ path: scratch.path, clock: scratch.clock.now, store: forgetful(store) as any });
      home.journal = (name) => new Journal(name, home);
      return home;
    };
    const honest = await attempt(await restarted());
    expect(Object.keys(honest).filter((name) => honest[name] === 'allow')).toEqual(['control']);

    for (const table of tables.values()) {
      const rows = latest.filter(({ kind }) => kind === table.name);
      const last = rows.at(-1)!;
      const seal = await Seal.of(last.log, await keys.signer('notary'));
      const older = earlier.filter(
        (row) => row.kind === table.name && rows.find((now) => same(now, row))?.value !== row.value,
      );
      const edits = {
        deleted: rows.map((row) => ({ ...row, value: null })),
        // A row that never changed here is put back as any other that the guard could have sealed.
        'put back':
          older.length || table.unprotected ? older : [{ ...last, value: seal.close(last.kind, last.key, '0') }],
        altered: [{ ...last, value: `${last.value} ` }],
      };
      for (const [how, edited] of Object.entries(edits)) {
        if (edited.length === 0) continue;
        await edit(store, edited);
        const home = await restarted();
        const outcomes = await attempt(home);
        const looser = Object.keys(honest).filter(
          (name) => strictness.indexOf(outcomes[name]!) < strictness.indexOf(honest[name]!),
        );
        expect(looser, `${table.name} ${how}`).toEqual([]);

        // Whoever else reads a protected table gets its true rows, or a refusal.
        const [{ log, key }] = edited as [Row];
        const truth = rows.filter((row) => row.log === log);
        const wasHit = edited.some((row) => truth.some((now) => same(now, row)));
        const read = (task) =>
          home
            .journal(log)
            .read(task)
            .catch(({ code }) => code);
        if (!table.unprotected) {
          expect(
            [await read(async (view) => (await view.list(table)).length), await read((view) => view.get(table, key))],
            `${table.name} ${how}`,
          ).toEqual([
            wasHit ? 'store_tampered' : truth.length,
            truth.some((row) => row.key === key) ? 'store_tampered' : undefined,
          ]);
        }
        await home.close();
        await edit(
          store,
          edited.map((row) => rows.find((now) => same(now, row)) ?? { ...row, value: null }),
        );
      }
    }
  },
);
