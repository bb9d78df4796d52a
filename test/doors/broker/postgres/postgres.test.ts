import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { listenAsProxy } from '../../../../src/doors/broker/listen.js';
import { int32, message } from '../../../../src/doors/broker/postgres/wire.js';
import { keepSecret } from '../../../../src/doors/broker/secrets.js';
import { approve, castVote } from '../../../../src/exports/index.js';
import { filesHolding, scratchHome } from '../../../support/home.js';
import { hasPostgres, type Postgres, sql, startPostgres } from '../../../support/postgres.js';

const password = 'fake-Pw7Qm2Xw9Lp4Zr8';
const readOnly = [{ server: 'db', tool: 'sql', args: { text: { sql: 'read-only' } } }];
const anything = [{ server: 'db', tool: 'sql' }];
let server: Postgres;

async function database(allow_calls: object[], service: object = { protocol: 'postgres' }) {
  const direct = await server.database();
  await sql(
    direct,
    `create table orders (id serial, note text); insert into orders (note) values ('a'), ('b');
     create table keys as select '${password}' as value;
     create function wipe() returns int language sql as 'delete from orders returning id';
     create function loosen() returns text language sql as $$ select set_config('default_transaction_read_only', 'off', false) $$;
     create function confuse(v text) returns text language sql as $$ select set_config('standard_conforming_strings', v, false) $$;
     create view wiping as select wipe()`,
  );
  const real = direct.replace('mandate@', `app:${password}@`);
  const scratch = await scratchHome();
  const db = { credential: { variable: 'DATABASE_URL' }, ...service };
  await scratch.issue({ name: 'agent', services: { db }, scope: { valid_until: '1d', allow_calls } });
  await keepSecret(scratch.path, 'DATABASE_URL', async () => ({ value: real }));
  const broker = await listenAsProxy({ home: scratch.home, mandate: 'agent', listen: '0', wait: 0 });
  onTestFinished(broker.close);
  const url = broker.environment.DATABASE_URL;
  const open = async (at = url) => {
    const client = new pg.Client(at).on('error', () => undefined);
    await client.connect();
    onTestFinished(() => client.end());
    return client;
  };
  const psql = (words: string[], input = '') =>
    new Promise<string>((resolve) => {
      execFile('psql', ['-XAtq', url, ...words], (_, out, error) => resolve(out + error)).stdin!.end(input);
    });
  const notes = async () => (await sql(direct, 'select note from orders order by id')).rows.map(({ note }) => note);
  return { ...scratch, broker, direct, real, url, open, psql, notes };
}

const none = Buffer.alloc(2);
const parse = (text: string, name = '') => message('P', name, text, none);
const run = (name = '') => [message('B', '', name, none, none, none), message('E', '', none, none)];
const sync = message('S');

/** Sends hand-made messages all at once, and gives what came back. */
async function byHand(url: string, ...messages: Buffer[]) {
  const { port, password: ours } = new URL(url);
  const start = [message('', int32(3 << 16), 'user', 'app', ''), message('p', ours)];
  const socket = connect(Number(port), '127.0.0.1');
  socket.write(Buffer.concat([...start, ...messages, message('X')]));
  return Buffer.concat(await socket.toArray()).toString();
}

