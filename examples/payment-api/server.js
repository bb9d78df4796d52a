// A payment API that serves only requests with a permit. It knows nothing of the agent's store.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { honoPermits, memoryReplays, redisReplays } from 'proof-of-mandate/verify';
import { routes } from './routes.js';

const { values: options } = parseArgs({
  options: {
    principal: { type: 'string', multiple: true, default: [] },
    port: { type: 'string', default: '8402' },
    audience: { type: 'string' },
    redis: { type: 'string' },
    key: { type: 'string' },
    orders: { type: 'string' },
    bond: { type: 'string' },
    arbiter: { type: 'string', multiple: true },
    claimant: { type: 'string' },
    rpc: { type: 'string', default: 'http://127.0.0.1:8545' },
    dollar: { type: 'string', default: '' },
  },
});

/** @param {string} url */
async function sharedReplays(url) {
  const { createClient } = await import('@redis/client');
  // Without the offline queue, an outage is a prompt refusal and not a request that hangs.
  const client = createClient({ url, disableOfflineQueue: true });
  await client.on('error', (error) => console.error(`Redis: ${error.message}`)).connect();
  return redisReplays((command) => client.sendCommand(command));
}

/**
 * Anyone is welcome who has staked so many dollars with an arbiter that we accept.
 * @param {string} amount
 */
async function bondedStrangers(amount) {
  const { openChainReader } = await import('proof-of-mandate/chain');
  return {
    principals: /** @type {const} */ ('any'),
    bond: { asset: 'USD', amount },
    arbiters: options.arbiter,
    claimant: options.claimant,
    chain: openChainReader({ rpc: options.rpc, tokens: { USD: options.dollar } }),
  };
}

/** @param {string} name A key in the seller's own home. */
async function ownKey(name) {
  const { openHome } = await import('proof-of-mandate');
  const home = await openHome();
  return home.keys.signer(name).finally(() => home.close());
}

const customers = options.bond ? await bondedStrangers(options.bond) : { principals: options.principal };
const signer = options.key ? await ownKey(options.key) : undefined;
const replays = options.redis ? await sharedReplays(options.redis) : memoryReplays();

/** @type {Hono<{ Variables: { permit: import('proof-of-mandate/verify').Permitted } }>} */
const app = new Hono();

/** @type {Record<string, unknown>[]} */
const ledger = [];

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(options.port) }, ({ port }) => {
  const address = `http://127.0.0.1:${port}`;
  const demands = { audience: options.audience ?? address, ...customers, routes, replays, signer };
  app.get('/ledger', (c) => c.json(ledger));
  app.post('/payments', honoPermits(demands), async (c) => {
    const { agent, operation, receipt, evidence } = c.get('permit');
    const { to, amount, invoice } = operation.args;
    if (invoice && ledger.some((paid) => paid.invoice === invoice)) return c.json({ error: 'paid already' }, 409);
    const payment = { id: ledger.length + 1, to, amount: String(amount), invoice, agent: agent.did, receipt };
    ledger.push(payment);
    if (options.orders) await writeFile(join(options.orders, `order-${payment.id}.json`), JSON.stringify(evidence));
    return c.json(payment, 201);
  });
  console.log(address);
});
