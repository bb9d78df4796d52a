import { existsSync } from 'node:fs';
import { type LogReader, readSubtrees, SqliteStore, sqliteFileIn } from '../../core/index.js';
import { Failure, InputError } from '../../core/operation/index.js';
import { rootOf, toHex } from '../../core/pure.js';
import type { Home } from '../../services/home/open.js';
import { presentHead, sealOf } from './backup.js';
import { checkedChanges, piecesOf } from './pieces.js';

/** Whether the target has the log already, from an earlier run. Another log of that name is an error. */
async function isThere(home: Home, log: string, source: LogReader, target: LogReader): Promise<boolean> {
  const there = await target.head();
  if (!there) return false;
  const ours = await presentHead(source, await sealOf(home, log));
  const [subtrees] = ours && there.size >= ours.size ? await readSubtrees(log, target, [[0, ours.size]]) : [];
  if (subtrees && toHex(rootOf(subtrees)) === ours?.root) return true;
  throw new Failure(
    'store_tampered',
    `The database has another log named ${log}, so nothing of it was moved. Use another database.`,
  );
}

/**
 * Moves the logs of the home's SQLite file into its present store. The file is closed to every program first, so
 * that no log can grow in two places. After any interruption, running it again finishes the job.
 */
export async function* migrate(home: Home): AsyncGenerator<{ name: string; receipts: number }> {
  if (home.store instanceof SqliteStore)
    throw new InputError('Set MANDATE_DATABASE_URL to the PostgreSQL database to move into.');
  const file = sqliteFileIn(home.path);
  if (!existsSync(file)) throw new InputError(`There is no store in ${home.path} to move.`);
  const source = new SqliteStore(file, { evenIfMoved: true });
  try {
    // A fault in either store shows here, while the old one is still in service.
    await home.store.logs();
    for (const log of await source.logs()) {
      const seal = await sealOf(home, log);
      await source.snapshot(log, async (reader) => {
        if (await isThere(home, log, reader, home.store.reader(log))) return;
        for await (const _ of checkedChanges(log, seal, piecesOf(reader, seal), []));
      });
    }
    await source.markMoved();
    for (const log of await source.logs()) {
      const [seal, reader] = [await sealOf(home, log), source.reader(log)];
      await home.store.replace(log, async (target) =>
        (await isThere(home, log, reader, target)) ? undefined : checkedChanges(log, seal, piecesOf(reader, seal), []),
      );
      yield { name: log, receipts: (await reader.head())?.size ?? 0 };
    }
  } finally {
    await source.close();
  }
}