describe.skipIf(!hasPostgres)('the broker before a real PostgreSQL', () => {
  beforeAll(async () => {
    server = await startPostgres();
    const first = await server.database();
    await sql(first, `create role app superuser login password '${password}'`);
    writeFileSync(
      join(dirname(server.socket), 'data/pg_hba.conf'),
      'local all app scram-sha-256\nlocal all all trust\n',
    );
    await sql(first, 'select pg_reload_conf()');
  });
  afterAll(() => server.dispose());

  test('psql and a driver read unchanged, and nobody sees the password', async () => {
    const db = await database(readOnly);
    expect(await db.psql(['-c', '\\conninfo'])).toContain('SSL connection');
    expect(await db.psql(['-c', '\\d orders', '-c', '\\dt', '-c', 'copy orders to stdout'])).toMatch(
      /^id\|integer.*2\tb\n$/s,
    );
    const client = await db.open();
    for (const id of [1, 2]) {
      const { rows } = await client.query({ name: 'one', text: 'select id from orders where id = $1', values: [id] });
      expect(rows).toEqual([{ id }]);
    }
    expect((await client.query('select repeat(value, 20000) v from keys')).rows[0].v).toBe(
      '*'.repeat(password.length * 20_000),
    );
    await expect(client.query('select value::int from keys')).rejects.toThrow('"********');
    expect(JSON.stringify(db.broker)).not.toContain(password);
    expect(filesHolding(db.path, password).map(dirname)).toEqual([join(db.path, 'secrets')]);
    await expect(db.open(db.url.replace(/:[^:]+@/, ':guess@'))).rejects.toThrow('password');
    await expect(db.open(db.url.replace(/\w+$/, 'postgres'))).rejects.toThrow('and not "postgres"');
    await expect(db.open(`${db.url}?options=-c%20role=mandate`)).rejects.toThrow('cannot be set');
    expect(await db.verify('agent')).toMatchObject({ ok: true });
  });

  const hidden = [
    ['with gone as (delete from orders returning *) select * from gone'],
    ['select wipe()'],
    ['table wiping'],
    ['select 1; delete from orders'],
    ['commit; select wipe()'],
    ['begin read write', 'select wipe()', 'commit'],
    ['begin', 'select 1', 'commit and chain', 'select wipe()', 'commit'],
    ['begin', 'savepoint a', 'select 1', 'rollback to a', 'select wipe()', 'commit'],
    ['set default_transaction_read_only = off', 'select wipe()'],
    ['select loosen()', 'select wipe()'],
    ['begin', 'declare c cursor for select wipe()', 'fetch all from c', 'commit'],
    ['set standard_conforming_strings = off', "select 'a\\'' ; delete from orders; --'"],
    ["select confuse('off')", "select 'a\\'' ; commit; delete from orders; --'"],
  ];

  test('under read-only, no hidden write gets through, and each does without the broker', async () => {
    const db = await database(readOnly);
    for (const texts of hidden) {
      for (const queryMode of ['simple', 'extended']) {
        const client = await db.open();
        for (const text of texts) await client.query({ text, queryMode } as any).catch(() => undefined);
        await client.end();
        expect([texts, await db.notes()]).toEqual([texts, ['a', 'b']]);
      }
      const unguarded = await db.open(db.real);
      for (const text of texts) await unguarded.query(text);
      expect([texts, await db.notes()]).toEqual([texts, []]);
      await unguarded.query("insert into orders (note) values ('a'), ('b')");
    }
  });

  test('hand-made messages cannot swap a judged statement, or change how the next is read', async () => {
    const db = await database([{ ...readOnly[0], args: { text: { sql: { kinds: ['select', 'set'] } } } }]);
    const cursor = [message('Q', 'begin'), message('Q', 'declare c cursor for select wipe()')];
    const confused = "select 'a\\'' , note from orders --'";
    const attempts = [
      [[parse('delete from orders'), ...run(), sync], 'Refused'],
      [[...cursor, message('E', 'c', none, none), sync, message('Q', 'commit')], 'read-only transaction'],
      [[message('Q', 'prepare p as select 1'), ...run('p'), sync], 'does not exist'],
      [[parse('select 1', 'p'), sync, message('Q', 'deallocate p; prepare p as select wipe()')], 'Refused'],
      [[parse("select confuse('off')"), ...run(), parse(confused), ...run(), sync], "a\\' , note"],
      [[message('F', int32(1)), message('Q', "select 'usa' || 'ble'")], 'usable'],
      [[message('Q', Buffer.from('select 1\0; delete from orders\0'))], 'Refused'],
    ] as const;
    for (const [messages, answer] of attempts) expect(await byHand(db.url, ...messages)).toContain(answer);
    expect(await db.notes()).toEqual(['a', 'b']);
  });

  test('a refusal has a receipt, undoes its transaction or pipeline, and leaves the connection usable', async () => {
    const db = await database([{ ...readOnly[0], args: { text: { sql: { kinds: ['select', 'insert'] } } } }]);
    const client = await db.open();
    await expect(client.query('selec 1')).rejects.toMatchObject({
      code: '42601',
      message: expect.stringContaining('syntax error'),
    });
    expect((await db.receipts('agent')).at(-1)!.body).toMatchObject({ decision: 'deny', tool: 'sql' });
    const insert = (note: string) => client.query('insert into orders (note) values ($1)', [note]);
    await client.query('begin');
    await insert('lost');
    await expect(client.query('delete from orders where id = $1', [1])).rejects.toMatchObject({ code: '42501' });
    await expect(client.query('select 1')).rejects.toMatchObject({ code: '25P02' });
    await client.query('commit');
    await byHand(
      db.url,
      parse("insert into orders (note) values ('lost')"),
      ...run(),
      parse('drop table keys'),
      ...run(),
      sync,
    );

    await client.query('begin');
    for (const note of ['c', 'd']) {
      await client.query('select count(*) from orders');
      await insert(note);
    }
    await client.query('savepoint a');
    await expect(client.query('select wipe()')).rejects.toThrow('read-only');
    await client.query('rollback to a');
    await insert('e');
    await client.query('commit');
    await db.psql(['-c', 'copy orders (note) from stdin'], 'f\n');
    const copy = [
      parse('copy orders (note) from stdin'),
      ...run(),
      sync,
      message('d', Buffer.from('g\n')),
      message('c'),
      sync,
    ];
    expect(await byHand(db.url, ...copy, message('Q', "select 'la' || 'ter'"))).toContain('later');
    expect(await db.notes()).toEqual([...'abcdefg']);
    const bodies = (await db.receipts('agent')).map(({ body }) => body);
    expect(bodies.filter(({ kind }) => kind === 'outcome')).toHaveLength(
      bodies.filter(({ decision }) => decision === 'allow').length,
    );
  });

  test('the ready service reads and adds, and asks about the rest, bound to the exact parameters', async () => {
    const db = await database([], { ready: 'postgres' });
    const client = await db.open();
    await client.query("insert into orders (note) values ('c'); create index on orders (note)");
    await expect(client.query('select wipe()')).rejects.toThrow('read-only');
    const asking = [
      'drop table orders',
      'grant all on orders to public',
      'table pg_shadow',
      'insert into orders values (wipe())',
    ];
    for (const text of asking) await expect(client.query(text)).rejects.toThrow('approv');
    const remove = (id: number) => client.query('delete from orders where id = $1', [id]);
    await expect(remove(1)).rejects.toThrow('approv');
    const asked = (await db.receipts('agent')).filter(({ body }) => body.decision === 'ask').map(({ body }) => body);
    expect(asked.map(({ effect }) => effect)).toEqual(['destroy', 'access', 'credential', 'unknown', 'destroy']);
    await approve(db.home, asked.at(-1)!.approval as string, await db.home.keys.signer('principal'));
    await expect(remove(2)).rejects.toThrow('approv');
    await remove(1);
    expect(await db.notes()).toEqual(['b', 'c']);
  });

  test('a freeze cuts the connection and stops its statement', async () => {
    const db = await database(anything);
    const running = (await db.open()).query('select pg_sleep(60); select wipe()').catch(({ message }) => message);
    const sleeping = async () =>
      (await sql(db.direct, "select from pg_stat_activity where wait_event = 'PgSleep'")).rowCount;
    await expect.poll(sleeping, { timeout: 20_000 }).toBe(1);
    await castVote(db.home, 'agent', 'freeze', await db.home.keys.signer('principal'));
    expect(await running).toContain('terminated');
    await expect.poll(sleeping, { timeout: 20_000 }).toBe(0);
    await expect(db.open()).rejects.toThrow('frozen');
    expect(await db.notes()).toEqual(['a', 'b']);
  });
});
