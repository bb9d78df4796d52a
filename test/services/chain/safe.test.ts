import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { json } from 'node:stream/consumers';
import { concat, encodeFunctionData, type Hex, keccak256, pad, parseEther, zeroAddress } from 'viem';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { expect, onTestFinished, test } from 'vitest';
import { postBond } from '../../../src/services/chain/bond.js';
import { balanceOf, connect, send } from '../../../src/services/chain/network.js';
import { deploy, fund } from '../../../src/services/chain/principal.js';
import { openChainReader } from '../../../src/services/chain/reader.js';
import { createSafe } from '../../../src/services/chain/safe/local.js';
import { disabling, enabling } from '../../../src/services/chain/safe/module.js';
import { modulesOf, readSafe, safeAbi } from '../../../src/services/chain/safe/safe.js';
import { sendAsOwners } from '../../../src/services/chain/safe/transaction.js';
import { assetNamed, nativeCoin } from '../../../src/services/chain/terms/assets.js';
import { locateWallet, openWallet } from '../../../src/services/chain/wallet.js';
import { funded, issued, sharedChain, stranger } from './support.js';

const chain = sharedChain();
const read = (mandate) => openChainReader({ rpc: chain.rpc, tokens: { USD: chain.dollar.address } }).read(mandate);
const published = (path) => createRequire(import.meta.url)(`@safe-global/safe-smart-account/${path}.json`);

async function earlierSafe(version: string, owner: Hex) {
  const singleton = await chain.deploy(published('test/json/safeDeployment')[version]);
  const { bytecode } = published('build/artifacts/contracts/proxies/SafeProxy.sol/SafeProxy');
  const safe = await chain.deploy(concat([bytecode, pad(singleton)]), keccak256(owner));
  const args = [[owner], 1n, zeroAddress, '0x', zeroAddress, zeroAddress, 0n, zeroAddress] as const;
  const data = encodeFunctionData({ abi: safeAbi, functionName: 'setup', args });
  await chain.client.waitForTransactionReceipt({
    hash: await chain.control.sendUnsignedTransaction({ from: owner, to: safe, data }),
  });
  return safe;
}

test('two of three owners enable the mandate with the one prepared transaction, and remove it with another', async () => {
  const owners = [1, 2, 3].map(() => privateKeyToAccount(generatePrivateKey()));
  owners.sort((a, b) => (BigInt(a.address) < BigInt(b.address) ? -1 : 1));
  const safe = await createSafe(
    chain,
    owners.map(({ address }) => address),
    2,
  );
  await Promise.all([chain.giveGas(owners[0].address), chain.mint(safe, 5000)]);
  const { cli, alice, dollars, mandate, home, principal } = await issued(chain, (file) => {
    file.chain.safe = safe;
  });
  async function signPrepared(command) {
    const { to, value, data, operation } = JSON.parse((await cli(command, 'payouts')).stdout).transaction;
    const at = { address: safe, abi: safeAbi } as const;
    const terms = [to, BigInt(value), data, operation, 0n, 0n, 0n, zeroAddress, zeroAddress] as const;
    const nonce = await chain.client.readContract({ ...at, functionName: 'nonce' });
    const hash = await chain.client.readContract({
      ...at,
      functionName: 'getTransactionHash',
      args: [...terms, nonce],
    });
    const signatures = concat([await owners[0].sign({ hash }), await owners[2].sign({ hash })]);
    const call = encodeFunctionData({ ...at, functionName: 'execTransaction', args: [...terms, signatures] });
    await send(chain, owners[0], { to: safe, data: call });
  }
  const pay = (id) => cli('pay', 'payouts', 'alice', '40', '--id', id);
  const notEnabled = { code: 1, stderr: expect.stringContaining('The module is not enabled') };
  const wallet = await locateWallet(home, 'payouts', { rpc: chain.rpc });
  expect(await pay('1')).toMatchObject(notEnabled);
  await expect(deploy(wallet)).rejects.toThrow("Only the Safe's owners");
  await expect(sendAsOwners(wallet, (await enabling(wallet))!)).rejects.toThrow('needs 2 of its owners');

  await signPrepared('enable');
  await fund(wallet, nativeCoin, parseEther('1'));
  await chain.mint(principal, 1000);
  await postBond(wallet);
  await pay('1');
  expect([await dollars(alice), await dollars(safe)]).toEqual([40, 4960]);
  expect(await read(mandate)).toMatchObject({ state: 'live', bond: { amount: '1000' } });
  expect(await enabling(wallet)).toBeUndefined();

  await signPrepared('disable');
  expect(await pay('2')).toMatchObject(notEnabled);
  expect(await read(mandate)).toEqual({ time: expect.any(Number), state: 'suspended' });
  expect((await cli('recover', 'payouts', 'native')).stdout).toContain('to the Safe');
  expect(await balanceOf(chain, nativeCoin, safe)).toBeGreaterThan(parseEther('0.99'));
  expect(await dollars(alice)).toBe(40);
});

