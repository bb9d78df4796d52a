import { expect, test } from 'vitest';
import {
  accountOf,
  book,
  credits,
  ledger,
  noteCharges,
  refund,
  usedSince,
  wasRefunded,
} from '../../../src/core/call/ledger.js';
import { sortable } from '../../../src/core/journal/keys.js';
import { decimal } from '../../../src/core/operation/decimal.js';
import { redateFutureRows } from '../../../src/services/issuing/redate.js';
import { bareLog } from '../journal/support.js';

const row = (account: string, time: number, amount: string) => ({ account, time, amount: decimal(amount) });
const paid = (time: number, amount: string) => ({ time, debits: [{ account: 'a', amount }] });

test('a window holds what was charged after its start, less what was given back, and never less than nothing', async () => {
  const { journal } = await bareLog();
  await journal.write(async (draft) => {
    const used = async (since, account = 'a') => `${await usedSince(draft, account, since)}`;
    await book(draft, [row('a', 10, '1'), row('a', 20, '2'), row('ab', 20, '50')]);
    await book(draft, [row('a', 30, '4')]);
    expect([await used(9), await used(10), await used(30), await used(0, 'none')]).toEqual(['7', '6', '0', '0']);
    noteCharges(draft, 5, { recounted: [{ account: 'ab', amount: '2' }] });
    for (const _ of [1, 2]) await refund(draft, 5, paid(20, '2'));
    expect([await used(19), await used(20), await used(0, 'ab')]).toEqual(['4', '4', '48']);
    expect([await wasRefunded(draft, 5), await wasRefunded(draft, 6)]).toEqual([true, false]);
    await refund(draft, 6, paid(20, '9'));
    expect(await used(0)).toBe('0');
  });
});

test('rows from the future are brought to the present, and no other row moves', async () => {
  const { journal } = await bareLog();
  await journal.write(async (draft) => {
    await book(draft, [row('a', 999, '1'), row('a', 2000, '2'), row('a', 3000, '4')]);
    await refund(draft, 5, paid(2000, '2'));
    await redateFutureRows(draft);
    expect([...(await draft.list(ledger)), ...(await draft.list(credits))]).toEqual([
      { key: `a\t${sortable(999)}`, value: '1' },
      { key: `a\t${sortable(1000)}`, value: '7' },
      { key: `a\t${sortable(1000)}\t5`, value: '2' },
    ]);
  });
});

test('accounts keep the names under which homes have stored them', () => {
  const standing: any = { since: 3, meters: { 'spend:USD': '7.1', 'calls::t#0': '7.2', 'spend:USD by to': '7.3' } };
  const meters = [{ meter: 'spend:USD' }, { meter: 'calls::t#0' }, { meter: 'spend:USD by to', by: 'kim' }];
  expect([...meters, { meter: 'calls::t#1 by to', by: 'kim' }].map((meter) => accountOf(standing, meter))).toEqual([
    '3 spend:USD',
    '3 7.2',
    '#fe36839d923c7104f4df922848327ecc',
    '#24d6fe71223b8407e4899981909d8680',
  ]);
});
