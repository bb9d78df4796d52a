import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { parseEther } from 'viem';
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { draftOperation, handleOpsCall, sign } from '../../../src/services/chain/account/operations.js';
import { claimedTime, encodeExecute } from '../../../src/services/chain/account/smart-account.js';
import { evmKey } from '../../../src/services/chain/keys.js';
import { type LocalChain, startLocalChain } from '../../../src/services/chain/local.js';
import { balanceOf, mine } from '../../../src/services/chain/network.js';
import { openPayer } from '../../../src/services/chain/payer.js';
import { createSafe, putOnChain } from '../../../src/services/chain/safe/local.js';
import { locateWallet } from '../../../src/services/chain/wallet.js';
import type { AccountReport } from '../../../src/services/guardians/account.js';
import { act } from '../../../src/services/guardians/act.js';
import { localDesk } from '../../../src/services/guardians/desk.js';
import { initHome } from '../../../src/services/home/open.js';
import { scratchHome } from '../../support/home.js';

export const stranger = () => privateKeyToAddress(generatePrivateKey());

/** One real chain for a file's tests. Each test gets an account of its own on it. */
export function sharedChain() {
  const chain = {} as LocalChain;
  beforeAll(async () => void Object.assign(chain, await startLocalChain()));
  afterAll(() => chain.stop());
  return chain;
}

export const kinds = ['its own account', 'a Safe'] as const;

/** An issued mandate: $50 a payment and $500 a day, to alice or bob. `edit` changes its file first. */
export async function issued(chain: LocalChain, edit: (file: any) => unknown = () => {}) {
  const scratch = await scratchHome();
  const { home } = scratch;
  await initHome(home);
  const names = ['principal', 'session', 'notary', 'breaker', 'g1', 'g2', 'g3'];
  const dids = await Promise.all(names.map(async (name) => (await home.keys.ensure(name)).did));
  const keys = await Promise.all(names.map((name) => evmKey(home, name)));
  const [principal, agent, notary, breaker, ...guardians] = keys.map(({ address }) => address);
  await Promise.all(keys.map(({ address }) => chain.giveGas(address)));
  const payees = { alice: stranger(), bob: stranger() };
  const file: any = {
    name: 'payouts',
    guardians: { quorum: 2, members: dids.slice(4) },
    bond: { asset: 'USD', amount: 1000 },
    scope: {
      valid_until: '30d',
      spend: [{ asset: 'USD', cap: 50, rate_limit: { amount: 500, per: '24h' } }],
      allow_calls: [{ tool: 'pay', args: { to: { in: ['alice', 'bob'] } }, spend: { asset: 'USD', arg: 'amount' } }],
    },
    chain: {
      id: 31337,
      ...{ principal, agent, notary, breaker, guardians, payees },
      assets: { USD: { token: chain.dollar.address, decimals: 6 } },
    },
  };
  await edit(file);
  const mandate = await scratch.issue(file);
  const cli = (...args: string[]) => scratch.cli(['chain', ...args], { env: { MANDATE_RPC_URL: chain.rpc } });
  const dollars = async (holder) => Number(await balanceOf(chain, chain.dollar, holder)) / 1e6;
  return { ...scratch, ...payees, file, mandate, principal, sessionKey: keys[1], cli, dollars };
}

/** The same, with its account deployed and holding $1,000 and gas. */
export async function funded(chain: LocalChain, edit?: (file: any) => unknown, kind: string = kinds[0]) {
  const set = await issued(chain, async (file) => {
    if (kind === 'a Safe') file.chain.safe = await createSafe(chain, [file.chain.principal], 1);
    await edit?.(file);
  });
  const { home, sessionKey } = set;
  const wallet = await locateWallet(home, 'payouts', { rpc: chain.rpc });
  const { address } = wallet.account;
  await putOnChain(wallet);
  await chain.mint(wallet.treasury, 1000);
  await chain.control.setBalance({ address, value: parseEther('10') });
  const payerAt = async (endpoints = {}) => {
    const payer = await openPayer({ mandate: 'payouts', home, rpc: chain.rpc, ...endpoints });
    onTestFinished(() => payer.close());
    return payer;
  };
  /** A signed operation that goes around the guard. */
  const forge = async (call, key = sessionKey) =>
    sign(wallet, await draftOperation(wallet, address, encodeExecute(call, await claimedTime(chain.client))), key);
  const force = (operation) =>
    mine(wallet, sessionKey, { ...handleOpsCall(operation, sessionKey.address), gas: 900_000n });
  const reissue = async () => {
    await set.issue(set.file);
    return locateWallet(home, 'payouts', { rpc: chain.rpc });
  };
  /** Each guardian's vote or renewal, at the guard and on the account. Resolves to what the last did to the account. */
  const guardians = async (action, ...names: string[]) => {
    let account: AccountReport | undefined;
    for (const name of names) {
      const place = { home, endpoints: { rpc: chain.rpc } };
      const motion = action === 'renew' ? action : { action };
      ({ account } = await act(place, localDesk(home, 'payouts'), motion, await home.keys.signer(name)));
    }
    return account;
  };
  return { ...set, guardians, wallet, address, payer: await payerAt(), payerAt, forge, force, reissue };
}

/** A node in front of the real one. `fault` can drop a request before it is passed on, or its answer after. */
export async function faultyNode(rpc: string, fault: (method: string) => 'before' | 'after' | undefined) {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const when = fault(JSON.parse(body).method);
    if (when === 'before') return response.destroy();
    const answer = await fetch(rpc, { method: 'POST', body, headers: { 'content-type': 'application/json' } });
    if (when === 'after') return response.destroy();
    response.setHeader('content-type', 'application/json').end(await answer.text());
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as any).port}`;
}
