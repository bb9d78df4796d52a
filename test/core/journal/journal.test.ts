import { chmodSync, cpSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { acceptLosses, backUp } from '../../../src/admin/upkeep/backup.js';
import { migrate } from '../../../src/admin/upkeep/migrate.js';
import { Seal } from '../../../src/core/journal/seal.js';
import { cachedPages } from '../../../src/core/journal/table-index.js';
import { openGuard } from '../../../src/doors/sdk.js';
import { castVote } from '../../../src/exports/index.js';
import { openHome } from '../../../src/services/home/open.js';
import { issueMandate } from '../../../src/services/issuing/issue.js';
import { codingProject } from '../../defences/shell/support.js';
import { bank, payouts } from '../../support/bank.js';
import { breakWrite } from '../../support/faults.js';
import { collect, jsonLines, refusal, scratchHome } from '../../support/home.js';
import { hasPostgres, type Postgres, startPostgres } from '../../support/postgres.js';
import { execSql } from '../../support/sqlite.js';

const notes = { name: 'notes', retention: 'for ever' };
const hundred = payouts({}, { spend: [{ asset: 'USD', rate_limit: { amount: 100, per: '1d' } }] });

let postgres: Postgres;
beforeAll(async () => {
  if (hasPostgres) postgres = await startPostgres();
});
afterAll(() => postgres?.dispose());

async function opened(options: Parameters<typeof openHome>[0]) {
  const home = await openHome(options);
  onTestFinished(() => home.close());
  return home;
}

describe('a protected table', () => {
  test('holds what a sorted map would, and leaves no page behind', async () => {
    const { home, issue } = await scratchHome();
    await issue(hundred);
    const journal = home.journal('payouts');
    const key = fc
      .tuple(fc.constantFrom('a', 'é', '\ufffd', '😀'), fc.nat(900))
      .map(([letter, number]) => letter + number);
    const bound = fc.option(key, { nil: undefined });
    const step = fc.record({
      writes: fc.array(fc.tuple(key, fc.option(fc.nat(), { freq: 3 })), { maxLength: 600, size: 'max' }),
      range: fc.record({
        after: bound,
        before: bound,
        reverse: fc.boolean(),
        limit: fc.constantFrom(1, 40, undefined),
      }),
    });
    const order = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));
    const model = new Map<string, number>();
    // A few writes wait in the head, and many enter the tree.
    const steps = fc.sample(step, 25).flatMap(({ writes, range }) => [
      { writes, range },
      { writes: writes.slice(0, 9).map(([key, value]) => [key, value ?? -1] as const), range },
      { writes: writes.slice(0, 3).map(([key, value]) => [key, value === null ? null : -2] as const), range },
    ]);
    for (const { writes, range } of steps) {
      const pending = await journal.write((draft) => {
        for (const [key, value] of writes) {
          if (value === null) draft.delete(notes, key);
          else draft.put(notes, key, value);
          if (value === null) model.delete(key);
          else model.set(key, value);
        }
        return draft.list(notes, range);
      });
      const { after = '', before = '\u{10ffff}', reverse, limit } = range;
      const keys = [...model.keys()].filter((key) => order(key, after) > 0 && order(key, before) < 0).sort(order);
      const expected = (reverse ? keys.reverse() : keys).slice(0, limit).map((key) => ({ key, value: model.get(key) }));
      expect([pending, await journal.read((view) => view.list(notes, range))]).toEqual([expected, expected]);
      for (const [key] of writes.slice(0, 20))
        expect(await journal.read((view) => view.get(notes, key))).toBe(model.get(key));
    }
    expect(model.size).toBeGreaterThan(32 * 32);
    await journal.write((draft) => model.forEach((_, key) => void draft.delete(notes, key)));
    expect(await home.store.reader('payouts').records('index', { after: 'notes ', before: 'notes!' })).toEqual([]);
  });

  test('reads and writes a few pages for one row of 20,000', async () => {
    const { home, issue } = await scratchHome();
    await issue(hundred);
    const journal = home.journal('payouts');
    await journal.write((draft) => {
      for (let at = 0; at < 20_000; at++) draft.put(notes, `note ${at}`, at);
    });
    cachedPages.clear();
    await journal.write(async (draft) => draft.put(notes, 'note 7', `${await draft.get(notes, 'note 7')}!`));
    expect([cachedPages.size, await journal.read((view) => view.get(notes, 'note 7'))]).toEqual([3, '7!']);
    await journal.write((draft) => draft.shred());
    cachedPages.clear();
    await journal.write((draft) => draft.delete(notes, 'note 8'));
    // Each of three levels, as it was and as it is.
    expect(cachedPages.size).toBe(6);
  });

  test.each([
    ['a row', "kind = 'ledger'", 'allowed'],
    ['its mandate', "kind = 'mandate'", 'over_rate_limit'],
    ['a page of its index', "kind = 'index' AND key LIKE 'ledger %'", 'over_rate_limit'],
  ])('that lost %s is not backed up, and goes on frozen once the loss is accepted', async (_, lost, thawed) => {
    const { home, issue, path, guard } = await scratchHome();
    await issue(hundred);
    const [tool, payer] = [bank(), await guard('payouts')];
    for (const amount of [20, 40]) await tool.pay(payer, amount);
    await home.journal('payouts').write((draft) => draft.shred());
    await backUp(home, async () => {});
    const mandates = await home.store.reader('payouts').records('mandate', {});
    execSql(join(path, 'mandate.db'), `DELETE FROM records WHERE ${lost}`);
    cachedPages.clear();
    await expect(backUp(home, async () => {})).rejects.toThrow('record is missing');
    expect(await collect(acceptLosses(home))).toMatchObject([{ loss: 'accepted' }]);
    cachedPages.clear();
    await backUp(home, async () => {});
    expect(await home.store.reader('payouts').records('mandate', {})).toEqual(mandates);
    expect([await tool.pay(payer, 1), tool.total(), await collect(acceptLosses(home))]).toEqual(['frozen', 60, []]);
    await castVote(home, 'payouts', 'unfreeze', await home.keys.signer('principal'));
    expect(await tool.pay(payer, 41)).toBe(thawed);
  });
});

