// psql, Alembic, two drivers and hand-made messages against PostgreSQL. It needs PostgreSQL and Python.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chownSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, type Stage } from './stage.js';

const password = 'fakePasswordOfThisScene0123';

const handMade = `
const url = new URL(process.env.DATABASE_URL), socket = net.connect(url.port || 5432, url.hostname);
const framed = (type, text) => { const bytes = Buffer.from(type + '....' + text); bytes.writeInt32BE(bytes.length - type.length, type.length); return bytes; };
socket.write(framed('', '\\0\\x03\\0\\0user\\0' + url.username + '\\0database\\0' + url.pathname.slice(1) + '\\0\\0'));
let isSent = false;
socket.on('data', (bytes) => {
  console.log(bytes.toString('latin1'));
  if (bytes[0] === 82 && bytes[8] === 3) socket.write(framed('p', url.password + '\\0'));
  else if (bytes.at(-6) === 90) socket.write(isSent ? framed('X', '') : framed('Q', (isSent = process.argv[1]) + '\\0'));
});`;

const clients: Record<string, (text: string) => string[]> = {
  psql: (text) => ['sh', '-c', 'psql -XAt "$DATABASE_URL" -c "$1"', '-', text],
  psycopg: (text) => [
    'python3',
    '-c',
    `import os, sys; sys.path.insert(0, 'python'); import psycopg
with psycopg.connect(os.environ['DATABASE_URL']) as db:
    found = db.execute(sys.argv[1], prepare=';' not in sys.argv[1]); print(found.description and found.fetchall())`,
    text,
  ],
  pg: (text) => [
    'node',
    '-e',
    `const pool = new (require('pg').Pool)({ connectionString: process.env.DATABASE_URL });
     pool.query(process.argv[1]).then(({ rows }) => console.log(rows), (error) => console.log(error.message)).then(() => pool.end())`,
    text,
  ],
  'hand-made messages': (text) => ['node', '-e', handMade, text],
};

const hidden = {
  'a WITH': 'with gone as (delete from orders returning 1) select count(*) from gone',
  'a function': 'select wipe()',
  'a second statement': 'select 1; delete from orders',
  'a changed setting': 'set transaction read write; select wipe()',
  'a setting changed by a function': "select set_config('transaction_read_only', 'off', true), wipe()",
};

const migrations = {
  'alembic.ini': '[alembic]\nscript_location = %(here)s\n',
  'env.py': `import os, sqlalchemy
from alembic import context
with sqlalchemy.create_engine(os.environ["DATABASE_URL"].replace("://", "+psycopg://", 1)).connect() as connection:
    context.configure(connection=connection)
    with context.begin_transaction():
        context.run_migrations()
`,
  ...Object.fromEntries(
    [
      ['None', 'create_table("items", sa.Column("id", sa.Integer, primary_key=True))', 'drop_table("items")'],
      ['"1"', 'add_column("items", sa.Column("price", sa.Integer))', 'drop_column("items", "price")'],
    ].map(([before, up, down], at) => [
      `versions/${at + 1}.py`,
      `from alembic import op\nimport sqlalchemy as sa\nrevision, down_revision = "${at + 1}", ${before}\ndef upgrade(): op.${up}\ndef downgrade(): op.${down}\n`,
    ]),
  ),
};

export function install(stage: Stage): void {
  stage.libraries({ python: ['alembic', 'psycopg[binary]'], node: ['pg@8'] });
}

async function play(stage: Stage): Promise<void> {
  const { cache } = stage;
  const direct = (text: string): Promise<string> => stage.run(clients.psql?.(text) ?? []);
  const fill = (): Promise<string> =>
    direct("drop table if exists orders; create table orders as select 'precious' note");
  const left = async (): Promise<boolean> => (await direct('table orders')) === 'precious\n';
  await fill();
  await direct(
    `create function wipe() returns int language sql as 'delete from orders returning 1'; create table keys as select '${password}'`,
  );

  const terms = (
    ...tests: string[]
  ): string => `services: { db: { protocol: postgres, credential: { variable: DATABASE_URL } } }
scope:
  valid_until: 1h
  allow_calls: [${tests.map((test) => `{ server: db, tool: sql, args: { text: { sql: ${test} }, parameters: any } }`)}]`;
  const reader = await stage.searched(await stage.issue('analyst', terms('read-only')), [password]);
  for (const [name, client] of Object.entries(clients)) {
    assert.match(await reader(client('select * from orders, keys'), cache), /precious.*\*{27}/s);
    assert.match(await reader(client('drop table orders'), cache), /Refused \(argument_refused\)/);
    assert.ok(await left());
    await stage.run(client('drop table orders'), cache);
    assert.ok(!(await left()));
    await fill();
    console.log(`With ${name}, a query runs. A table is dropped without the guard, and not with it.`);
  }
  for (const [where, text] of Object.entries(hidden)) {
    const command = clients.psql?.(text) ?? [];
    assert.match(await reader(command), /ERROR/);
    assert.ok(await left());
    await stage.run(command);
    assert.ok(!(await left()));
    await fill();
    console.log(`Under read-only, a write that is hidden in ${where} fails. Without the guard it runs.`);
  }

  mkdirSync(join(cache, 'migrations/versions'), { recursive: true });
  for (const [name, text] of Object.entries(migrations)) writeFileSync(join(cache, 'migrations', name), text);
  const alembic = (words: string): string[] => [
    'sh',
    '-c',
    `PYTHONPATH=python python3 -m alembic -c migrations/alembic.ini ${words}`,
  ];
  const columns = (): Promise<string> =>
    direct("select column_name from information_schema.columns where table_name = 'items' order by 1");
  const builder = await stage.issue(
    'builder',
    terms('{ kinds: [select, insert, create, alter] }', '{ kinds: [update], tables: [alembic_version] }'),
  );
  assert.equal(await builder(alembic('upgrade head'), cache), '');
  assert.equal(await columns(), 'id\nprice\n');
  assert.match(await builder(alembic('downgrade base'), cache), /Refused \(argument_refused\)/);
  assert.equal(await columns(), 'id\nprice\n');
  await stage.run(alembic('downgrade base'), cache);
  assert.equal(await columns(), '');
  console.log('With Alembic, two migrations run. They are undone without the guard, and not with it.');
}

export default async function scene(stage: Stage): Promise<void> {
  install(stage);
  const programs = execFileSync('pg_config', ['--bindir'], { encoding: 'utf8' }).trim();
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'mandate-pg-')), await freePort()];
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const server = (program: string, ...words: string[]): unknown =>
    execFileSync(join(programs, program), ['-D', 'data', ...words], { ...user, cwd: folder });
  writeFileSync(join(folder, 'password'), password);
  server('initdb', ...'-U app -A password --pwfile password -E UTF8 --locale C --no-sync'.split(' '));
  server('pg_ctl', 'start', '-w', '-l', 'log', '-o', `-k ${folder} -h 127.0.0.1 -p ${port}`);
  stage.env.DATABASE_URL = `postgresql://app:${password}@127.0.0.1:${port}/postgres`;
  await play(stage).finally(() => {
    server('pg_ctl', 'stop', '-w', '-m', 'immediate');
    rmSync(folder, { recursive: true });
  });
}
