// Even to read, SQLite makes files beside the database. In a read-only home or on a full disk it reads a copy instead.
import { chmodSync, copyFileSync, existsSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Database, failedWith, type OpenOptions, openDatabase } from './sqlite-schema.js';

const parts = ['', '-wal'];

export const cannotWriteBeside = (error: unknown): boolean => failedWith(error, 'readOnly', 'cannotOpen', 'full', 'io');

/** Changes with every commit. */
export function stampOf(file: string): string {
  const found = parts.map((part) => statSync(file + part, { throwIfNoEntry: false }));
  return found.map((part) => (part?.size ? `${part.size} ${part.mtimeMs}` : '')).join();
}

/** The copy is removed as soon as it is open, so that not even a crash leaves its values behind. */
export function openCopy(file: string, options: OpenOptions): Database {
  const folder = mkdtempSync(join(tmpdir(), 'mandate-copy-'));
  const copy = join(folder, 'mandate.db');
  try {
    for (const part of parts.filter((one) => existsSync(file + one))) {
      copyFileSync(file + part, copy + part);
      chmodSync(copy + part, 0o600);
    }
    const database = openDatabase(copy, options);
    database.exec('PRAGMA query_only = ON');
    return database;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
