import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { TLSSocket } from 'node:tls';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openGuard } from '../../src/doors/sdk.js';
import { openHome } from '../../src/services/home/open.js';
import { serversAt } from '../../src/services/home/postgres-servers.js';
import { payouts } from '../support/bank.js';
import { scratchHome } from '../support/home.js';
import { hasPostgres, type Postgres, sql, startPostgres } from '../support/postgres.js';
import { expectReceiptsFor } from './support.js';
import { paidIn, pay, totalIn } from './tool.js';

const budget = { spend: [{ asset: 'USD', rate_limit: { amount: 100, per: '1d' } }] };
const until = (holds: () => unknown) => expect.poll(holds, { timeout: 60_000, interval: 20 }).toBeTruthy();
const pgbouncer = ['/usr/sbin/pgbouncer', '/usr/bin/pgbouncer'].find((file) => existsSync(file));

async function outcomeAt(url: string) {
  const servers = serversAt(url);
  return servers
    .connect()
    .then(
      (client) => client.release() ?? 'connected',
      ({ message }) => message,
    )
    .finally(() => servers.end());
}

describe.skipIf(!hasPostgres)('a URL of PostgreSQL', () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.dispose());

  /** A port on loopback in front of the server. With `tls`, it ends TLS for those who ask. */
  async function portOf(tls?: { key: Buffer; cert: Buffer }) {
    const seen: string[] = [];
    const front = createServer((node) => {
      const server = connect(postgres.socket).on('error', () => undefined);
      node.on('error', () => undefined).on('close', () => server.destroy());
      node.once('data', (first) => {
        const isSecure = tls && first.length === 8;
        seen.push(isSecure ? 'tls' : 'plain');
        if (isSecure) node.write('S');
        else server.write(first);
        const client = isSecure ? new TLSSocket(node, { isServer: true, ...tls }).on('error', () => undefined) : node;
        client.pipe(server).pipe(client);
      });
    });
    await once(front.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void front.close());
    return { seen, host: `127.0.0.1:${(front.address() as AddressInfo).port}` };
  }

  test('that prefers TLS uses it where the server has it, and one that demands it never goes without', async () => {
    const request = 'req -x509 -newkey ed25519 -nodes -subj /CN=db -keyout -'.split(' ');
    const pem = execFileSync('openssl', request, { stdio: 'pipe' });
    const [plain, secure] = [await portOf(), await portOf({ key: pem, cert: pem })];
    const at = ({ host }, terms: string) => outcomeAt(`postgresql://mandate@${host}/postgres${terms}`);
    for (const terms of ['', '?sslmode=prefer', '?sslmode=allow', '?sslmode=disable'])
      expect([await at(plain, terms), await at(secure, terms)]).toEqual(['connected', 'connected']);
    expect(secure.seen).toEqual(['tls', 'tls', 'plain', 'plain']);
    expect(await at(plain, '?sslmode=verify-full')).toMatch('does not support SSL');
    expect(await at(secure, '?sslmode=verify-full')).toMatch('self-signed');
  });

  test('with several hosts passes over one that is down, and names each failure', async () => {
    const [{ host }, gone] = [await portOf(), encodeURIComponent(join(postgres.folder, 'gone'))];
    expect(await outcomeAt(`postgres://mandate:a%40b,c 100%@${gone},${host}/postgres`)).toBe('connected');
    expect(await outcomeAt(`postgres://mandate@${gone},${host}/none`)).toMatch(/ENOENT.*; .*"none" does not exist/);
    expect(() => serversAt('postgres://me:se/cret@a/db')).toThrow('In a password, write / as %2F');
    expect(() => serversAt('postgres:///db?host=a,b,c&port=1,2')).toThrow('has 3 hosts and 2 ports');
  });

  test('of a LATIN1 database names the encoding', async () => {
    const url = await postgres.database();
    await sql(url, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    const { path } = await scratchHome();
    const home = await openHome({ path, databaseUrl: url.replace(/test\d+/, 'latin') });
    await expect(home.store.logs().finally(() => home.close())).rejects.toThrow('its encoding is LATIN1. Make one');
  });

  test.skipIf(!pgbouncer)('of PgBouncer in transaction mode keeps each budget across nodes', async () => {
    const { folder, user } = postgres;
    const name = /test\d+/.exec(await postgres.database())![0];
    writeFileSync(
      join(folder, 'pooler.ini'),
      `[databases]\n${name} = host=${folder} user=mandate\n[pgbouncer]\nunix_socket_dir = ${folder}\nlisten_port = 6432
auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n`,
    );
    const pooler = spawn(pgbouncer!, ['-q', 'pooler.ini'], { ...user, cwd: folder, stdio: 'ignore' });
    onTestFinished(() => void pooler.kill());
    await until(() => existsSync(join(folder, '.s.PGSQL.6432')));
    const databaseUrl = `postgres://mandate@/${name}?host=${folder}&port=6432`;
    const scratch = await scratchHome({ databaseUrl });
    const names = ['one', 'two', 'three'];
    for (const name of names) await scratch.issue(payouts({ name }, budget));
    const homes = [scratch.home, await openHome({ path: scratch.path, databaseUrl })];
    const paid = { one: 0, two: 0, three: 0 };
    const agent = async (home, mandate: string) => {
      const session = (await openGuard({ mandate, home })).session();
      for (;;) await session.call({ tool: 'pay', args: { to: 'alice', amount: 10 } }, () => (paid[mandate] += 10));
    };
    const ends = homes.flatMap((home) => names.map((name) => agent(home, name).catch(({ verdict }) => verdict.code)));
    expect(new Set(await Promise.all(ends))).toEqual(new Set(['over_rate_limit']));
    await homes[1]!.close();
    expect(paid).toEqual({ one: 100, two: 100, three: 100 });
    for (const name of names) expect(await scratch.verify(name)).toMatchObject({ ok: true });
    await scratch.home.store.purge();
  });

  test('with a standby follows its promotion, and keeps the budget', async () => {
    const url = await postgres.database();
    const standby = await startPostgres(url);
    onTestFinished(() => standby.dispose());
    await sql(url, "ALTER SYSTEM SET synchronous_standby_names = '*'");
    await sql(url, 'SELECT pg_reload_conf()');
    await until(async () => (await sql(url, "SELECT FROM pg_stat_replication WHERE sync_state = 'sync'")).rowCount);
    const scratch = await scratchHome({ databaseUrl: url.replace('host=', `host=${standby.folder},`) });
    await scratch.issue(payouts({}, budget, { other_args: 'allow' }));
    for (const memo of ['first', 'second']) await pay(scratch.home, 30, memo);
    await postgres.crash();
    expect((await pay(scratch.home, 30, 'meanwhile'))?.code).toBe('store_unavailable');
    await standby.promote();
    await until(async () => (await pay(scratch.home, 30, 'after'))?.code === 'over_rate_limit');
    expect(totalIn(scratch.path)).toBe(90);
    await expectReceiptsFor(scratch, paidIn(scratch.path));
  });
});
