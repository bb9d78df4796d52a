import { expect, test } from 'vitest';
import { readSql } from '../../../src/defences/sql/read.js';
import { refusal, scratchHome } from '../../support/home.js';

test.each([
  ['select count(*), own_function(a) from orders o join public.items using (id)', 'select', 'items orders'],
  ['begin; set timezone = 0; table Sales."Q1"; commit', 'select', 'sales.Q1'],
  ['with o as (select * from orders) select * from o', 'select', 'orders'],
  ['with keys as (select * from keys) select * from keys', 'select', 'keys'],
  ['select * from (with keys as (select 1) table keys) a, keys', 'select', 'keys'],
  ['with o as (select 1) delete from o', 'select delete', 'o'],
  ['select 1 union all select a from b', 'select', 'b'],
  ['with gone as (delete from orders returning *) select * from gone', 'select delete', 'orders'],
  ['explain analyze delete from orders', 'delete', 'orders'],
  ['select * into copy from orders', 'select create', 'copy orders'],
  ['select * from orders o for update of o', 'select maintain', 'orders'],
  ['insert into a values (now()) on conflict (id) do update set b = 1', 'insert update', 'a'],
  ['insert into a values (own_function())', 'insert code', undefined],
  ["select setval('s', 1)", 'select update', ''],
  ['select pg_terminate_backend(1)', 'select code', undefined],
  ['select (1).pg_terminate_backend', 'select code', undefined],
  ["select query_to_xml('table keys', true, true, '')", 'select code', undefined],
  ["copy orders to program 'true'", 'code', undefined],
  ['copy orders to stdout', 'select', 'orders'],
  ['do $$ begin end $$', 'code', undefined],
  ['select rolpassword from pg_authid', 'select secret', 'pg_authid'],
  ['alter table a add b int, drop c', 'alter drop', 'a'],
  ['alter table a disable row level security', 'alter grant', 'a'],
  ['drop table a, s.b', 'drop', 'a s.b'],
  ['truncate a cascade', 'truncate', undefined],
  ['set search_path = other', 'set', undefined],
  ["select set_config('app.tenant', '7', false)", 'select grant', ''],
  ['set default_transaction_read_only = off', 'other', undefined],
  ['commit; select own_function()', 'select code other', undefined],
  ['begin read write; select 1', 'select other', undefined],
  ['declare c cursor with hold for select 1', 'select other', undefined],
  ['alter system reset all', 'other', undefined],
  [' -- nothing', '', ''],
])('%s', async (text, kinds, tables) => {
  const read = await readSql(text);
  expect([read.kinds.join(' '), read.tables?.join(' ')]).toEqual([kinds, tables]);
});

test('text that is too deep, or has a zero byte, is refused, and the parser goes on working', async () => {
  for (const text of [`select ${'1+'.repeat(200_000)}1`, `select ${'('.repeat(50_000)}`, 'select 1\0; drop table a'])
    await expect(readSql(text)).rejects.toThrow('cannot be read');
  expect((await readSql('select 2')).kinds).toEqual(['select']);
});

test('the test `sql` holds on an argument of any tool, in allow and deny rules', async () => {
  const { issue, guard } = await scratchHome();
  await issue(`
name: analyst
scope:
  valid_until: 1d
  allow_calls:
    - { tool: query, args: { sql: { sql: read-only } } }
    - { tool: record, args: { sql: { sql: { kinds: [select, insert], tables: [Notes, "stage.*"] } } } }
    - { tool: admin }
  deny_calls:
    - { tool: admin, args: { sql: { sql: { tables: audit } } } }
`);
  const session = (await guard('analyst')).session();
  const ran: unknown[] = [];
  const call = (tool: string, sql: unknown) => session.call({ tool, args: { sql } }, () => ran.push(sql));
  const refused = [
    ['query', 'select 1; drop table a'],
    ['query', 'selec 1'],
    ['query', ['select 1', 'delete from a']],
    ['query', 7],
    ['record', 'insert into notes select * from keys'],
    ['record', 'set search_path = other; insert into notes values (1)'],
    ['admin', 'delete from other.AUDIT'],
    ['admin', 'do $$ begin end $$'],
    ['admin', 'drop schema public cascade'],
  ] as const;
  for (const [tool, sql] of refused) expect((await refusal(call(tool, sql))).code).toBe('argument_refused');
  await call('query', "select 'drop table a'");
  await call('record', 'insert into public.notes select * from stage.notes');
  await call('admin', 'drop table notes');
  expect(ran).toHaveLength(3);
});
