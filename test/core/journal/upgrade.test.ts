import { expect, test } from 'vitest';
import { sortable } from '../../../src/core/journal/keys.js';
import { bareLog, failureOf } from './support.js';

const named = (name: string) => ({ name, retention: '' });

/** A log as format 1 left it: sealed rows, no index, and some versions in its state. */
async function oldLog(state: object, tables: Record<string, object>) {
  const log = await bareLog();
  await log.journal.write((draft) => {
    for (const [name, rows] of Object.entries(tables))
      for (const [key, row] of Object.entries(rows)) draft.put({ ...named(name), unprotected: 'It is old.' }, key, row);
    draft.state = { ...draft.state, ...state, format: undefined };
  });
  const upgrade = () => log.journal.write((draft) => draft.state);
  return { ...log, upgrade, get: (name, key) => log.journal.read((view) => view.get(named(name), key)) };
}

test('an old log is read as it is, and its first write protects every table that does not opt out', async () => {
  const loose = [
    'card-band',
    'card-origin',
    'card-signature',
    'chain-account',
    'chain-ballots',
    'chain-nonce',
    'charged',
    'kept',
  ];
  const tables = Object.fromEntries(['call', 'call-session', ...loose, 'votes'].map((name) => [name, { a: 1, b: 2 }]));
  const { upgrade, get, sql } = await oldLog({}, tables);
  expect(await get('call', 'a')).toBe(1);
  const { format, indexedTo, tables: roots } = await upgrade();
  expect([format, indexedTo, Object.keys(roots!)]).toEqual([2, undefined, ['call', 'call-session', 'votes']]);
  sql("DELETE FROM records WHERE key = 'a'");
  expect([await get('votes', 'b'), await failureOf(get('votes', 'a'))]).toEqual([2, expect.stringMatching('tampered')]);
});

test('an upgrade goes on from the row at which it was cut off', async () => {
  const { upgrade, get } = await oldLog({ indexedTo: ['b', '1'] }, { a: { 2: 'a' }, b: { 1: 1, 2: 2 }, c: { 1: 3 } });
  await upgrade();
  expect([await get('a', '2'), await get('b', '2'), await get('c', '1')]).toEqual([undefined, 2, 3]);
});

test('spending whose rows were lost is booked from the old totals', async () => {
  const ledger = { [`a\t${sortable(1)}`]: '2', [`a\t${sortable(2)}`]: '5', [`b\t${sortable(1)}`]: '9' };
  const totals = { x: { version: 3, totals: { c: '1' } }, y: { version: 1, totals: { d: '4' } } };
  const old = { totals: { a: '5', b: '10' }, shards: { x: 3, y: 1 } };
  const { upgrade, journal } = await oldLog(old, { ledger, totals });
  expect(Object.keys(await upgrade()).sort()).toEqual(['format', 'indexedTo', 'log', 'mandates', 'tables', 'time']);
  const listed = (name) => journal.read(async (view) => (await view.list(named(name))).map(({ value }) => value));
  expect([await listed('ledger'), await listed('totals')]).toEqual([['2', '5', '9', '10', '1', '4'], []]);
});

test.each([{}, { x: { version: 2, totals: {} } }])('totals that were rolled back to %j are refused', async (totals) => {
  const { upgrade } = await oldLog({ shards: { x: 3 } }, { totals });
  expect(await failureOf(upgrade())).toMatch('a budget was rolled back');
});

test("a session's record that was rolled back, deleted or edited stays unreadable", async () => {
  const provenance = { sound: { version: 2 }, old: { version: 1 }, edited: { version: 2 } };
  const versions = { sound: 2, old: 2, gone: 2, edited: 2 };
  const { upgrade, get, sql } = await oldLog({ totals: {}, provenance: versions }, { provenance });
  sql("UPDATE records SET value = value || ' ' WHERE key = 'edited'");
  await upgrade();
  expect(await get('provenance', 'sound')).toEqual({ version: 2 });
  for (const key of ['old', 'gone', 'edited']) expect(await failureOf(get('provenance', key))).toMatch('tampered');
});
