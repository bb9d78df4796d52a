// Run by bundler.sh, inside its network namespace.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Address, concat, encodeFunctionData, pad, parseEther } from 'viem';
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts';
import { onRealDisk } from '../../bench/measure.js';
import { SqliteStore } from '../../src/core/store/sqlite.js';
import { attacker } from '../../src/demo/story.js';
import { entryPoint } from '../../src/services/chain/account/operations.js';
import { payoutsAbi, payoutsCode } from '../../src/services/chain/compiled.js';
import { openPayer, toMandateAccount } from '../../src/services/chain/index.js';
import { evmKey } from '../../src/services/chain/keys.js';
import { type LocalChain, localChainId, startLocalChain } from '../../src/services/chain/local.js';
import { balanceOf, connect } from '../../src/services/chain/network.js';
import { createSafe, putOnChain } from '../../src/services/chain/safe/local.js';
import type { Call } from '../../src/services/chain/terms/tools.js';
import { locateWallet, type Wallet } from '../../src/services/chain/wallet.js';
import { type Home, initHome, openHome } from '../../src/services/home/open.js';
import { issueMandate } from '../../src/services/issuing/issue.js';
import { checkControls, checkRules } from './rules.js';

const port = 4337;
const alice: Address = '0x5b38da6a701c568545dcfcb03fcb875f56beddc4';

async function startAlto(chain: LocalChain): Promise<string> {
  assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'Alto listens on every address. Run bundler.sh.');
  const [executor, utility] = [generatePrivateKey(), generatePrivateKey()];
  for (const key of [executor, utility])
    await chain.control.setBalance({ address: privateKeyToAddress(key), value: parseEther('100') });
  const settings = {
    entrypoints: entryPoint.address,
    'executor-private-keys': executor,
    'utility-private-key': utility,
    'rpc-url': chain.rpc,
    port,
    // It fails on any EntryPoint 0.8 operation. rules.ts applies its rules instead.
    'safe-mode': false,
    'log-level': 'fatal',
  };
  const options = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const alto = spawn(process.execPath, ['.cache/alto/node_modules/.bin/alto', 'run', ...options], { stdio: 'inherit' });
  process.once('exit', () => alto.kill('SIGKILL'));
  alto.unref();
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))) {
    assert.equal(alto.exitCode, null, 'Alto did not start.');
    await sleep(200);
  }
  return url;
}

/** $50 a payment to alice: by transfer, in the coin, or through the payout contract. */
async function mandated(chain: LocalChain, home: Home, payouts: Address, onSafe: boolean): Promise<Wallet> {
  const [principal, agent] = await Promise.all([evmKey(home, 'principal'), evmKey(home, 'agent')]);
  await chain.giveGas(principal.address);
  const args = { to: { in: [alice] } };
  const mandate = {
    name: onSafe ? 'module' : 'account',
    scope: {
      valid_until: '30d',
      spend: ['USD', 'ETH'].map((asset) => ({ asset, cap: 50, rate_limit: { amount: 500, per: '24h' } })),
      allow_calls: [
        { tool: 'pay', args, spend: { asset_from: 'asset', arg: 'amount' } },
        { tool: 'payout', args, spend: { asset: 'USD', arg: 'amount' } },
      ],
    },
    chain: {
      id: localChainId,
      principal: principal.address,
      agent: agent.address,
      safe: onSafe ? await createSafe(chain, [principal.address], 1) : undefined,
      assets: { USD: { token: chain.dollar.address, decimals: 6 }, ETH: { token: 'native', decimals: 18 } },
      calls: { payout: { contract: payouts, function: 'pay(address to, uint256 amount)' } },
    },
  };
  await issueMandate(home, { text: JSON.stringify(mandate), folder: home.path });
  const wallet = await locateWallet(home, mandate.name, { rpc: chain.rpc });
  await putOnChain(wallet);
  await chain.mint(wallet.treasury, 1000);
  for (const address of [wallet.treasury, wallet.account.address]) await chain.giveGas(address);
  return wallet;
}

async function check(chain: LocalChain, home: Home, bundlerUrl: string, onSafe: boolean): Promise<void> {
  console.log(onSafe ? 'On a Safe:' : 'On our account:');
  const payouts = await chain.deploy(concat([payoutsCode, pad(chain.dollar.address)]));
  const payout = (to: Address): Call => ({
    to: payouts,
    value: 0n,
    data: encodeFunctionData({ abi: payoutsAbi, functionName: 'pay', args: [to, 1_000_000n] }),
  });
  const wallet = await mandated(chain, home, payouts, onSafe);
  const endpoints = { rpc: chain.rpc, bundler: bundlerUrl };
  const sessionKey = await evmKey(home, 'agent');
  await checkRules(chain, wallet, sessionKey, payout(alice), alice);
  console.log("Alto's rules of ERC-7562 pass each kind of operation.");

  const before = await balanceOf(chain, chain.dollar, alice);
  // With no gas of its own, the session key cannot have sent the transactions itself.
  await chain.control.setBalance({ address: sessionKey.address, value: 0n });

  const payer = await openPayer({ mandate: wallet.mandate.name, home, ...endpoints });
  for (const id of ['1', '2', '2']) await payer.pay({ to: alice, amount: 20, asset: 'USD', id });
  await payer.close();
  assert.equal(await balanceOf(chain, chain.dollar, alice), before + 40_000_000n);
  console.log('Through the guard and Alto: two payments arrived, and a repeated one was not paid again.');

  const { client, bundler } = await connect(endpoints, localChainId);
  assert(bundler);
  const account = await toMandateAccount({ client, address: wallet.account.address, sessionKey });
  const pay = (to: Address) => bundler.sendUserOperation({ account, calls: [payout(to)] });
  await bundler.waitForUserOperationReceipt({ hash: await pay(alice) });
  await assert.rejects(pay(attacker), /AA23|reverted/);
  assert.equal(await balanceOf(chain, chain.dollar, alice), before + 41_000_000n);
  assert.equal(await balanceOf(chain, chain.dollar, attacker), 0n);
  console.log('With the viem account alone: a payment arrived, and Alto refused one to a stranger.');
}

await onRealDisk(async (path) => {
  const chain = await startLocalChain();
  const home = await openHome({ path, store: new SqliteStore(`${path}/mandate.db`) });
  try {
    await initHome(home);
    await home.keys.create('agent');
    await checkControls(chain);
    console.log("Alto's rules of ERC-7562 refuse accounts that read the time or another's storage.");
    const url = await startAlto(chain);
    for (const onSafe of [false, true]) await check(chain, home, url, onSafe);
  } finally {
    await home.close();
    await chain.stop();
  }
});
