// What stands between a wallet and a real chain, in front of the local one.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { serve } from '@hono/node-server';
import { x402Facilitator } from '@x402/core/facilitator';
import { toFacilitatorEvmSigner } from '@x402/evm';
import { ExactEvmScheme as Settling } from '@x402/evm/exact/facilitator';
import { ExactEvmScheme as Selling } from '@x402/evm/exact/server';
import { paymentMiddleware, x402ResourceServer } from '@x402/hono';
import { Hono } from 'hono';
import { createWalletClient, http, publicActions, toHex } from 'viem';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { onTestFinished } from 'vitest';
import type { LocalChain } from '../../../src/services/chain/local.js';

export const rpcError = (message: string, code = -32000) => ({ error: { code, message } });

/** `answer` gives a JSON-RPC result or error, an HTTP status, `drop`, or nothing to let the request through. */
export async function provider(rpc: string, answer: (method: string, params: any[], ask) => unknown) {
  const ask = async (method, params = []) => {
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
    return (await fetch(rpc, { method: 'POST', body, headers: { 'content-type': 'application/json' } })).json();
  };
  const server = createServer(async (request, response) => {
    try {
      const { id, method, params = [] } = JSON.parse(await text(request));
      const given: any = (await answer(method, params, ask)) ?? (await ask(method, params));
      if (given === 'drop') response.destroy();
      else if (typeof given === 'number') response.writeHead(given).end();
      else response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...given, jsonrpc: '2.0', id }));
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as any).port}`;
}

export const tenBlocks = (method, [range]) =>
  method === 'eth_getLogs' && range.toBlock - range.fromBlock >= 10
    ? rpcError('You can make eth_getLogs requests with up to a 10 block range.', -32600)
    : undefined;

/** The answer of a node that lacks the last few blocks. */
async function behind(blocks: number, method, params, ask) {
  const head = Number((await ask('eth_blockNumber')).result) - blocks;
  if (method === 'eth_blockNumber') return { result: toHex(head) };
  const at = { eth_getBlockByNumber: 0, eth_call: 1, eth_getTransactionCount: 1, eth_getBalance: 1 }[method];
  if (at !== undefined) {
    if (params[at].blockHash) {
      const { result } = await ask('eth_getBlockByHash', [params[at].blockHash, false]);
      return Number(result?.number) <= head ? ask(method, params) : rpcError('header for hash not found');
    }
    if (Number(params[at]) > head) return at ? rpcError('header not found') : { result: null };
    return ask(method, params.with(at, params[at].startsWith('0x') ? params[at] : toHex(head)));
  }
  const answer = await ask(method, params);
  const known = (item) => !(Number(item?.blockNumber) > head);
  if (method === 'eth_getLogs' && answer.result) return { result: answer.result.filter(known) };
  return method === 'eth_getTransactionReceipt' && !known(answer.result) ? { result: null } : answer;
}

/** A provider that lags, drops and limits, before a chain that grows and replaces its last one or two blocks. `sound` has no faults. */
export async function storm(chain: LocalChain, seed: number) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const weather = { calm: false, random, seen: new Set<string>(), rpc: '', sound: '' };
  const happens = (what: string, chance: number) => !weather.calm && random() < chance && weather.seen.add(what);
  const floor = Number(await chain.client.getBlockNumber());
  // anvil does not keep a reorganisation apart from other requests, or from its own mining.
  await chain.control.setAutomine(false);
  onTestFinished(() => chain.control.setAutomine(true));
  let turn: Promise<unknown> = Promise.resolve();
  const inTurn = (step) =>
    provider(chain.rpc, (method, params, ask) => {
      const mining = async (name, args) => {
        const answer = await ask(name, args);
        if (name === 'eth_sendRawTransaction') await ask('evm_mine');
        return answer;
      };
      const answer = turn.then(() => step(method, params, mining));
      turn = answer.catch(() => {});
      return answer;
    });
  weather.sound = await inTurn((method, params, ask) => ask(method, params));
  weather.rpc = await inTurn(async (method, params, ask) => {
    const isWaiting = /blockNumber|Receipt/.test(method);
    if (isWaiting && Number((await ask('eth_blockNumber')).result) > floor + 2 && happens('fork', 0.12)) {
      await ask('anvil_reorg', [random() < 0.5 ? 1 : 2, []]);
    } else if (/blockNumber|BlockByNumber/.test(method) && !Number(params[0])) await ask('evm_mine');
    if (happens('limit', 0.04)) return random() < 0.5 ? 429 : rpcError('rate limit exceeded', -32005);
    if (happens('drop', method === 'eth_sendRawTransaction' ? 0.4 : 0.03)) {
      if (random() < 0.5) await ask(method, params);
      return 'drop';
    }
    if (method === 'eth_sendRawTransaction' && happens('swallow', 0.15)) return { result: toHex(0, { size: 32 }) };
    if (method === 'eth_getLogs' && happens('no logs', 0.5)) return { result: [] };
    const lag = Math.min(1 + Math.floor(random() * 6), Number((await ask('eth_blockNumber')).result) - floor);
    return (
      tenBlocks(method, params as any) ??
      (happens('lag', 0.15) ? behind(lag, method, params, ask) : ask(method, params))
    );
  });
  return weather;
}

export type Trouble = 'error' | 'fails' | 'pending' | 'lands late' | undefined;

/** The protocol's own middleware and facilitator, settling on the local chain. `trouble` is asked at each paid request. */
export async function seller(
  chain: LocalChain,
  offers: Record<string, [payTo: string, dollars: number, asset?: string]>,
  { trouble = (): Trouble => undefined, goods = 'the goods', rpc = chain.rpc } = {},
) {
  const network = 'eip155:31337';
  const account = privateKeyToAccount(generatePrivateKey());
  await chain.giveGas(account.address);
  const client = createWalletClient({ account, chain: chain.client.chain, transport: http(rpc), pollingInterval: 50 });
  const signer = toFacilitatorEvmSigner({ ...client.extend(publicActions), address: account.address } as any);
  const facilitator = new x402Facilitator().register(network, new Settling(signer));
  const shop = { url: '', requests: 0, payments: [] as any[], held: [] as (() => Promise<unknown>)[] };
  let present: Trouble;
  const server = new x402ResourceServer({
    verify: (payment, terms) => facilitator.verify(payment, terms),
    async settle(payment, terms) {
      shop.payments.push(payment);
      const settle = () => facilitator.settle(payment, terms);
      if (!present) return settle();
      if (present === 'pending') await settle();
      if (present === 'lands late') shop.held.push(settle);
      const errorReason = present === 'fails' ? 'transaction_failed' : 'settlement_pending';
      return { success: false, errorReason, network, transaction: toHex(1, { size: 32 }) };
    },
    getSupported: async () => facilitator.getSupported() as any,
  }).register(network, new Selling());
  const routes = Object.entries(offers).map(([path, [payTo, dollars, asset = chain.dollar.address]]) => {
    const price = { asset, amount: String(dollars * 1e6), extra: { name: 'Test Dollar', version: '1' } };
    const accepts = { scheme: 'exact', network, payTo, price, maxTimeoutSeconds: 864_000 };
    return [`GET /${path}`, { accepts, extensions: { terms: { info: { edition: 7 } } } }];
  });
  const app = new Hono()
    .use((_, next) => {
      shop.requests += 1;
      return next();
    })
    .use(paymentMiddleware(Object.fromEntries(routes), server))
    .get('*', (c) => {
      present = trouble();
      return present === 'error' ? c.text('broken', 500) : c.text(goods);
    });
  const listening = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  await once(listening, 'listening');
  onTestFinished(() => void listening.close());
  shop.url = `http://127.0.0.1:${(listening.address() as any).port}`;
  return shop;
}

/** Lets a mandate's file fetch from sellers on this machine. */
export function shopping(file: any) {
  file.scope.allow_calls.push({ tool: 'fetch', args: { url: { matches: 'http://127\\.0\\.0\\.1:\\d+/\\w+' } } });
  file.private_addresses = ['127.0.0.0/8'];
}
