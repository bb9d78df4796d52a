import { parseGwei, zeroHash } from 'viem';
import { entryPoint08Address, formatUserOperation } from 'viem/account-abstraction';
import { expect, onTestFinished, test } from 'vitest';
import { Failure } from '../../../src/core/operation/errors.js';
import { balanceOf, connect } from '../../../src/services/chain/network.js';
import { statusOf } from '../../../src/services/status/status.js';
import { provider, seller, shopping, storm, type Trouble, tenBlocks } from './providers.js';
import { funded, sharedChain } from './support.js';

const chain = sharedChain();
const invoice = { to: 'alice', amount: 40, id: 'INV-1' };
const noLogs = (method) => (method === 'eth_getLogs' ? { result: [] } : undefined);
const seeds = Array.from({ length: Number(process.env.CHAIN_STORMS ?? 1) }, (_, at) => at + 1);

async function books({ home }) {
  const { unsettled, budgets } = await statusOf(home, 'payouts');
  return { counted: Number(budgets[0].used), open: unsettled.length };
}

/** A payment whose node dies as it is handed the transaction, having passed it on or not. */
async function interrupted(arrives: boolean) {
  const set = await funded(chain);
  let dead = false;
  const rpc = await provider(chain.rpc, async (method, params, ask) => {
    if (!dead && method === 'eth_sendRawTransaction' && arrives) await ask(method, params);
    dead ||= method === 'eth_sendRawTransaction';
    return dead ? 'drop' : undefined;
  });
  await expect((await set.payerAt({ rpc })).pay(invoice)).rejects.toThrow(/not confirmed.*does not answer.*same id/);
  const through = async (answer, timeout?) => set.payerAt({ rpc: await provider(chain.rpc, answer), timeout });
  return { ...set, through };
}

test('a node without the logs never causes a second payment, and one that shows ten blocks at a time finds the first', async () => {
  const set = await interrupted(true);
  await chain.control.mine({ blocks: 40 });
  await expect((await set.through(noLogs, 200)).pay(invoice)).rejects.toThrow('not confirmed');
  expect(await books(set)).toEqual({ counted: 40, open: 1 });
  expect(await (await set.through(tenBlocks)).pay(invoice)).toMatchObject({ repeated: true });
  expect(await (await set.through(noLogs)).pay(invoice)).toMatchObject({ repeated: true });
  expect([await set.dollars(set.alice), await books(set)]).toEqual([40, { counted: 40, open: 0 }]);
});

test.each(['nothing', 'another payment', 'time'])(
  'a payment that never arrived is paid and counted once, when %s came between',
  async (between) => {
    const set = await interrupted(false);
    if (between === 'another payment') await set.payer.pay({ to: 'bob', amount: 1, id: 'other' });
    if (between === 'time') await chain.control.increaseTime({ seconds: 400 });
    await chain.control.mine({ blocks: 30 });
    expect(await (await set.through(tenBlocks)).pay(invoice)).toMatchObject({ repeated: false });
    const counted = between === 'another payment' ? 41 : 40;
    expect([await set.dollars(set.alice), await books(set)]).toEqual([40, { counted, open: 0 }]);
  },
);

test('a payment counts only with its confirmations, and is sent again when its block is replaced', async () => {
  const set = await funded(chain);
  set.file.chain.confirmations = 3;
  await set.reissue();
  await expect((await set.payerAt({ timeout: 300 })).pay(invoice)).rejects.toThrow('not confirmed');
  expect([await set.dollars(set.alice), await books(set)]).toEqual([40, { counted: 40, open: 1 }]);
  await chain.client.request({ method: 'anvil_reorg', params: [1, []] } as any);
  expect(await set.dollars(set.alice)).toBe(0);
  const rpc = await provider(
    chain.rpc,
    async (method, _, ask) => void (method === 'eth_blockNumber' && (await ask('evm_mine'))),
  );
  await (await set.payerAt({ rpc })).pay(invoice);
  expect([await set.dollars(set.alice), await books(set)]).toEqual([40, { counted: 40, open: 0 }]);
});

test('a transaction that is stuck at its fees is outbid by the next try', async () => {
  const set = await funded(chain);
  await chain.control.setAutomine(false);
  onTestFinished(() => chain.control.setAutomine(true));
  await expect((await set.payerAt({ timeout: 1 })).pay(invoice)).rejects.toThrow('not confirmed');
  const rpc = await provider(chain.rpc, async (method, _, ask) => {
    if (method !== 'eth_getTransactionReceipt') return;
    await ask('evm_mine');
  });
  await chain.control.setNextBlockBaseFeePerGas({ baseFeePerGas: parseGwei('5') });
  await chain.control.mine({ blocks: 1 });
  expect(await set.dollars(set.alice)).toBe(0);
  await (await set.payerAt({ rpc, timeout: 20_000 })).pay(invoice);
  expect(await set.dollars(set.alice)).toBe(40);
});

