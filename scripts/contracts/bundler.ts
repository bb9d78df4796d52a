// Run by bundler.sh, inside its network namespace.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { encodeFunctionData, parseEther } from 'viem';
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts';
import { onRealDisk } from '../../bench/measure.js';
import { type Home, openHome } from '../../src/core/journal/home.js';
import { SqliteStore } from '../../src/core/store/sqlite.js';
import { setStage } from '../../src/demo/stage.js';
import { attacker } from '../../src/demo/story.js';
import { entryPoint } from '../../src/services/chain/account/operations.js';
import { payoutsAbi } from '../../src/services/chain/compiled.js';
import { openPayer, toMandateAccount } from '../../src/services/chain/index.js';
import { evmKey } from '../../src/services/chain/keys.js';
import { type LocalChain, localChainId, startLocalChain } from '../../src/services/chain/local.js';
import { balanceOf, connect } from '../../src/services/chain/network.js';
import { payeeAddress } from '../../src/services/chain/terms/tools.js';

const port = 4337;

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
    // Alto's own check of the bundling rules fails on any EntryPoint 0.8 operation. A test reads the trace instead.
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

async function check(chain: LocalChain, home: Home): Promise<void> {
  const { wallet, payouts } = await setStage(home, chain);
  const endpoints = { rpc: chain.rpc, bundler: await startAlto(chain) };
  const sessionKey = await evmKey(home, 'agent');
  // With no gas of its own, the session key cannot have sent the transactions itself.
  await chain.control.setBalance({ address: sessionKey.address, value: 0n });
  const alice = payeeAddress(wallet.mandate, 'alice');

  const payer = await openPayer({ mandate: wallet.mandate.name, home, ...endpoints });
  for (const id of ['1', '2', '2']) await payer.pay({ to: 'alice', amount: 20, id });
  await payer.close();
  assert.equal(await balanceOf(chain, chain.dollar, alice), 40_000_000n);
  console.log('Through the guard and Alto: two payments arrived, and a repeated one was not paid again.');

  const { client, bundler } = await connect(endpoints, localChainId);
  assert(bundler);
  const account = await toMandateAccount({ client, address: wallet.account.address, sessionKey });
  const pay = (to: `0x${string}`) =>
    bundler.sendUserOperation({
      account,
      calls: [
        { to: payouts, data: encodeFunctionData({ abi: payoutsAbi, functionName: 'pay', args: [to, 1_000_000n] }) },
      ],
    });
  await bundler.waitForUserOperationReceipt({ hash: await pay(alice) });
  await assert.rejects(pay(attacker), /AA23|reverted/);
  assert.equal(await balanceOf(chain, chain.dollar, alice), 41_000_000n);
  assert.equal(await balanceOf(chain, chain.dollar, attacker), 0n);
  console.log('With the viem account alone: a payment arrived, and Alto refused one to a stranger.');
}

await onRealDisk(async (path) => {
  const chain = await startLocalChain();
  const home = await openHome({ path, store: new SqliteStore(`${path}/mandate.db`) });
  try {
    await check(chain, home);
  } finally {
    await home.close();
    await chain.stop();
  }
});
