import { join } from 'node:path';
import type { Servers, Store } from './store.js';

export const sqliteFileIn = (home: string): string => join(home, 'mandate.db');

/** The driver is loaded only by those who use it. */
export const openPostgres = async (servers: Servers): Promise<Store> =>
  new (await import('./postgres.js')).PostgresStore(servers);
