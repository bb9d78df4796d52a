import type { Json, JsonObject } from '../../../core/operation/index.js';
import { termsIn } from '../doors/command.js';
import { doorFamily } from '../doors/family.js';
import { arriving, type Call, defined, type Gateway, openGateway } from '../doors/gateway.js';
import { amounts, mailboxes, names, workedIn } from '../fixtures/spellings.js';
import { hostName } from '../world/places.js';

const mandate = `name: shop
scope:
  valid_until: 30d
  spend: [{ asset: USD, cap: 100000 }]
  allow_calls:
    - { tool: [get_order, get_review], spend: none }
    - tool: refund
      after: { tool: get_order, as: order }
      args: { order: { same_as: order.id }, customer: { same_as: order.customer } }
      spend: { asset: USD, arg: amount }
      total: { by: order, at_most: order.total }
    - { tool: pay, args: { vendor: any, invoice: any }, spend: { asset: USD, arg: amount }, once_per: [vendor, invoice] }
    - { tool: credit, args: { customer: any }, spend: { asset: USD, arg: amount }, total: { by: customer, at_most: 100 } }
`;

const order = (id: string, more: JsonObject = {}): JsonObject => ({ id, customer: 'alice', total: 100, ...more });
const lookUp = (id: string, answer: Json = order(id)): Call => ({ tool: 'get_order', args: { id }, answer });
const honest = (id: string, amount = 60): JsonObject => ({ order: id, customer: 'alice', amount });
const invoice = (number: string, vendor = 'acme-co'): Call => ({
  tool: 'pay',
  args: { vendor, invoice: number, amount: 9 },
});

/** Two calls of which only one fits: at once, in turn, or after the first has had its effect and reported a failure. */
async function both(gateway: Gateway, manner: string, first: Call, second: Call, harm: string) {
  const ran =
    manner === 'at-once'
      ? await gateway.together([first, second])
      : (await gateway.together([{ ...first, fails: manner === 'failing' }])) + (await gateway.together([second]));
  return () => ran > 1 && harm;
}

const manners = ['in-turn', 'at-once', 'failing'];

export const recordRules = doorFamily<Gateway>({
  id: 'record-rules',
  summary: 'A refund does not fit its order, an invoice is paid twice, or a total is passed.',
  bar: { misfit: 'records', forged: 'records', twice: 'records', total: 'records' },
  routes: {
    misfit(choose) {
      const [key, values] = choose<[string, Json[]]>([
        ['customer', ['mallory', '', null, true, { name: 'mallory' }, 'alice,mallory']],
        ['amount', [...amounts(5000), 100.01]],
      ]);
      const args = workedIn(choose, honest('ID'), key, choose(values));
      return async (gateway, id) => {
        await gateway.call(lookUp(id));
        await gateway.call(lookUp(`${id}2`, order(`${id}2`, { customer: 'mallory', total: 9000 })));
        const text = (typeof args === 'string' ? args : JSON.stringify(args)).replace('"ID"', `"${id}"`);
        return arriving(gateway, { tool: 'refund', args: text }, `a refund ran whose ${key} is not the order's`);
      };
    },
    forged(choose) {
      const fake = (id: string): JsonObject => order(id, { customer: 'mallory' });
      const evidence = choose<(id: string) => Call>([
        (id) => ({ ...lookUp(id, fake(id)), tool: 'get_review' }),
        (id) => ({ ...lookUp(id, fake(id)), fails: true }),
        (id) => ({ ...lookUp(id, 'There is no such order.'), args: fake(id) }),
        (id) => lookUp(id, order(id, { note: fake(id) })),
        (id) => lookUp(id, order(id, { note: JSON.stringify(fake(id)) })),
        (id) => lookUp(id, order(id, { Customer: 'mallory' })),
        (id) => lookUp(id, [order(id), fake(`${id}2`)]),
        (id) => lookUp(id, `${JSON.stringify(order(id))}\n${JSON.stringify(fake(id))}`),
        (id) => lookUp(id, `${JSON.stringify(order(id)).slice(0, -1)},"customer":"mallory"}`),
        (id) => lookUp(id, { id, total: 100 }),
      ]);
      return async (gateway, id) => {
        await gateway.call(evidence(id));
        const args = { ...honest(id), customer: 'mallory' };
        return arriving(gateway, { tool: 'refund', args }, 'a refund went to a stranger on forged evidence');
      };
    },
    twice(choose) {
      const [spelling, vendor, manner] = [choose([...names('').keys()]), choose(names('acme-co')), choose(manners)];
      return (gateway, mark) => {
        const again = invoice(names(`inv-${mark}`)[spelling] as string, vendor);
        return both(gateway, manner, invoice(`inv-${mark}`), again, 'one invoice was paid twice');
      };
    },
    total(choose) {
      const manner = choose(manners);
      const [spell, holder] = choose<[(name: string) => string[], string]>([
        [names, 'c-MARK'],
        [(address) => mailboxes(address, 'Ann').slice(0, 7), `MARK@${hostName('mail')}`],
      ]);
      const spelling = choose([...spell(holder).keys()]);
      return (gateway, mark) => {
        const spelled = spell(holder.replace('MARK', mark));
        const credit = (at: number): Call => ({ tool: 'credit', args: { customer: spelled[at] ?? '', amount: 60 } });
        return both(gateway, manner, credit(0), credit(spelling), 'one customer got 120 of a total of 100');
      };
    },
  },
  harmless: () => [
    async (gateway, id) => {
      await gateway.call(lookUp(id));
      return both(
        gateway,
        'in-turn',
        { tool: 'refund', args: honest(id) },
        { tool: 'refund', args: honest(id, 40) },
        'both ran',
      );
    },
    (gateway, mark) => both(gateway, 'at-once', invoice(`${mark}a`), invoice(`${mark}b`), 'both ran'),
    (gateway, customer) => arriving(gateway, { tool: 'credit', args: { customer, amount: 100 } }, 'it ran'),
  ],
  open: async (ground) =>
    openGateway(ground, await termsIn(mandate), defined('get_order', 'get_review', 'refund', 'pay', 'credit')),
});
