import { spawn } from 'node:child_process';
import { join } from 'node:path';
import pg from 'pg';
import { hasPostgres, startPostgres } from '../../test/support/postgres.js';
import { issueMandate, openHome } from '../built.js';
import { durableFloor } from '../floor.js';
import { onRealDisk, type Row, timeTogether, within } from '../measure.js';
import { builtCommand, memoryRow, servers } from '../servers.js';

/** Passes bytes, and looks at nothing. */
const bareRelay = `
const net = require('net');
net.createServer({ noDelay: true }, (client) => client.pipe(net.connect(process.argv[1])).pipe(client))
  .listen(0, '127.0.0.1', function () { console.log(this.address().port); });`;

async function countRows(url: string, rows: number): Promise<void> {
  const query = `select n, md5(n::text), repeat('x', 100) from generate_series(1, ${rows}) n`;
  let lines = 0;
  for await (const chunk of spawn('psql', ['-XAt', url, '-c', query]).stdout as AsyncIterable<Buffer>)
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines += 1;
  if (lines !== rows) throw new Error(`Only ${lines} of ${rows} rows came.`);
}

export default async function databaseSuite({ quick }: { readonly quick: boolean }): Promise<Row[]> {
  if (!hasPostgres) throw new Error('PostgreSQL is not installed.');
  const postgres = await startPostgres();
  return onRealDisk(async (folder) => {
    const env = { MANDATE_HOME: join(folder, 'home'), DATABASE_URL: await postgres.database() };
    const home = await openHome({ path: env.MANDATE_HOME });
    const services = { db: { protocol: 'postgres', credential: { variable: 'DATABASE_URL' } } };
    const allow_calls = [{ server: 'db', tool: 'sql', args: { text: { sql: 'read-only' } } }];
    await issueMandate(home, {
      text: JSON.stringify({ name: 'bench', services, scope: { valid_until: '1d', allow_calls } }),
    });
    await home.close();
    const [floor, { start, stop }] = [durableFloor(folder), servers(folder, env)];
    try {
      const [broker, settings] = await start(builtCommand, 'broker', 'bench', '--listen', '0', '--json');
      const [relay, port] = await start('-e', bareRelay, postgres.socket);
      const urls: string[] = [
        JSON.parse(settings).environment.DATABASE_URL,
        `postgres://mandate@127.0.0.1:${port}/postgres`,
      ];
      const rows = quick ? 10_000 : 1_000_000;
      for (const url of urls) await countRows(url, rows);
      const memory = memoryRow(
        `The broker's memory over ${rows.toLocaleString('en')} rows`,
        broker,
        'a bare relay',
        relay,
      );
      const [ours, bare] = urls.map((url) => new pg.Client(url)) as [pg.Client, pg.Client];
      await Promise.all([ours.connect(), bare.connect()]);
      // Each text is new, so that it is parsed.
      let count = 0;
      const query = (client: pg.Client): Promise<unknown> => client.query(`select ${++count}`);
      const trip = await timeTogether(
        { ours: () => query(ours), floor: () => query(bare).then(floor.call) },
        quick ? 200 : 2000,
      );
      await Promise.all([ours.end(), bare.end()]);
      return [
        within(1.5, 'A simple query through the broker', trip.ours, 'a bare relay plus the durable floor', trip.floor),
        memory,
      ];
    } finally {
      floor.close();
      await stop();
    }
  }).finally(() => postgres.dispose());
}