describe('a lost tail', () => {
  test('of the write-ahead log is refused, though the program was killed right after the payment', async () => {
    const { home, issue, path, guard, folder } = await scratchHome();
    await issue(hundred);
    const [tool, payer, wal] = [bank(), await guard('payouts'), 'mandate.db-wal'];
    for (const amount of [10, 40]) await tool.pay(payer, amount);
    const { length } = readFileSync(join(path, wal));
    await tool.pay(payer, 50);
    // What a kill leaves: the home was never closed.
    cpSync(home.path, folder, { recursive: true, filter: (file) => !file.endsWith('-shm') });
    truncateSync(join(folder, wal), length);
    const restarted = await openGuard({ mandate: 'payouts', home: await opened({ path: folder }) });
    expect([await tool.pay(restarted, 50), tool.total()]).toEqual(['store_tampered', 100]);
  });

  test.skipIf(!hasPostgres)('of a move to PostgreSQL says to finish it, and no second budget is issued', async () => {
    const { issue, path, guard } = await scratchHome();
    await issue(hundred);
    const tool = bank();
    await tool.pay(await guard('payouts'), 100);
    const moved = await opened({ path, databaseUrl: await postgres.database() });
    breakWrite(moved.store, 0, 'lost');
    await expect(collect(migrate(moved))).rejects.toThrow('on purpose');
    await expect(moved.journal('payouts').head()).rejects.toThrow('finish with `mandate migrate`');
    await expect(issueMandate(moved, { text: JSON.stringify(hundred) })).rejects.toThrow('`mandate migrate`');
    await collect(migrate(moved));
    expect(await tool.pay(await openGuard({ mandate: 'payouts', home: moved }), 1)).toBe('over_rate_limit');
  });
});

