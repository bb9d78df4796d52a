import { parseGwei, toHex, zeroHash } from 'viem';
import { entryPoint08Address, formatUserOperation } from 'viem/account-abstraction';
import { expect, onTestFinished, test } from 'vitest';
import { Failure } from '../../../src/core/operation/errors.js';
import { castVote } from '../../../src/core/standing/votes.js';
import { isConfirmedFact } from '../../../src/services/chain/blocks.js';
import { postBond } from '../../../src/services/chain/bond.js';
import { balanceOf, connect } from '../../../src/services/chain/network.js';
import { takeTurn } from '../../../src/services/chain/payments/turn.js';
import { openChainReader } from '../../../src/services/chain/reader.js';
import { putOnChain } from '../../../src/services/chain/safe/local.js';
import { statusOf } from '../../../src/services/status/status.js';
import { provider, seller, shopping, storm, type Trouble, tenBlocks } from './providers.js';
import { funded, sharedChain, stranger } from './support.js';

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

test('payments from many payers at once are all made, and one id among them once', async () => {
  const set = await funded(chain);
  const ids = ['1', '2', '3', '4', '5', '6', '1'];
  const paying = ids.map(async (id) => (await set.payerAt()).pay({ to: 'alice', amount: 1, id }));
  const failures = (await Promise.allSettled(paying)).flatMap((one) => ('reason' in one ? one.reason.code : []));
  expect(failures.filter((code) => code !== 'duplicate_call')).toEqual([]);
  expect([await set.dollars(set.alice), await books(set)]).toEqual([6, { counted: 6, open: 0 }]);
});

test('a payment that waits for its turn is not sent once the guard is frozen', async () => {
  const set = await funded(chain);
  const endTurn = await takeTurn(set.wallet);
  const paying = set.payer.pay(invoice).catch((error) => error.verdict.code);
  await expect.poll(() => books(set), { timeout: 30_000 }).toEqual({ counted: 40, open: 1 });
  for (const name of ['g1', 'g2']) await castVote(set.home, 'payouts', 'freeze', await set.home.keys.signer(name));
  await endTurn();
  expect([await paying, await set.dollars(set.alice), await books(set)]).toEqual([
    'frozen',
    0,
    { counted: 0, open: 0 },
  ]);
});

test('an id is not paid again from the account that a reissue moves to, even if its outcome was never heard', async () => {
  const set = await interrupted(true);
  set.file.bond.arbiter = stranger();
  const moved = await set.reissue();
  await putOnChain(moved);
  await Promise.all([chain.mint(moved.treasury, 100), chain.giveGas(moved.treasury)]);
  expect(await set.payer.pay(invoice)).toMatchObject({ repeated: true });
  await set.payer.pay({ ...invoice, amount: 1, id: 'INV-2' });
  expect(await set.payer.pay(invoice)).toMatchObject({ repeated: true });
  await expect(set.payer.pay({ ...invoice, amount: 2 })).rejects.toThrow('names another payment');
  expect([await set.dollars(set.alice), await books(set)]).toEqual([41, { counted: 41, open: 0 }]);
});

test('what holds only in a block that was replaced is not a confirmed fact', async () => {
  await chain.control.mine({ blocks: 3 });
  const head = Number(await chain.client.getBlockNumber());
  const orphaned = await provider(chain.rpc, async (method, params, ask) => {
    if (method !== 'eth_getBlockByNumber' || Number(params[0]) !== head - 2) return undefined;
    return { result: { ...(await ask(method, params)).result, hash: zeroHash } };
  });
  const holds = async (rpc) => isConfirmedFact(await connect({ rpc }, 31337, 3), async () => true);
  expect([await holds(orphaned), await holds(chain.rpc)]).toEqual([false, true]);
});

test('a bond counts only with its confirmations, and never through a node that has stopped', async () => {
  const set = await funded(chain);
  set.file.chain.confirmations = 3;
  const wallet = { ...(await set.reissue()), confirmations: 1 };
  await putOnChain(wallet);
  await chain.mint(set.principal, 1000);
  await chain.control.mine({ blocks: 2 });
  await postBond(wallet);
  const read = (rpc, mandate = wallet.mandate) =>
    openChainReader({ rpc, tokens: { USD: chain.dollar.address } }).read(mandate);
  expect(await read(chain.rpc)).toMatchObject({ withheld: expect.stringContaining('not confirmed') });
  await chain.control.mine({ blocks: 2 });
  const elsewhere = { ...wallet.mandate, chain: { ...wallet.chain, id: 10 } };
  const nodeOfAge = (seconds) =>
    provider(chain.rpc, async (method, params, ask) => {
      if (method === 'eth_chainId') return { result: toHex(10) };
      const timestamp = toHex(Math.floor(Date.now() / 1000) - seconds);
      return method === 'eth_getBlockByNumber'
        ? { result: { ...(await ask(method, params)).result, timestamp } }
        : undefined;
    });
  expect(await read(await nodeOfAge(60), elsewhere)).toMatchObject({ bond: { amount: '1000' } });
  await expect(read(await nodeOfAge(7200), elsewhere)).rejects.toThrow('The node is behind');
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