test.each(['safe130', 'safe141l2'])('on %s, new guardians replace the module, and no other module', async (version) => {
  await createSafe(chain, [stranger()], 1);
  const set = await funded(chain, async ({ chain: section }) => {
    section.safe = await earlierSafe(version, section.principal);
  });
  const safe = await readSafe(chain, set.wallet.treasury);
  const data = encodeFunctionData({ abi: safeAbi, functionName: 'enableModule', args: [chain.dollar.address] });
  await sendAsOwners(set.wallet, { safe, to: safe.address, data, operation: 0 });
  set.file.chain.guardians[0] = stranger();
  set.file.bond.arbiter = stranger();
  const next = await set.reissue();
  await sendAsOwners(next, (await enabling(next))!);
  expect(await modulesOf(chain, safe)).toEqual([next.account.address, chain.dollar.address]);
  await sendAsOwners(next, (await disabling(next))!);
  expect(await modulesOf(chain, safe)).toEqual([chain.dollar.address]);
});

test('the coin is paid from the Safe, and gas from the module', async () => {
  const { wallet, payer, alice } = await funded(
    chain,
    ({ scope, chain: section }) => {
      section.assets.ETH = { token: 'native', decimals: 18 };
      scope.spend.push({ asset: 'ETH', cap: 20 });
      scope.allow_calls[0].spend = { asset_from: 'asset', arg: 'amount' };
    },
    'a Safe',
  );
  const pay = (id) => payer.pay({ to: 'alice', amount: 15, asset: 'ETH', id });
  await expect(pay('1')).rejects.toThrow('The Safe holds 0 ETH');
  await fund(wallet, assetNamed(wallet.mandate, 'ETH'), parseEther('15'));
  await pay('1');
  expect(await balanceOf(chain, nativeCoin, alice)).toBe(parseEther('15'));
});

test.each<[string, (section) => unknown]>([
  ['has no Safe at', stranger],
  ['is an account of an unknown kind', () => chain.dollar.address],
  // It answers every call with one word of ones.
  ['is an account of an unknown kind', () => chain.deploy('0x675f195f5260205ff35f5260086018f3')],
  ['is a Safe of version "1.2.0"', ({ principal }) => earlierSafe('safe120', principal)],
])('a wrong chain.safe is named before anything is signed: %s', async (message, safe) => {
  const { home } = await issued(chain, async (file) => {
    file.chain.safe = await safe(file.chain);
  });
  await expect(enabling(await locateWallet(home, 'payouts', { rpc: chain.rpc }))).rejects.toThrow(message);
  await expect(openWallet(home, 'payouts', { rpc: chain.rpc })).rejects.toThrow(message);
});

test('a node that fails is never taken to say that a Safe is something else', async () => {
  const safe = await createSafe(chain, [stranger()], 1);
  const node = createServer(async (request, response) => {
    const { id, method, params } = (await json(request)) as any;
    const error = { code: -32603, message: 'Internal error' };
    const answer = method === 'eth_call' ? { error } : { result: await chain.client.request({ method, params }) };
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ id, ...answer }));
  }).listen(0, '127.0.0.1');
  await once(node, 'listening');
  onTestFinished(() => void node.close().closeAllConnections());
  const failing = await connect({ rpc: `http://127.0.0.1:${(node.address() as any).port}` }, 31337);
  await expect(readSafe(failing, safe)).rejects.toThrow('Internal error');
  expect(await readSafe(chain, safe)).toMatchObject({ threshold: 1 });
});

test('an owner of the Safe cannot be the session key', async () => {
  const { home } = await issued(chain, async ({ chain: section }) => {
    section.safe = await createSafe(chain, [section.principal, section.agent], 2);
  });
  await expect(enabling(await locateWallet(home, 'payouts', { rpc: chain.rpc }))).rejects.toThrow('owns the Safe');
});
