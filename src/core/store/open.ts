import { join } from 'node:path';
import { InputError } from '../operation/errors.js';
import { SqliteStore } from './sqlite.js';
import type { Store } from './store.js';

export function sqliteFileIn(home: string): string {
  return join(home, 'mandate.db');
}

/** PostgreSQL when there is a URL, and otherwise SQLite in the home. Neither connects before its first use. */
export async function openStore(home: string, url: string | undefined): Promise<Store> {
  if (!url) return new SqliteStore(sqliteFileIn(home));
  // The URL may hold a password, so it is not repeated.
  if (!/^postgres(ql)?:\/\//.test(url))
    throw new InputError('The database URL must start with postgres:// or postgresql://.');
  return new (await import('./postgres.js')).PostgresStore(url);
}
