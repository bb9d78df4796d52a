import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { expect, onTestFinished, test } from 'vitest';
import { castVote } from '../../../src/core/standing/votes.js';
import { anchor } from '../../../src/services/chain/anchor.js';
import { postBond, withdrawBond } from '../../../src/services/chain/bond.js';
import { evmKey } from '../../../src/services/chain/keys.js';
import { explained } from '../../../src/services/chain/network.js';
import { resumePoint, watchAttempts } from '../../../src/services/chain/oracle.js';
import { deploy } from '../../../src/services/chain/principal.js';
import { openChainReader } from '../../../src/services/chain/reader.js';
import { chainStatus } from '../../../src/services/chain/status.js';
import { compileIssue } from '../../../src/services/chain/terms/compile.js';
import { transferCall } from '../../../src/services/chain/terms/tools.js';
import { act, locateWallet } from '../../../src/services/chain/wallet.js';
import { statusOf } from '../../../src/services/status/status.js';
import { provider, rpcError } from './providers.js';
import { funded, issued, sharedChain, stranger } from './support.js';

const chain = sharedChain();
const reader = () => openChainReader({ rpc: chain.rpc, tokens: { usd: chain.dollar.address } });

async function oracle(wallet, noteErrors = true) {
  const seen: string[] = [];
  const abort = new AbortController();
  const watching = watchAttempts(wallet, {
    signal: abort.signal,
    from: await resumePoint(wallet),
    onAttempt: ({ error }) => seen.push(error),
    onTrip: () => seen.push('tripped'),
    onError: (error) => noteErrors && seen.push(String(error)),
  });
  const stop = () => {
    abort.abort();
    return watching;
  };
  onTestFinished(stop);
  return { stop, saw: (...events) => expect.poll(() => seen, { timeout: 60_000 }).toEqual(events) };
}

test('no attempt hides from the oracle in a replaced block, behind a later payment or while it is down', async () => {
  const { home, forge, force, payer } = await funded(chain);
  const theft = (amount) => forge(transferCall(chain.dollar, stranger(), amount));
  let [requests, blind] = [0, false];
  const rpc = await provider(chain.rpc, () =>
    blind || ++requests % 7 === 0 ? rpcError('header not found') : undefined,
  );
  const wallet = await locateWallet(home, 'payouts', { rpc });
  const first = await oracle(wallet, false);
  const fork = await chain.control.snapshot();
  await chain.control.mine({ blocks: 2 });
  await force(await theft(1n));
  await first.saw('PayeeRefused');
  blind = true;
  await chain.control.revert({ id: fork });
  await force(await theft(2n));
  await chain.control.mine({ blocks: 4 });
  blind = false;
  await first.saw('PayeeRefused', 'PayeeRefused');
  await first.stop();

  await force(await theft(3n));
  await payer.pay({ to: 'alice', amount: 1, id: 'takes its nonce' });
  await (await oracle(wallet, false)).saw('PayeeRefused');
});

test('the oracle carries a freeze of the guard to the account, and one of the account to the guard', async () => {
  const { wallet, home, guardians } = await funded(chain);
  const { saw, stop } = await oracle(wallet);
  for (const name of ['g1', 'g2']) await castVote(home, 'payouts', 'freeze', await home.keys.signer(name));
  await saw('tripped');
  await stop();
  expect(await guardians('unfreeze', 'g1', 'g2')).toMatchObject({ state: 'live' });
  await oracle(wallet);
  for (const name of ['g1', 'g2']) await act(wallet, await evmKey(home, name), 'voteToFreeze', []);
  await expect.poll(async () => (await statusOf(home, 'payouts')).state, { timeout: 60_000 }).toBe('frozen');
});

