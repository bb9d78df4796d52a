import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

const debian = '/usr/lib/postgresql';
const folders = [
  ...(process.env.PATH ?? '').split(':'),
  ...(existsSync(debian) ? readdirSync(debian).map((version) => join(debian, version, 'bin')) : []),
];
const initdb = folders.map((folder) => join(folder, 'initdb')).find((file) => existsSync(file));

export const hasPostgres = initdb !== undefined;

export const postgresProgram = (name: string) => join(dirname(realpathSync(initdb!)), name);

export async function sql(url: string, text: string) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(text).finally(() => client.end());
}

/** A real server of the test's own. It listens only on a socket in its folder. With `copyOf`, it is a standby of that URL. */
export async function startPostgres(copyOf?: string) {
  const folder = mkdtempSync(join(tmpdir(), 'mandate-pg-'));
  // PostgreSQL refuses to run as root.
  const idOf = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  const user = process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(postgresProgram(program), ['-D', join(folder, 'data'), ...args], {
      ...user,
      cwd: folder,
    });
  const start = () =>
    run('pg_ctl', 'start', '-w', '-l', join(folder, 'log'), '-o', `-k ${folder} -c listen_addresses=`);
  /** As in a crash: no checkpoint, and every connection is cut. */
  const crash = () => run('pg_ctl', 'stop', '-w', '-m', 'immediate');
  const urlOf = (database: string) => `postgres://mandate@/${database}?host=${folder}`;
  if (copyOf) await run('pg_basebackup', '-d', copyOf, '-R', '-c', 'fast', '--no-sync');
  else await run('initdb', '-U', 'mandate', '-A', 'trust', '-E', 'UTF8', '--locale', 'C', '--no-sync');
  await start();
  let databases = 0;
  return {
    socket: join(folder, '.s.PGSQL.5432'),
    folder,
    user,
    promote: () => run('pg_ctl', 'promote', '-w'),
    start,
    crash,
    sql,
    /** The URL of a new, empty database. */
    async database() {
      const name = `test${++databases}`;
      await sql(urlOf('postgres'), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async dispose() {
      await crash().catch(() => undefined);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** For tests that do no harm to the server: the one that mutation testing shares among its mutants, or else a new one. */
export async function anyPostgres(): Promise<Pick<Postgres, 'database' | 'dispose'>> {
  const url = process.env.TEST_POSTGRES;
  if (!url) return startPostgres();
  return {
    async database() {
      const schema = `test${randomBytes(8).toString('hex')}`;
      await sql(url, `CREATE SCHEMA ${schema}`);
      return `${url}&options=-csearch_path%3D${schema}`;
    },
    dispose: async () => undefined,
  };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;
