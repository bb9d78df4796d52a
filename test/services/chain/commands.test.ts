import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { chainStatus } from '../../../src/services/chain/status.js';
import { transferCall } from '../../../src/services/chain/terms/tools.js';
import { mandateCommand, refusal, scratchHome } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';
import { faultyNode, funded, issued, sharedChain, stranger } from './support.js';

const chain = sharedChain();

test('the manual’s steps take a new home to a payment, and the local chain ends with its command', async () => {
  const { cli, write, env } = await scratchHome();
  const local = spawn(process.execPath, [mandateCommand, 'chain', 'local', '--port', '0', '--json'], { env });
  onTestFinished(() => void local.kill());
  const { rpc } = JSON.parse((await once(createInterface(local.stdout), 'line'))[0]);
  const manual = readFileSync(join(projectRoot, 'docs/chain.md'), 'utf8');
  write('payouts.yaml', /```yaml\n(.*?)```/s.exec(manual)![1] + (await cli(['chain', 'section'])).stdout);
  const steps = /```sh\n(mandate issue.*?)```/s.exec(manual)![1].trim().split('\n');
  let last = '';
  for (const step of steps) {
    const { code, stdout, stderr } = await cli(step.replace(/ *#.*/, '').split(' ').slice(1), {
      env: { MANDATE_RPC_URL: rpc },
    });
    expect(code, `${step}\n${stderr}`).toBe(step.includes('# refused') ? 1 : 0);
    last = stdout;
  }
  expect(last).toContain('960 USD; 460 left');
  local.kill();
  expect(await once(local, 'close')).toEqual([0, null]);
  await expect(fetch(rpc)).rejects.toThrow();
});

test('guardians slash and freeze by quorum, and the principal still recovers the funds', async () => {
  const { cli, principal, dollars, alice, payer } = await funded(chain);
  await chain.mint(principal, 1000);
  await cli('bond', 'payouts');
  const slash = (guardian) => cli('slash', 'payouts', 'alice', '100', '--receipt', '0', '--as', guardian);
  expect((await slash('g1')).stdout).toContain('1 of 2');
  expect(await slash('session')).toMatchObject({ code: 2 });
  expect(await dollars(alice)).toBe(0);
  await slash('g2');
  expect((await cli('collect', 'payouts')).stdout).toContain('Nothing is due');
  const present = await chain.control.snapshot();
  await chain.control.increaseTime({ seconds: 7 * 86_400 });
  await cli('collect', 'payouts');
  expect(await dollars(alice)).toBe(100);
  await chain.control.revert({ id: present });
  for (const guardian of ['g1', 'g3']) await cli('freeze', 'payouts', '--as', guardian);
  expect(await refusal(payer.pay({ to: 'alice', amount: 1, id: '1' }))).toMatchObject({ code: 'frozen' });
  await cli('recover', 'payouts');
  expect([await dollars(alice), await dollars(principal)]).toEqual([0, 1000]);
});

test('a wrong network, a dead node or bundler, and a missing account each say so', async () => {
  const { cli } = await issued(chain);
  const elsewhere = await issued(chain, (file) => {
    file.chain.id = 8453;
  });
  const dead = `${await faultyNode(chain.rpc, () => 'before')}/secret-api-key`;
  const pay = ['pay', 'payouts', 'alice', '1', '--id', '1'];
  const runs = await Promise.all([
    elsewhere.cli('deploy', 'payouts'),
    cli(...pay, '--rpc', dead),
    cli(...pay, '--bundler', dead),
    cli(...pay),
  ]);
  const silent = { code: 1, stderr: expect.stringMatching(/^mandate: 127.0.0.1:\d+ does not answer/) };
  expect(runs).toMatchObject([
    { code: 2, stderr: expect.stringContaining('serves chain 31337, but the mandate is for chain 8453') },
    silent,
    silent,
    { code: 1, stderr: expect.stringContaining('mandate chain deploy payouts') },
  ]);
  expect(JSON.stringify(runs)).not.toContain('secret-api-key');
});

test.each([
  [{ decimals: 18 }, 'USD has 6 decimals, but chain.assets says 18'],
  [{ token: stranger() }, 'Chain 31337 has no USD at'],
])('a token that is not what the mandate says is never deployed with', async (change, message) => {
  const { cli } = await issued(chain, (file) => Object.assign(file.chain.assets.USD, change));
  expect(await cli('deploy', 'payouts')).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('`watch` freezes the account, and ends cleanly on a signal', async () => {
  const { env, forge, force, wallet } = await funded(chain, (file) => {
    file.breaker = { denials: 1, within: '1h' };
  });
  const { blockNumber } = await force(await forge(transferCall(chain.dollar, stranger(), 1n)));
  const options = ['--rpc', chain.rpc, '--from', String(blockNumber), '--json'];
  const watch = spawn(process.execPath, [mandateCommand, 'chain', 'watch', 'payouts', ...options], { env });
  onTestFinished(() => void watch.kill());
  for await (const line of createInterface(watch.stdout)) if (JSON.parse(line).event === 'frozen') break;
  watch.kill();
  expect(await once(watch, 'exit')).toEqual([0, null]);
  expect((await chainStatus(wallet)).state).toBe('frozen');
});

test('after a change of guardians, the principal still empties the earlier account', async () => {
  const { cli, file, reissue, address, principal, dollars } = await funded(chain);
  file.chain.guardians[0] = stranger();
  await reissue();
  expect(await cli('recover', 'payouts', '--account', address)).toMatchObject({ code: 0 });
  expect(await dollars(principal)).toBe(1000);
});
