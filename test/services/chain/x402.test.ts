import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { x402Facilitator } from '@x402/core/facilitator';
import { toFacilitatorEvmSigner } from '@x402/evm';
import { ExactEvmScheme as Settling } from '@x402/evm/exact/facilitator';
import { ExactEvmScheme as Selling } from '@x402/evm/exact/server';
import { paymentMiddleware, x402ResourceServer } from '@x402/hono';
import { Hono } from 'hono';
import { createWalletClient, publicActions } from 'viem';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { expect, onTestFinished, test } from 'vitest';
import { chainStatus } from '../../../src/services/chain/status.js';
import { refusal } from '../../support/home.js';
import { funded, sharedChain, stranger } from './support.js';

const chain = sharedChain();
const network = 'eip155:31337';

/** The protocol's own middleware and facilitator, settling on the local chain. */
async function seller(offers: Record<string, [payTo: string, dollars: number, asset?: string]>) {
  const account = privateKeyToAccount(generatePrivateKey());
  await chain.giveGas(account.address);
  const client = createWalletClient({
    account,
    chain: chain.client.chain,
    transport: chain.transport,
    pollingInterval: 50,
  });
  const signer = toFacilitatorEvmSigner({ ...client.extend(publicActions), address: account.address } as any);
  const facilitator = new x402Facilitator().register(network, new Settling(signer));
  const server = new x402ResourceServer({
    verify: (payment, terms) => facilitator.verify(payment, terms),
    settle: (payment, terms) => facilitator.settle(payment, terms),
    getSupported: async () => facilitator.getSupported() as any,
  }).register(network, new Selling());
  const routes = Object.entries(offers).map(([path, [payTo, dollars, asset = chain.dollar.address]]) => {
    const price = { asset, amount: String(dollars * 1e6), extra: { name: 'Test Dollar', version: '1' } };
    return [`GET /${path}`, { accepts: { scheme: 'exact', network, payTo, price, maxTimeoutSeconds: 864_000 } }];
  });
  const app = new Hono()
    .use(paymentMiddleware(Object.fromEntries(routes), server))
    .get('*', (c) => c.text('the goods'));
  const listening = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  await once(listening, 'listening');
  onTestFinished(() => void listening.close());
  return `http://127.0.0.1:${(listening.address() as any).port}`;
}

test('an x402 resource is bought once, out of the same budget', async () => {
  const { payer, cli, wallet, dollars, alice } = await funded(chain);
  const url = `${await seller({ report: [alice, 2.5] })}/report`;
  expect(await cli('buy', 'payouts', url, '--id', 'r1')).toMatchObject({ code: 0, stdout: 'the goods' });
  await expect(payer.buy({ url, id: 'r1' })).rejects.toThrow('was used before');
  expect(await dollars(alice)).toBe(2.5);
  expect((await chainStatus(wallet)).assets).toEqual([{ asset: 'USD', balance: '997.5', left: '497.5' }]);
});

test('a seller who is too dear, unlisted or wants another token gets nothing', async () => {
  const { payer, dollars, alice, address } = await funded(chain);
  const shop = await seller({ dear: [alice, 51], unlisted: [stranger(), 1], other: [alice, 1, stranger()] });
  const buy = (id) => payer.buy({ url: `${shop}/${id}`, id });
  expect(await refusal(buy('dear'))).toMatchObject({ code: 'over_cap' });
  expect(await refusal(buy('unlisted'))).toMatchObject({ code: 'argument_refused' });
  await expect(buy('other')).rejects.toMatchObject({ code: 'not_in_scope' });
  expect(await (await buy('free')).text()).toBe('the goods');
  expect(await dollars(address)).toBe(1000);
});