test('the oracle counts only distinct attempts by the session key, and the thaw needs a new key', async () => {
  const set = await funded(chain, (file) => {
    file.breaker = { denials: 3, within: '1h' };
  });
  const { wallet, forge, force, file, home, alice, bob } = set;
  const theft = (amount) => transferCall(chain.dollar, stranger(), amount);
  const oldPayment = await forge(transferCall(chain.dollar, bob, 1n));
  await force(oldPayment);
  file.scope.allow_calls[0].args.to.in = ['alice'];
  await deploy(await set.reissue());

  const { saw } = await oracle(wallet);

  const first = await forge(theft(1n));
  for (const operation of [
    oldPayment,
    await forge(theft(1n), privateKeyToAccount(generatePrivateKey())),
    first,
    first,
  ]) {
    expect((await force(operation)).status).toBe('reverted');
  }
  await force(await forge(transferCall(chain.dollar, alice, 51_000_000n)));
  await saw('PayeeRefused', 'OverCap');
  expect((await chainStatus(wallet)).state).toBe('live');
  await force(await forge(theft(2n)));
  await saw('PayeeRefused', 'OverCap', 'PayeeRefused', 'tripped');
  expect((await force(await forge(transferCall(chain.dollar, alice, 1n)))).status).toBe('reverted');

  expect((await set.guardians('unfreeze', 'g1'))?.todo).toContain('it is retired');
  await home.keys.create('session-2');
  file.chain.agent = (await evmKey(home, 'session-2')).address;
  await chain.giveGas(file.chain.agent);
  await set.reissue();
  await set.guardians('unfreeze', 'g1', 'g2');
  await set.payer.pay({ to: 'alice', amount: 5, id: '1' });
  expect([await set.dollars(alice), await set.dollars(set.address)]).toEqual([5, 994.999999]);
  expect((await set.verify('payouts')).ok).toBe(true);
});

test('a counterparty counts a bond only in a token that they name, and not under notice', async () => {
  const { wallet, mandate, principal } = await funded(chain);
  expect(await reader().read(mandate)).toEqual({ time: expect.any(Number), state: 'live' });
  await chain.mint(principal, 2000);
  await postBond(wallet);
  await postBond(wallet);
  expect(await reader().read(mandate)).toMatchObject({ bond: { asset: 'USD', amount: '1000' } });
  expect(await openChainReader({ rpc: chain.rpc, tokens: { USD: stranger() } }).read(mandate)).not.toHaveProperty(
    'bond',
  );
  await withdrawBond(wallet);
  expect(await reader().read(mandate)).not.toHaveProperty('bond');
  await expect(explained(withdrawBond(wallet))).rejects.toThrow('The bond is locked for another');
});

test('an account that holds other terms under the same id is not live for a counterparty', async () => {
  const { wallet, mandate, home } = await funded(chain);
  const [agent, terms, rules, budgets] = compileIssue(mandate);
  const looser = rules.map((rule) => ({ ...rule, shape: { ...rule.shape, anyPayee: true } }));
  await act(wallet, await evmKey(home, 'principal'), 'issue', [agent, terms, looser, budgets]);
  expect(await reader().read(mandate)).toMatchObject({ state: 'suspended' });
  expect([await deploy(wallet), await deploy(wallet)]).toEqual(['updated', 'unchanged']);
  expect(await reader().read(mandate)).toMatchObject({ state: 'live' });
  expect(await reader().read((await issued(chain)).mandate)).toBeUndefined();
});

test('the notary anchors a log that grew, and a false anchor blocks it only until its key is replaced', async () => {
  const { wallet, payer, home, file, reissue } = await funded(chain);
  const first = await anchor(wallet);
  await payer.pay({ to: 'alice', amount: 51, id: '1' }).catch(() => {});
  const second = await anchor(wallet);
  expect(second.size).toBe(first.size + 1);
  expect((await chainStatus(wallet)).anchored).toEqual(second);
  await payer.pay({ to: 'alice', amount: 1, id: '2' });
  await act(wallet, await evmKey(home, 'notary'), 'anchor', [BigInt(second.size + 1), `0x${first.root}`]);
  await expect(anchor(wallet)).rejects.toMatchObject({ code: 'store_tampered' });

  await home.keys.create('notary-2');
  file.chain.notary = (await evmKey(home, 'notary-2')).address;
  await chain.giveGas(file.chain.notary);
  const replaced = await reissue();
  await deploy(replaced);
  expect(await anchor(replaced)).toEqual((await chainStatus(replaced)).anchored);
});
