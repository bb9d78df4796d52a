// One project's snapshots, in a SQLite file in the home. It gives the lock, and a snapshot that is whole or absent.
import { createHash } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { failedWith } from '../../core/index.js';
import { Failure, messageOf } from '../../core/operation/index.js';
import { rootName } from '../../core/pure.js';
import type { Entry, Snapshot, Trees } from './tree.js';

const schema = `
  CREATE TABLE IF NOT EXISTS objects (hash TEXT NOT NULL UNIQUE, data BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS snapshots (hash TEXT PRIMARY KEY, time INTEGER NOT NULL, lasting INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS folders (path TEXT PRIMARY KEY, tree TEXT, digest TEXT, own TEXT, weight INT, names TEXT, stamps BLOB)`;

/** A folder as it was last read, so that what has not changed is not read again. */
export interface Known {
  readonly path: string;
  readonly tree: string;
  /** Of the names, kinds and stamps in it, and the hashes of its folders. */
  readonly digest: string;
  /** The folder's own stamp, which changes when a name comes or goes. */
  readonly own: string;
  readonly weight: number;
  /** With a slash between them. */
  readonly names: string;
}

const hashOf = (data: string | Uint8Array): string => createHash('sha256').update(data).digest('hex');

const noEntries = hashOf('[]');

export const isEmptyFolder = (entry: Entry | undefined): boolean =>
  entry?.kind === 'folder' && entry.content === noEntries;

export const piecesOf = ({ content }: Entry): string[] => content.match(/.{64}/g) ?? [];

export const snapshotsIn = (home: string): string => join(home, 'snapshots');

const folderOf = (home: string, mandate: string): string =>
  join(snapshotsIn(home), hashOf(rootName(mandate)).slice(0, 16));

export const storeFile = (home: string, mandate: string, project: string): string =>
  join(folderOf(home, mandate), `${hashOf(project).slice(0, 32)}.db`);

export function storeFiles(home: string, mandate: string): string[] {
  const folder = folderOf(home, mandate);
  return existsSync(folder)
    ? readdirSync(folder).flatMap((name) => (name.endsWith('.db') ? join(folder, name) : []))
    : [];
}

/** The time ran out. What was read until then is kept, so the next try gets further. */
export class Late extends Error {}

export class Store implements Trees {
  readonly #statements = new Map<string, StatementSyncInstance>();

  constructor(
    private readonly database: DatabaseSyncInstance,
    readonly file: string,
  ) {}

