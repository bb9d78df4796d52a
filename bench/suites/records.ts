import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { issueMandate, openGuard, openHome } from '../built.js';
import { onRealDisk, type Row, type Suite, timeTogether, within } from '../measure.js';
import { pay, payouts } from '../payments.js';

const command = join(import.meta.dirname, '../../dist/mandate.js');

/** The plain mandate, with its budget, but held to records in place of its list of payees. */
const heldTo = (name: string, args: string, more: string): string =>
  payouts.replace('payouts', name).replace('{ to: { in: [alice, bob] }, memo: any }', args) + more;

const mandates = [
  payouts,
  heldTo(
    'orders',
    '{ to: { same_as: order.id }, memo: { same_as: order.customer }, amount: { at_most: order.total } }',
    '      after: { tool: get_order, as: order }\n    - { tool: get_order, spend: none }\n',
  ),
  heldTo(
    'vendors',
    '{ to: { same_as: vendors.id }, memo: { same_as: vendors.account }, amount: { at_most: vendors.most } }',
    'registers: { vendors: { key: id, columns: [account, most] } }\n',
  ),
];

async function measure(folder: string, count: number, rounds: number): Promise<Row[]> {
  const path = join(folder, 'home');
  const home = await openHome({ path, databaseUrl: '' });
  try {
    for (const text of mandates) await issueMandate(home, { text });
    const sessionOf = async (mandate: string) => (await openGuard({ mandate, home })).session();
    const [plain, orders, vendors] = [
      await sessionOf('payouts'),
      await sessionOf('orders'),
      await sessionOf('vendors'),
    ];
    const ids = Array.from({ length: count }, (_, at) => `r${at}`);
    for (let at = 0; at < count; at += 500) {
      const lookUp = (id: string) =>
        orders.call({ tool: 'get_order', args: { id } }, () => ({ id, customer: `of ${id}`, total: 50 }));
      await Promise.all(ids.slice(at, at + 500).map(lookUp));
    }
    const file = join(folder, 'vendors.csv');
    writeFileSync(file, ['id,account,most', ...ids.map((id) => `${id},of ${id},50`)].join('\n'));
    const env = { ...process.env, MANDATE_HOME: path, MANDATE_DATABASE_URL: '' };
    const register = (verb: string, last: string): string =>
      execFileSync(process.execPath, [command, 'register', verb, 'vendors', 'vendors', last], {
        env,
        encoding: 'utf8',
        maxBuffer: 1 << 28,
      });
    register('approve', register('load', file).trim().slice(-32));

    let turn = 0;
    // Each call is for another record, so that no cache helps.
    const held = (session: typeof plain) => () => {
      turn += 7919;
      const to = ids[turn % count];
      return session.call({ tool: 'pay', args: { to, amount: 12.5, memo: `of ${to}` } }, () => 'sent');
    };
    const times = await timeTogether({ plain: () => pay(plain), after: held(orders), register: held(vendors) }, rounds);
    const many = count.toLocaleString('en');
    return [
      within(1.3, `Call with \`after\`, ${many} earlier orders`, times.after, 'a plain durable call', times.plain),
      within(1.3, `Call with a register of ${many} rows`, times.register, 'a plain durable call', times.plain),
    ];
  } finally {
    await home.close();
  }
}

const suite: Suite = async ({ quick }) => {
  const rows: Row[] = [];
  for (const count of quick ? [200] : [200, 100_000])
    rows.push(...(await onRealDisk((folder) => measure(folder, count, quick ? 300 : 2000))));
  return rows;
};

export default suite;