test('an operation that is stuck at a bundler is outbid, and pays once though the first is what gets mined', async () => {
  const set = await funded(chain, (file) => {
    file.chain.fees = { cap: 0.1, per_day: 1 };
  });
  const offers: any[] = [];
  const bundler = await provider(chain.rpc, async (method, [operation]) => {
    if (method === 'eth_supportedEntryPoints') return { result: [entryPoint08Address] };
    if (method === 'eth_getUserOperationReceipt') return { result: null };
    const [preVerificationGas, callGasLimit, verificationGasLimit] = ['0x10000', '0x30000', '0x40000'];
    if (method === 'eth_estimateUserOperationGas')
      return { result: { preVerificationGas, callGasLimit, verificationGasLimit } };
    if (method !== 'eth_sendUserOperation') return undefined;
    if (offers.push(formatUserOperation(operation)) === 2) await set.force(offers[0]);
    return { result: zeroHash };
  });
  const payer = await set.payerAt({ bundler, timeout: 600 });
  await expect.poll(() => payer.pay(invoice), { timeout: 60_000 }).toHaveProperty('transaction');
  expect(offers[1].nonce).toBe(offers[0].nonce);
  expect(offers[1].maxFeePerGas).toBeGreaterThan((offers[0].maxFeePerGas * 11n) / 10n);
  expect([await set.dollars(set.alice), await books(set)]).toEqual([40, { counted: 40, open: 0 }]);
});

/** Each id has a power of two for its price, so the payee's balance shows which were paid, and any that was twice. */
async function inStorm(seed: number, start: (set, weather) => Promise<(at: number) => Promise<unknown>>) {
  const set = await funded(chain, shopping);
  set.file.chain.confirmations = 3;
  await set.reissue();
  const weather = await storm(chain, seed);
  const attempt = await start(set, weather);
  const node = await connect({ rpc: weather.sound }, 31337);
  const received = async () => Number(await balanceOf(node, chain.dollar, set.alice)) / 1e6;
  const ids = [0, 1, 2, 3];
  const finished = new Set<number>();
  const tryOne = (at) =>
    attempt(at).then(
      () => finished.add(at),
      (error) => expect(error).toBeInstanceOf(Failure),
    );
  for (let round = 0; round < 8; round++) {
    await tryOne(ids[Math.floor(weather.random() * ids.length)]);
    const paid = await received();
    expect(paid).toBeLessThanOrEqual(15);
    for (const at of finished) expect(paid & (2 ** at), `id ${at} is on record as paid`).not.toBe(0);
  }
  weather.calm = true;
  // A loaded machine can run out of the short time-out.
  for (let round = 0; round < 5; round++) for (const at of ids) if (round === 0 || !finished.has(at)) await tryOne(at);
  expect([await received(), await books(set)]).toEqual([15, { counted: 15, open: 0 }]);
  expect([...weather.seen]).toEqual(expect.arrayContaining(['lag', 'drop', 'limit']));
  expect((await set.verify('payouts')).ok).toBe(true);
}

test.each(seeds)(
  'through a provider that lags, drops, limits and reorganises, each id is paid once (seed %i)',
  (seed) =>
    inStorm(seed, async (set, { rpc }) => {
      const payer = await set.payerAt({ rpc, timeout: 1500 });
      return (at) => payer.pay({ to: 'alice', amount: 2 ** at, id: `id-${at}` });
    }),
  180_000,
);

test.each(seeds)(
  'so is each purchase, from a seller whose settlements fail or stay pending (seed %i)',
  (seed) =>
    inStorm(seed, async (set, weather) => {
      const troubles: Trouble[] = ['error', 'fails', 'pending', 'lands late', undefined];
      const trouble = () => (weather.calm ? undefined : troubles[Math.floor(weather.random() * troubles.length)]);
      const offers = Object.fromEntries([0, 1, 2, 3].map((at) => [`item${at}`, [set.alice, 2 ** at]]));
      const shop = await seller(chain, offers as any, { trouble, rpc: weather.sound });
      const payer = await set.payerAt({ rpc: weather.rpc, timeout: 1500 });
      return async (at) => {
        if (weather.random() < 0.5) await shop.held.shift()?.();
        await payer.buy({ url: `${shop.url}/item${at}`, id: `id-${at}` }).catch((error) => {
          if (!/was paid for this id/.test(error.message)) throw error;
        });
        const { unsettled } = await statusOf(set.home, 'payouts');
        if (unsettled.length > 0) throw new Failure('chain_unavailable', 'Some purchase is still open.');
      };
    }),
  180_000,
);
