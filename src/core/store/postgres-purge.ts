import { setTimeout as sleep } from 'node:timers/promises';
import type { PoolClient } from 'pg';
import { Failure } from '../operation/errors.js';

const rewrite = 'VACUUM (FULL, ANALYZE) mandate_receipts, mandate_records';

/** Every node waits while the tables are rewritten, so larger ones are left to the database's keeper. */
const mostBytes = 128 * 1024 * 1024;

const files = `SELECT pg_relation_filenode(name) AS file, pg_total_relation_size(name)::float8 AS bytes
  FROM unnest('{mandate_receipts,mandate_records}'::regclass[]) AS name`;

/** A rewrite keeps each row that an older transaction may still read. */
const older = `SELECT 1 FROM pg_stat_activity
  WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
    AND greatest(age(backend_xmin), age(backend_xid)) > age($1::text::xid)`;

const left = (why: string): Failure => new Failure('store_unavailable', why);

/** PostgreSQL keeps the old version of a row in its table's file until that file is rewritten. */
export async function purge(client: PoolClient, wait: number): Promise<void> {
  const measure = async () => (await client.query<{ file: number; bytes: number }>(files)).rows;
  const before = await measure();
  if (before.reduce((sum, { bytes }) => sum + bytes, 0) > mostBytes)
    throw left(`Rewriting tables of this size would stop every node. At a quiet time, run: ${rewrite}`);
  const { rows } = await client.query<{ now: string }>('SELECT pg_current_xact_id()::xid::text AS now');
  const deadline = performance.now() + wait;
  while ((await client.query(older, [rows[0]?.now])).rowCount) {
    if (performance.now() >= deadline)
      throw left('Another program, such as a backup, is reading the database. Erase again when it has finished.');
    await sleep(20);
  }
  await client.query(`SET lock_timeout = ${Math.ceil(wait / 2)}`);
  await client.query(rewrite);
  await client.query('RESET lock_timeout');
  // For a role that does not own the tables, it only warns.
  if ((await measure()).some(({ file }, at) => file === before[at]?.file))
    throw left(`As the owner of the tables, run: ${rewrite}`);
}
