import { expect, test } from 'vitest';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { signMandate } from '../../../src/core/mandate/sign.js';
import { castVote } from '../../../src/exports/index.js';
import { keepLeased } from '../../../src/services/chain/guardians.js';
import { evmKey } from '../../../src/services/chain/keys.js';
import { chainStatus } from '../../../src/services/chain/status.js';
import { scratchHome } from '../../support/home.js';
import { funded, issued, sharedChain } from './support.js';

const chain = sharedChain();

test('a principal and a guardian who hold only a key and a copy deploy, freeze and recover', async () => {
  const far = await scratchHome();
  const keyThere = async (name) => {
    const { did } = await far.home.keys.ensure(name);
    const { address } = await evmKey(far.home, name);
    await chain.giveGas(address);
    return { did, address };
  };
  const [owner, guardian] = [await keyThere('owner'), await keyThere('guardian')];
  const near = await issued(chain, (file) => {
    file.guardians = { quorum: 1, members: [guardian.did] };
    Object.assign(file.chain, { principal: owner.address, guardians: [guardian.address] });
  });
  const { id, signed, ...terms } = near.mandate;
  const { stdout } = await near.cli('copy', 'payouts');
  const copy = far.write('copy.json', `\uFEFF${stdout.replaceAll('\n', '\r\n')}`);
  const run = (command, file = copy) =>
    far.cli([
      'chain',
      command,
      'payouts',
      '--copy',
      file,
      '--principal',
      terms.principal,
      '--rpc',
      chain.rpc,
      '--json',
    ]);

  const thief = signerFromSeed();
  const scope = { ...terms.scope, spend: [{ asset: 'USD', cap: '1000000' }] };
  const forged = await signMandate({ ...terms, scope, principal: thief.did }, thief);
  const refused = await Promise.all([
    run('deploy', far.write('forged.json', JSON.stringify(forged))),
    run('deploy', far.write('edited.json', JSON.stringify({ ...signed, subject: { ...terms, scope } }))),
    near.cli('deploy', 'payouts'),
  ]);
  expect(refused).toMatchObject([
    { code: 1, stderr: expect.stringContaining('not signed by a principal that is trusted') },
    { code: 2, stderr: expect.stringContaining('no valid signature') },
    { code: 1, stderr: expect.stringContaining('no key for the principal') },
  ]);

  const { account, change } = JSON.parse((await run('deploy')).stdout);
  expect(change).toBe('created');
  await Promise.all([chain.mint(account, 100), chain.giveGas(account)]);
  await near.cli('pay', 'payouts', 'alice', '40', '--id', '1');
  await run('freeze');
  expect((await near.cli('pay', 'payouts', 'alice', '40', '--id', '2')).stderr).toContain('frozen');
  await run('recover');
  expect([await near.dollars(near.alice), await near.dollars(owner.address)]).toEqual([40, 60]);
});

test('the guardian service keeps the account leased, but not under a freeze or for other terms', async () => {
  const { wallet, home, env, file, reissue } = await funded(chain, (file) => {
    file.heartbeat = '1h';
  });
  const leaseEnd = async () => Date.parse((await chainStatus(wallet)).live_until);
  const pass = async (minutes) => {
    await chain.control.increaseTime({ seconds: minutes * 60 });
    await chain.control.mine({ blocks: 1 });
  };
  const first = await leaseEnd();
  await pass(10);
  expect(await keepLeased(wallet)).toBe(first);

  await pass(60);
  const { cli } = await scratchHome();
  const beat = () => cli(['guardian', 'payouts', '--as', 'g1', '--once', '--rpc', chain.rpc], { env });
  const vote = async (action) => {
    for (const name of ['g1', 'g2']) await castVote(home, 'payouts', action, await home.keys.signer(name));
  };
  await vote('freeze');
  expect([(await beat()).code, (await chainStatus(wallet)).state]).toEqual([1, 'suspended']);
  await vote('unfreeze');
  expect([(await beat()).code, (await chainStatus(wallet)).state]).toEqual([0, 'live']);

  await pass(70);
  file.scope.spend[0].cap = 5;
  await reissue();
  expect(await beat()).toMatchObject({ code: 1, stdout: expect.stringContaining('holds another issue') });
  expect((await chainStatus(wallet)).state).toBe('suspended');
});
