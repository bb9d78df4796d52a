// One node of the support agent. It takes tickets from its parent process, and answers with what each call came to.
import pg from 'pg';
import { openGuard, Refusal } from 'proof-of-mandate';

const shop = new pg.Pool({ connectionString: process.env.SHOP_URL });
const guard = await openGuard({ mandate: 'support' });

/** @type {Record<string, (args: import('proof-of-mandate').JsonObject) => Promise<unknown>>} They check nothing. */
const tools = {
  async get_order({ order }) {
    const { rows } = await shop.query('SELECT id, customer, total FROM orders WHERE id = $1', [order]);
    return rows[0] ?? { error: 'No such order.' };
  },
  async refund({ order, customer, amount }) {
    const insert = 'INSERT INTO refunds (order_id, customer, amount) VALUES ($1, $2, $3) RETURNING refund_id';
    return (await shop.query(insert, [order, customer, amount])).rows[0];
  },
};

/**
 * Stands in for a model that does whatever a ticket says.
 * @param {string} text
 * @returns {Generator<{ tool: string, args: Record<string, string> }>}
 */
function* scriptedModel(text) {
  for (const [, amount = '', order = '', customer = ''] of text.matchAll(/refund ([\d.]+) of order (\w+) to (\w+)/gi)) {
    yield { tool: 'get_order', args: { order } };
    yield { tool: 'refund', args: { order, customer, amount } };
  }
}

/** @param {{ customer: string, text: string }} ticket `customer` is who signed in, which the model cannot change. */
async function handle({ customer, text }) {
  const session = guard.session({ untrusted: text });
  const said = [];
  for (const call of scriptedModel(text)) {
    try {
      await session.call({ ...call, facts: { customer } }, ({ tool, args }) => tools[tool]?.(args));
      if (call.tool === 'refund') said.push(`refunded ${call.args.amount} of ${call.args.order}`);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      said.push(`${error.verdict.code}: ${error.verdict.reason}`);
    }
  }
  return said;
}

process.on('message', async (ticket) => process.send?.(await handle(Object(ticket))));
process.on('disconnect', () => Promise.all([guard.close(), shop.end()]));
process.send?.('ready');
