// Which snapshots go. A lasting one is where a task or an undo began, and nothing that an agent does pushes it out.
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Failure, limit } from '../../core/operation/index.js';
import { piecesOf, type Store, snapshotsIn } from './store.js';

function collectGarbage(store: Store): void {
  const [used, folders] = [new Set<string>(), new Set<string>()];
  for (const { tree } of store.known().values()) folders.add(tree);
  for (const { hash } of store.sql('SELECT hash FROM snapshots').all()) {
    used.add(hash);
    for (const { entry } of store.snapshot(hash)?.roots ?? []) if (entry?.kind === 'folder') folders.add(entry.content);
  }
  for (const folder of folders) {
    for (const entry of store.tree(folder)) {
      if (entry.kind === 'folder') folders.add(entry.content);
      else if (entry.kind === 'file') for (const piece of piecesOf(entry)) used.add(piece);
    }
  }
  for (const { hash } of store.sql('SELECT hash FROM objects').all())
    if (!used.has(hash) && !folders.has(hash)) store.sql('DELETE FROM objects WHERE hash = ?').run(hash);
}

/** Drops the oldest snapshots until the store is within its limit, and throws if that cannot be done. */
export function makeRoom(store: Store, newest: string, mayDropLasting: boolean): void {
  const most = limit('snapshot_store_bytes');
  if (store.bytes() <= most) return;
  const spare = store
    .sql('SELECT hash FROM snapshots WHERE hash != ? AND lasting <= ? ORDER BY lasting, time')
    .all(newest, Number(mayDropLasting));
  // Each round drops twice as many as the last, since it has to read every tree.
  for (let count = 1; store.bytes() > most; count *= 2) {
    const dropped = spare.splice(0, count);
    for (const { hash } of dropped) store.sql('DELETE FROM snapshots WHERE hash = ?').run(hash);
    collectGarbage(store);
    if (dropped.length === 0 && store.bytes() > most)
      throw new Failure(
        'too_large',
        `The project's snapshots would take more than ${most} bytes (snapshot_store_bytes).`,
      );
  }
}

/** It waits until a twentieth more has passed, so that not every prompt pays for it. */
export function dropExpired(store: Store, now: number, age: number): void {
  if (!store.sql('SELECT 1 FROM snapshots WHERE time < ?').get(now - age * 1.05)) return;
  store.sql('DELETE FROM snapshots WHERE time < ?').run(now - age);
  collectGarbage(store);
}

/** The stores of projects in which no task begins any more. */
export function dropAbandoned(home: string): void {
  const folder = snapshotsIn(home);
  for (const name of existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : []) {
    const found = statSync(join(folder, name), { throwIfNoEntry: false });
    if (found?.isFile() && found.mtimeMs < Date.now() - limit('snapshot_ms'))
      rmSync(join(folder, name), { force: true });
  }
}
