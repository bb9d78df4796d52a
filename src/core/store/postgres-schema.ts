import type { PoolClient } from 'pg';
import { refuseOtherVersion } from './versions.js';

/** Each step takes the database one version on. Add steps; never edit one that was released. */
export const migrations: readonly string[] = [
  `CREATE TABLE mandate_logs (name text COLLATE "C" PRIMARY KEY, size bigint NOT NULL, head text NOT NULL) WITH (fillfactor = 50);
   CREATE TABLE mandate_receipts (
     log text COLLATE "C", index bigint, hashes bytea NOT NULL, body text NOT NULL, detail text, PRIMARY KEY (log, index)
   );
   CREATE TABLE mandate_records (
     log text COLLATE "C", kind text COLLATE "C", key text COLLATE "C", value text NOT NULL, PRIMARY KEY (log, kind, key)
   );`,
  // Version 2 has the same tables. It shuts out programs that would write a row and not its index.
  'SELECT',
  // Version 3 shuts out programs that know nothing of index entries in the head.
  'SELECT',
];

export const versionQuery = 'SELECT version FROM mandate_schema';

async function versionOf(client: PoolClient): Promise<number> {
  const { rows } = await client.query<{ present: boolean }>(
    "SELECT to_regclass('mandate_schema') IS NOT NULL AS present",
  );
  return rows[0]?.present ? ((await client.query<{ version: number }>(versionQuery)).rows[0]?.version ?? 0) : 0;
}

/** Brings the database to the last version. A role without the right to create tables can use one that is there. */
export async function migrate(client: PoolClient, steps: readonly string[]): Promise<void> {
  const found = await versionOf(client);
  if (found < steps.length) {
    // Every commit reads mandate_schema first, so locking it waits for those under way and holds back the rest.
    await client.query(`BEGIN;
      SELECT pg_advisory_xact_lock(hashtextextended('proof-of-mandate schema', 0));
      ${found === 0 ? 'CREATE TABLE IF NOT EXISTS mandate_schema (version integer NOT NULL);' : ''}
      LOCK TABLE mandate_schema IN ACCESS EXCLUSIVE MODE`);
    for (let at = await versionOf(client); at < steps.length; at += 1) {
      await client.query(`${steps[at]}; DELETE FROM mandate_schema; INSERT INTO mandate_schema VALUES (${at + 1})`);
    }
    await client.query('COMMIT');
  }
  refuseOtherVersion(await versionOf(client), steps.length);
}
