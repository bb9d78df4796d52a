import { expect, test } from 'vitest';
import { approveRegister, proposeRegister, showRegister } from '../../../src/defences/records/change.js';
import { readRegister } from '../../../src/defences/records/csv.js';
import { day, mandateWith, shop, usd } from './support.js';

const terms = { key: 'id', columns: ['id', 'account', 'day_limit'], approvers: 1 };
const read = (text: string) => [...readRegister(text, 'v.csv', terms, ['day_limit']).values()];
const clean = 'id,account,day_limit\nacme,0012,50.5\n"b,o",0034,\n';

test.for([
  clean,
  `\uFEFF${clean.replaceAll('\n', '\r\n')},,\r\n\r\n`,
  clean.replaceAll('\n', '\r'),
  'sep=;\nID;Note;Day Limit;Account;\nacme;x;50.50;" 0012";\nb,o;;;0034;',
  'id\taccount\tday_limit\n acme \t0012\t50.5\nb,o\t0034\t\n',
])('a register as a spreadsheet saves it has the same rows: %j', (text) => {
  expect(read(text)).toEqual([
    { id: 'acme', account: '0012', day_limit: '50.5' },
    { id: 'b,o', account: '0034', day_limit: '' },
  ]);
});

test.for([
  ['', /:1: the file is empty/],
  ['id,iban,day_limit\n', /:1: there is no column "account"/],
  ['id,account,Account,day_limit\n', /two columns "account"/],
  [`${clean}cog,1.23457E+15,5`, /:4: account is .* Format the column as text/],
  [`${clean}cog,7,"1,200"`, /:4: day_limit is "1,200", which is not a plain amount/],
  [`${clean}cog,7,1,200`, /:4: this row has 4 cells/],
  [`${clean}Total,,50.5`, /:4: this row is a spreadsheet's total/],
  [`${clean}cog,7`, /:4: this row has 2 cells/],
  [`${clean}ACME,7,5`, /:4: the id "ACME" is also on line 2/],
  [`${clean},7,5`, /:4: this row has no id/],
  [`${clean}cog,7\u200b7,5`, /cannot be seen/],
  [`${clean}"cog,7,5`, /Quote Not Closed/],
] as const)('a register that could be misread names the cause: %j', ([text, cause]) => {
  expect(() => read(text)).toThrow(cause);
});

test('a vendor may be called Total', () => {
  expect(read(`${clean}Total,7,5`)).toHaveLength(3);
});

test('a row changes only by the approvers, with their reasons, after its cooling-off', async () => {
  const rule = {
    tool: 'pay',
    spend: usd,
    args: { vendor: { same_as: 'vendors.id' }, account: { same_as: 'vendors.account' } },
    total: { by: 'vendor', per: '1d', at_most: 'vendors.day_limit' },
  };
  const registers = { vendors: { ...terms, approvers: 2, reason: 'required', cooling_off: '1d' } };
  const { run, home, principal, clock, last, receipts, verify } = await shop(async ({ keys }) =>
    mandateWith(rule, { registers, approvers: [(await keys.create('carol')).did, (await keys.create('dan')).did] }),
  );
  const [carol, dan] = [await home.keys.signer('carol'), await home.keys.signer('dan')];
  const pay = (account: string, amount = 1, vendor = 'acme') => run('pay', { vendor, account, amount });
  const propose = (text: string, by = principal) =>
    proposeRegister(home, 'shop', 'vendors', { text, file: 'v.csv' }, by);
  const sign = ({ digest }: any, by = carol, reason = 'Called back') =>
    approveRegister(home, 'shop', 'vendors', { digest, reason }, by);
  const enact = async (text: string) => {
    const proposal = await propose(text);
    for (const person of [carol, dan]) await sign(proposal, person);
  };

  const first = await propose(clean);
  await expect(propose(clean, await home.keys.create('stranger'))).rejects.toThrow(/Only the principal or an approver/);
  await expect(sign(first, principal)).rejects.toThrow(/Only an approver/);
  await expect(sign(first, carol, ' ')).rejects.toThrow(/needs a reason/);
  expect([await sign(first), await sign(first), await pay('0012')]).toEqual([
    { lacking: 1 },
    { lacking: 1 },
    'record_missing',
  ]);
  await sign(first, dan);
  expect([await pay('12'), await pay('0034'), await pay('0034', 1, 'b,o'), await pay('0012', 50)]).toEqual([
    'record_mismatch',
    'record_mismatch',
    'record_mismatch',
    'ran',
  ]);
  expect((await receipts('shop'))[last.verdict.cites[0]]!.body).toMatchObject({ kind: 'register', action: 'changed' });
  expect(await pay('0012')).toBe('record_used');
  expect(await propose(clean)).toBeUndefined();

  const swapped = await propose(clean.replace('0012', '0666'));
  await sign(swapped);
  const moved = await propose(clean.replace('0012', '0099'));
  expect(moved!.changes).toMatchObject([{ old: { account: '0012' }, new: { account: '0099' } }]);
  await expect(sign(swapped, dan)).rejects.toThrow(/No change/);
  expect(await sign(moved, dan)).toEqual({ lacking: 1 });
  await sign(moved);
  clock.advance(day - 1);
  expect([await pay('0012', 0.1), await pay('0099', 0.1)]).toEqual(['ran', 'record_mismatch']);
  expect(last.verdict.reason).toMatch(/A change to that row takes effect at/);
  clock.advance(1);
  expect([await pay('0012'), await pay('0099')]).toEqual(['record_mismatch', 'ran']);

  await enact('id,account,day_limit');
  expect(await pay('0099')).toBe('record_missing');
  expect((await showRegister(home, 'shop', 'vendors')).rows).toEqual([]);
  await enact(clean);
  expect(await pay('0012')).toBe('record_missing');
  await verify('shop');
});
