import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { homePath } from '../../core/home-path.js';
import {
  type Home as CoreHome,
  Journal,
  openPostgres,
  SqliteStore,
  type Store,
  sqliteFileIn,
} from '../../core/index.js';
import {
  Failure,
  InputError,
  type LimitName,
  limitNames,
  messageOf,
  quoted,
  setLimits,
} from '../../core/operation/index.js';
import { rootName } from '../../core/pure.js';
import { KeyRing } from './key-ring.js';

/** One user's keys and store. */
export interface Home extends CoreHome {
  readonly keys: KeyRing;
  close(): Promise<void>;
}

export interface HomeOptions {
  /** Default: `MANDATE_HOME`, or the platform's per-user data folder. */
  readonly path?: string;
  /** Milliseconds since 1970. */
  readonly clock?: () => number;
  /** A PostgreSQL URL. Default: `MANDATE_DATABASE_URL`; with none, the store is SQLite in the home. */
  readonly databaseUrl?: string;
  /** A store that is open already, in place of either. */
  readonly store?: Store;
}

/** `MANDATE_LIMIT_JSON_DEPTH=64` sets the limit `json_depth`. */
export function applyLimitsFromEnvironment(): void {
  const limits: Partial<Record<LimitName, number>> = {};
  for (const [variable, value = ''] of Object.entries(process.env)) {
    if (!variable.startsWith('MANDATE_LIMIT_')) continue;
    const name = limitNames.find((known) => variable === `MANDATE_LIMIT_${known.toUpperCase()}`);
    if (!name) throw new InputError(`${variable} is not a limit. The limits are: ${limitNames.join(', ')}.`);
    if (!/^[1-9]\d{0,14}$/.test(value))
      throw new InputError(`${variable} is ${quoted(value)}; it takes a whole number.`);
    limits[name] = Number(value);
  }
  if (Object.keys(limits).length > 0) setLimits(limits);
}

/** PostgreSQL when there is a URL, and otherwise SQLite in the home. Neither connects before its first use. */
async function openStore(home: string, url: string | undefined): Promise<Store> {
  if (!url) return new SqliteStore(sqliteFileIn(home));
  return openPostgres((await import('./postgres-servers.js')).serversAt(url));
}

export async function openHome(options: HomeOptions = {}): Promise<Home> {
  applyLimitsFromEnvironment();
  const path = homePath(options.path);
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new Failure(
      'store_unavailable',
      `The home cannot be made: ${messageOf(error)}. Set MANDATE_HOME to a folder of yours.`,
    );
  }
  const keys = new KeyRing(join(path, 'keys'));
  const store = options.store ?? (await openStore(path, options.databaseUrl ?? process.env.MANDATE_DATABASE_URL));
  const clock = options.clock ?? Date.now;
  const journals = new Map<string, Journal>();
  const unfinished = new Set<Promise<unknown>>();
  return {
    path,
    keys,
    store,
    clock,
    journal(name) {
      const root = rootName(name);
      const journal = journals.get(root) ?? new Journal(root, { path, store, keys, clock });
      journals.set(root, journal);
      return journal;
    },
    background(work) {
      const tracked: Promise<unknown> = work.catch(() => undefined).finally(() => unfinished.delete(tracked));
      unfinished.add(tracked);
    },
    async close() {
      const idle = (): Promise<unknown> => Promise.all([...journals.values()].map((journal) => journal.idle()));
      for (await idle(); unfinished.size > 0; await idle()) await Promise.all(unfinished);
      await store.close();
    },
  };
}

/** Makes the home's own keys, where it has none yet. */
export async function initHome({ path, keys, store }: Home): Promise<void> {
  chmodSync(path, 0o700);
  // In a home that has logs, a missing key was lost, and a new one would open none of them.
  const isNew = !(keys.has('principal') && keys.has('notary')) && (await store.logs()).length === 0;
  if (isNew) await Promise.all([keys.ensure('principal'), keys.ensure('notary')]);
  await keys.signer('notary');
}