test('a name with half a surrogate pair, a NUL or the last code point is marked, and harms no later call', async () => {
  const { session, bash, check, write, home } = await codingProject();
  onTestFinished(() => void vi.unstubAllEnvs());
  await session.call(bash('curl -o notes-\ud83d.txt https://github.com/x'), () => write('notes-\ud83d.txt', 'ls'));
  const commands = ['ls', 'sh notes-\ud83d.txt', 'sh notes-\ufffd.txt'];
  expect((await Promise.all(commands.map(check))).map(({ decision }) => decision)).toEqual(['allow', 'ask', 'ask']);
  await session.call(bash('curl -o \u{10ffff}.txt https://github.com/x'), () => write('\u{10ffff}.txt', 'ls'));
  expect((await check('sh \u{10ffff}.txt')).code).toBe('outside_material');
  const journal = home.journal('coding-agent');
  await journal.write((draft) => ['a\0b', '\u{10ffff}'].map((key) => draft.put(notes, key, 1)));
  expect(await journal.read(async (view) => [await view.get(notes, 'a\0b'), (await view.list(notes)).length])).toEqual([
    1, 2,
  ]);
});

describe('a home of format 1', () => {
  const fixture = join(import.meta.dirname, '../../compatibility/fixtures/format-1');
  const time = Date.parse(jsonLines(readFileSync(join(fixture, 'receipts.jsonl'), 'utf8')).at(-1).body.time) + 1000;

  async function oldHome() {
    const scratch = await scratchHome({ clock: () => time });
    cpSync(join(fixture, 'home'), scratch.path, { recursive: true });
    for (const key of scratch.home.keys.names()) chmodSync(scratch.home.keys.fileOf(key), 0o600);
    return { ...scratch, sql: (text: string) => execSql(join(scratch.path, 'mandate.db'), text) };
  }

  /** 20 of the 100 were spent, and the session `task` had read outside text. */
  async function expectItsLimits(home) {
    const [tool, guard] = [bank(), await openGuard({ mandate: 'payouts', home })];
    // A session with a random id may fall in a shard that was lost, and would then count as having read everything.
    for (const [at, amount] of [40, 40, 1].entries())
      await tool.pay({ session: () => guard.session({ id: `payer ${at}` }) } as any, amount);
    const mail = guard.session({ id: 'task' }).begin({ tool: 'send', args: { to: 'mallory@example.com' } });
    expect([tool.total(), (await refusal(mail)).decision]).toEqual([80, 'ask']);
  }

  test.for(['SQLite', 'PostgreSQL'])('is upgraded on %s, though every step fails once', async (store, { skip }) => {
    if (store === 'PostgreSQL' && !hasPostgres) skip();
    const { path } = await oldHome();
    const options = { path, clock: () => time, databaseUrl: store === 'SQLite' ? '' : await postgres.database() };
    if (options.databaseUrl) {
      await collect(migrate(await opened(options)));
      await postgres.sql(options.databaseUrl, 'UPDATE mandate_schema SET version = 1');
    }
    let failures = 0;
    for (let done = false; !done; failures += 1) {
      const home = await openHome(options);
      breakWrite(home.store, failures % 2, failures % 2 ? 'lost' : 'landed but reported failed');
      done = await home
        .journal('payouts')
        .write(() => true)
        .catch(() => false);
      await home.close();
    }
    expect(failures).toBeGreaterThan(5);
    await expectItsLimits(await opened(options));
    if (options.databaseUrl)
      expect((await postgres.sql(options.databaseUrl, 'SELECT * FROM mandate_schema')).rows).toEqual([{ version: 3 }]);
  });

  test.each(["'ledger'", "'session'", "'session', 'provenance'"])(
    'gains nothing from the loss of %s before',
    async (kinds) => {
      const { home, sql } = await oldHome();
      sql(`DELETE FROM records WHERE kind IN (${kinds})`);
      await expectItsLimits(home);
    },
  );

  test('recovers a row whose key has half a surrogate pair', async () => {
    const { home, sql } = await oldHome();
    const sealed = (await Seal.of('payouts', await home.keys.signer('notary'))).close('notes', '한😀\ud83d', '1');
    const key = `CAST(x'${Buffer.from('한😀').toString('hex')}eda0bd' AS TEXT)`;
    sql(`INSERT INTO records SELECT id, 'notes', ${key}, '${sealed}' FROM logs WHERE name = 'payouts'`);
    expect(await home.journal('payouts').write((draft) => draft.list(notes))).toEqual([
      { key: '한😀\ufffd', value: 1 },
    ]);
  });
});
