import { homedir } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { type Home, realPath } from '../../core/index.js';
import { Failure, limit, quoted } from '../../core/operation/index.js';
import { randomHex } from '../../core/pure.js';
import { isWithin } from '../../defences/shell/reading/pattern.js';
import { type Reading, read } from './read.js';
import { look, repositoryAt, tracking } from './repository.js';
import { dropExpired, makeRoom } from './retention.js';
import { Late, type Store, storeFile, withStore } from './store.js';
import { type Surveying, survey } from './survey.js';
import { type Root, raw, type Snapshot } from './tree.js';

export interface Place {
  readonly home: Pick<Home, 'path'>;
  readonly mandate: string;
  /** A real path. */
  readonly project: string;
}

export interface Taking {
  /**
   * A person brings about the snapshot of a `task` or an `undo`, and those last. An agent can bring about the others.
   * An undo must be possible whatever the agent has filled the store with.
   */
  readonly reason: 'task' | 'undo' | 'passing';
  /** By `performance.now`. Past it, `Late` is thrown. */
  readonly until?: number;
  /** How long the mandate lets values be kept. */
  readonly retain?: number;
  /** Hold the same folders as this one, whatever the project says of git's folder by now. */
  readonly like?: Snapshot;
}

function pacer(until: number): Surveying['pace'] {
  let rested = performance.now();
  return () => {
    const now = performance.now();
    if (now > until) throw new Late('The snapshot is not finished yet, since there is much to read.');
    if (now - rested < 25) return undefined;
    rested = now;
    return setImmediate();
  };
}

function rootsOf(project: string): string[] {
  const common = repositoryAt(project).folders?.common;
  return common === undefined || isWithin(common, project) ? [project] : [project, common];
}

async function capture(
  store: Store,
  place: Place,
  { reason, until = Infinity, like }: Taking,
): Promise<Omit<Snapshot, 'hash'>> {
  const shared = { known: store.known(), pace: pacer(until) };
  const surveying: Surveying = {
    ...shared,
    home: raw(realPath(place.home.path)),
    mostBytes: limit('snapshot_bytes'),
    largestFile: limit('snapshot_file_bytes'),
    isThorough: reason === 'undo',
    isTracked: tracking(),
  };
  const reading: Reading = { ...shared, store, began: Date.now(), gaps: [], rebuildable: [], met: new Set() };
  const roots: Root[] = [];
  for (const path of like?.roots.map((root) => root.path) ?? rootsOf(raw(place.project))) {
    const found = await survey(path, roots.length > 0, surveying);
    roots.push({ path, entry: found && (await read(found, path, reading)) });
  }
  for (const path of shared.known.keys())
    if (!reading.met.has(path)) store.sql('DELETE FROM folders WHERE path = ?').run(path);
  const [{ gaps, rebuildable }, top] = [reading, look(raw(place.project))];
  return { roots: roots as [Root, ...Root[]], owner: top && { uid: top.uid, gid: top.gid }, gaps, rebuildable };
}

/** An unchanged project keeps its hash. The salt is there because the hash is public, and must confirm no guess at a file. */
function hashFor(store: Store, content: Omit<Snapshot, 'hash'>): string {
  const last = store.snapshot(store.sql('SELECT hash FROM snapshots ORDER BY time DESC, rowid DESC').get()?.hash);
  const isSame = JSON.stringify({ ...last, hash: undefined, salt: undefined }) === JSON.stringify(content);
  return last && isSame ? last.hash : store.put(JSON.stringify({ ...content, salt: randomHex(16) }));
}

export async function takeSnapshot(place: Place, taking: Taking): Promise<Snapshot> {
  const { home, mandate, project } = place;
  const { reason, until, retain = Infinity } = taking;
  if (isWithin(realPath(homedir()), project))
    throw new Failure('too_large', `${quoted(project, 4096)} is no project, since it holds the whole home folder.`);
  const work = async (store: Store): Promise<Snapshot> => {
    const content = await capture(store, place, taking);
    const hash = hashFor(store, content);
    store
      .sql(
        'INSERT INTO snapshots VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET time = excluded.time, lasting = max(lasting, excluded.lasting)',
      )
      .run(hash, Date.now(), Number(reason !== 'passing'));
    if (reason === 'task') dropExpired(store, Date.now(), Math.min(retain, limit('snapshot_ms')));
    if (reason !== 'undo') makeRoom(store, hash, reason === 'task');
    return { ...content, hash };
  };
  return withStore(storeFile(home.path, mandate, project), work, until);
}