  sql(text: string): StatementSyncInstance {
    const statement = this.#statements.get(text) ?? this.database.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }

  put(data: string | Uint8Array): string {
    const hash = hashOf(data);
    this.sql('INSERT OR IGNORE INTO objects VALUES (?, ?)').run(
      hash,
      typeof data === 'string' ? Buffer.from(data) : data,
    );
    return hash;
  }

  /** Each object is checked against its name, so all that is read is what the receipt's hash stands for. */
  get(hash: string): Buffer {
    const data: Uint8Array | undefined = this.sql('SELECT data FROM objects WHERE hash = ?').get(hash)?.data;
    if (data && hashOf(data) === hash) return Buffer.from(data.buffer, data.byteOffset, data.length);
    throw damaged(this.file);
  }

  bytesOf(file: Entry | undefined): Buffer {
    return Buffer.concat(file?.kind === 'file' ? piecesOf(file).map((hash) => this.get(hash)) : []);
  }

  putTree(entries: readonly Entry[]): string {
    return this.put(JSON.stringify(entries.map(({ name, kind, mode, content }) => [name, kind, mode, content])));
  }

  tree(hash: string): Entry[] {
    const rows: [string, Entry['kind'], number, string][] = JSON.parse(this.get(hash).toString());
    return rows.map(([name, kind, mode, content]) => ({ name, kind, mode, content }));
  }

  entriesOf(folder: Entry | undefined): Map<string, Entry> {
    return new Map(folder?.kind === 'folder' ? this.tree(folder.content).map((entry) => [entry.name, entry]) : []);
  }

  snapshot(hash: string | undefined): Snapshot | undefined {
    if (!hash || !this.sql('SELECT 1 FROM snapshots WHERE hash = ?').get(hash)) return undefined;
    return { ...JSON.parse(this.get(hash).toString()), hash };
  }

  /** As one text, which comes across several times faster than rows do. */
  known(): Map<string, Known> {
    const { text } = this.sql(
      'SELECT json_group_array(json_array(path, tree, digest, own, weight, names)) AS text FROM folders',
    ).get();
    const rows: [string, string, string, string, number, string][] = JSON.parse(text);
    return new Map(
      rows.map(([path, tree, digest, own, weight, names]) => [path, { path, tree, digest, own, weight, names }]),
    );
  }

  /** Those of each entry of a known folder, in its tree's order. */
  stampsIn(path: string): Uint8Array {
    return this.sql('SELECT stamps FROM folders WHERE path = ?').get(path).stamps ?? new Uint8Array();
  }

  remember({ path, tree, digest, own, weight, names }: Known, stamps: Uint8Array): void {
    this.sql('REPLACE INTO folders VALUES (?, ?, ?, ?, ?, ?, ?)').run(path, tree, digest, own, weight, names, stamps);
  }

  bytes(): number {
    const pages = '(page_count - freelist_count) * page_size';
    return this.sql(`SELECT ${pages} AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size`).get()
      .bytes;
  }
}

function damaged(file: string): Failure {
  return new Failure('store_tampered', `The snapshots in ${file} are damaged. Delete that file to start them anew.`);
}

function explain(error: unknown, file: string): unknown {
  if (error instanceof Failure || error instanceof Late) return error;
  if (failedWith(error, 'corrupt', 'notOne')) return damaged(file);
  const { code } = error as NodeJS.ErrnoException;
  if (failedWith(error, 'full') || code === 'ENOSPC' || code === 'EDQUOT')
    return new Failure('store_unavailable', `The disk of ${dirname(file)} is full. Free some space.`);
  if (code === undefined) return error;
  return new Failure('store_unavailable', `The snapshots in ${file} cannot be used: ${messageOf(error)}.`);
}

async function lock(database: DatabaseSyncInstance, until: number): Promise<void> {
  for (;;) {
    try {
      // Snapshots hold secrets, so what is dropped is overwritten, and the file shrinks.
      const isNew = database.prepare('PRAGMA page_count').get().page_count === 0;
      if (isNew) database.exec('PRAGMA auto_vacuum = FULL');
      return database.exec('PRAGMA secure_delete = ON; PRAGMA fullfsync = ON; BEGIN EXCLUSIVE');
    } catch (error) {
      if (!failedWith(error, 'busy')) throw error;
      if (performance.now() > until) throw new Late('Another snapshot of the project is still being taken.');
      await sleep(10 + Math.random() * 20);
    }
  }
}

/** Runs `work` alone on the store, and waits for its turn no longer than `until`. */
export async function withStore<Result>(
  file: string,
  work: (store: Store) => Result | Promise<Result>,
  until = Infinity,
): Promise<Result> {
  let database: DatabaseSyncInstance | undefined;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // Closing a descriptor drops this process's locks on the file, so one that exists is never opened here.
    if (!existsSync(file)) closeSync(openSync(file, 'a', 0o600));
    database = new DatabaseSync(file, { timeout: 0 });
    await lock(database, until);
    database.exec(schema);
    try {
      const result = await work(new Store(database, file));
      database.exec('COMMIT');
      return result;
    } catch (error) {
      if (error instanceof Late) database.exec('COMMIT');
      throw error;
    }
  } catch (error) {
    throw explain(error, file);
  } finally {
    if (database?.isTransaction) database.exec('ROLLBACK');
    database?.close();
  }
}
