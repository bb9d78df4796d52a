import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { toHex } from 'viem';
import { expect, onTestFinished, test, vi } from 'vitest';
import { evmKey } from '../../../src/services/chain/keys.js';
import { openPayer } from '../../../src/services/chain/payer.js';
import { deploy } from '../../../src/services/chain/principal.js';
import { sight, sightForStop } from '../../../src/services/chain/sighting.js';
import { chainStatus } from '../../../src/services/chain/status.js';
import { transferCall } from '../../../src/services/chain/terms/tools.js';
import { act } from '../../../src/services/guardians/act.js';
import { copyDesk } from '../../../src/services/guardians/desk.js';
import { castVote } from '../../../src/services/guardians/library.js';
import { statusOf } from '../../../src/services/status/status.js';
import { sentenceFor } from '../../../src/verify/sentence.js';
import { refusal, scratchHome } from '../../support/home.js';
import { serve } from '../../support/server.js';
import { provider } from './providers.js';
import { funded, kinds, sharedChain, stranger } from './support.js';

const chain = sharedChain();

/** Two of two guardians, whose keys are in a home of their own and have no gas. */
async function guardedFromAfar(kind?: string) {
  const far = await scratchHome();
  const names = ['ann', 'ben'];
  const members = await Promise.all(names.map(async (name) => (await far.home.keys.create(name)).did));
  const guardians = await Promise.all(names.map(async (name) => (await evmKey(far.home, name)).address));
  const edit = (file) => {
    Object.assign(file, { heartbeat: '1h', guardians: { quorum: 2, members } });
    Object.assign(file.chain, { guardians, breaker: undefined });
  };
  const set = await funded(chain, edit, kind);
  const states = async () => [(await statusOf(set.home, 'payouts')).state, (await chainStatus(set.wallet)).state];
  return { ...set, far, states };
}

function serverHasNode(rpc: string) {
  vi.stubEnv('MANDATE_RPC_URL', rpc);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test.each(kinds)('one freeze stops a thief who has copied the agent’s home, with the money in %s', async (kind) => {
  const { far, states, home, path, alice, dollars, forge, force, receipts, verify, ...set } =
    await guardedFromAfar(kind);
  const stolen = join(far.path, '..', 'stolen');
  cpSync(path, stolen, { recursive: true, filter: (file) => !/principal/.test(file) });
  const thief = await openPayer({ mandate: 'payouts', home: stolen, rpc: chain.rpc });
  onTestFinished(() => thief.close());
  await thief.pay({ to: 'alice', amount: 1, id: 'before' });

  const server = await serve({ home, path, ...set } as any);
  const env = { MANDATE_URL: server.url, MANDATE_TOKEN: (await server.as('payouts', 'guardian')).token };
  serverHasNode(chain.rpc);
  const freeze = (name) =>
    far.cli(['remote', 'freeze', 'payouts', '--as', name], { env: { ...env, MANDATE_RPC_URL: '' } });
  expect(await freeze('ann')).toMatchObject({ code: 0, stdout: expect.stringContaining('1 of 2') });
  expect(await states()).toEqual(['live', 'live']);
  await freeze('ben');
  // On a loaded machine the server answers before the chain has.
  await expect
    .poll(async () => (await receipts('payouts')).at(-1)?.body, { timeout: 60_000 })
    .toMatchObject({
      kind: 'account',
      state: 'frozen',
      transaction: expect.stringMatching(/^0x/),
    });
  expect(await states()).toEqual(['frozen', 'frozen']);

  await expect(thief.pay({ to: 'alice', amount: 2, id: 'after' })).rejects.toMatchObject({ code: 'frozen' });
  expect((await force(await forge(transferCall(chain.dollar, alice, 4_000_000n)))).status).toBe('reverted');
  expect([await dollars(alice), (await verify('payouts')).ok]).toEqual([1, true]);
});

test('a freeze that cannot reach the account stops the guard at once, fails, and is finished later with no new signature', async () => {
  const { far, states, home, env, write } = await guardedFromAfar();
  const { cli } = await scratchHome();
  const atGuard = (...args: string[]) => cli(args, { env });
  const ballot = far.write('ballot.json', (await atGuard('freeze', 'payouts', '--ballot')).stdout);
  const [ann, ben] = await Promise.all(['ann', 'ben'].map((name) => far.cli(['sign', ballot, '--as', name])));
  expect(ann.stderr).toContain('for its account');
  expect(await atGuard('submit', 'payouts', write('ann.json', ann.stdout))).toMatchObject({ code: 0 });
  const dead = await provider(chain.rpc, () => 'drop');
  expect(await atGuard('submit', 'payouts', write('ben.json', ben.stdout), '--rpc', dead)).toMatchObject({
    code: 1,
    stdout: 'payouts is frozen.\n',
    stderr: expect.stringMatching(/The account is still live.*does not answer/),
  });
  expect([await states(), (await statusOf(home, 'payouts')).account?.still_live]).toEqual([['frozen', 'live'], true]);
  expect(await atGuard('chain', 'freeze', 'payouts', '--rpc', chain.rpc)).toMatchObject({ code: 0 });
  expect([await states(), (await statusOf(home, 'payouts')).account?.still_live]).toEqual([
    ['frozen', 'frozen'],
    false,
  ]);
});

test('guardians with only a copy and no gas sign, anyone submits, and the guard follows the account', async () => {
  const { far, states, cli, mandate, payer } = await guardedFromAfar();
  const copy = far.write('copy.json', (await cli('copy', 'payouts')).stdout);
  const options = ['--copy', copy, '--principal', mandate.principal, '--rpc', chain.rpc];
  const votes = await Promise.all(
    ['ann', 'ben'].map((name) => far.cli(['freeze', 'payouts', '--as', name, ...options])),
  );
  expect(votes).toMatchObject([{ code: 1 }, { code: 1, stderr: expect.stringContaining('anyone with gas') }]);
  const anyone = await scratchHome();
  await anyone.home.keys.create('gas');
  await chain.giveGas((await evmKey(anyone.home, 'gas')).address);
  const submit = ({ stdout }) => anyone.cli(['submit', 'payouts', anyone.write('vote.json', stdout), ...options]);
  expect(await submit(votes[0])).toMatchObject({ code: 0, stdout: expect.stringContaining('1 of 2') });
  expect(await submit(votes[1])).toMatchObject({ code: 0, stdout: 'Its account is frozen.\n' });
  await expect(payer.pay({ to: 'alice', amount: 1, id: '1' })).rejects.toMatchObject({ code: 'frozen' });
  expect(await states()).toEqual(['frozen', 'frozen']);
});

test('the library’s vote reaches the account, or says that it is still live', async () => {
  const { home, wallet } = await funded(chain);
  const vote = async (name, rpc) => castVote(home, 'payouts', 'freeze', await home.keys.signer(name), { rpc });
  const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  await vote('g1', '');
  expect(await vote('g2', '')).toMatchObject({ met: true, account: { done: false } });
  expect(warned.mock.calls).toEqual([[expect.stringContaining('The account is still live'), 'MandateWarning']]);
  expect(await vote('g2', chain.rpc)).toMatchObject({ account: { done: true } });
  expect((await chainStatus(wallet)).state).toBe('frozen');
});

test('a thaw from an old copy, or on a server’s word, signs nothing that would bring back a replaced key or undo a later freeze', async () => {
  const { home, mandate, file, reissue, guardians, wallet } = await funded(chain);
  const place = { home, endpoints: { rpc: chain.rpc } };
  const thaw = async (desk, name) => act(place, desk, { action: 'unfreeze' }, await home.keys.signer(name));
  const ballotsIn = ({ signed }) => signed.signatures.filter(({ signer }) => signer.startsWith('0x'));
  const said = (epoch) => ({ address: wallet.account.address, epoch });
  const [early] = ballotsIn(await thaw(copyDesk(mandate, Date.now, said(1)), 'g1'));
  expect(JSON.parse(early.value).epoch).toBe(0);

  await guardians('freeze', 'g1', 'g2');
  file.chain.agent = stranger();
  const next = await reissue();
  const server = { ...copyDesk(next.mandate, Date.now, said(1)), hasGuard: true };
  expect(ballotsIn(await thaw(server, 'g1'))).toEqual([]);
  await deploy(next);
  for (const name of ['g1', 'g2']) {
    const outcome = await thaw(copyDesk(mandate, Date.now, said(1)), name);
    expect([outcome.account?.todo, ballotsIn(outcome)]).toEqual([expect.stringContaining('would put in another'), []]);
  }
  expect((await chainStatus(next)).state).toBe('frozen');
  await guardians('unfreeze', 'g1', 'g2');
  expect(await chainStatus(next)).toMatchObject({ state: 'live', current: true });
});

test('a freeze is not called done on the word of a node that is behind, or of a block before a thaw', async () => {
  const start = await chain.client.getBlockNumber({ cacheTime: 0 });
  const { home, wallet, guardians } = await funded(chain);
  await guardians('freeze', 'g1', 'g2');
  const frozen = await chain.client.getBlockNumber({ cacheTime: 0 });
  await chain.control.increaseTime({ seconds: 5 });
  await guardians('unfreeze', 'g1', 'g2');
  for (const block of [start, frozen]) {
    const stuckAt = (part) => (part === 'latest' ? toHex(block) : part);
    const rpc = await provider(chain.rpc, (method, params, ask) => ask(method, params.map(stuckAt)));
    const { account } = await castVote(home, 'payouts', 'freeze', await home.keys.signer('g1'), { rpc });
    expect(account).toMatchObject({ done: false, todo: expect.stringContaining('The node is behind') });
  }
  const careful = { ...wallet, confirmations: 2 };
  expect([(await sight(careful)).state, (await sightForStop(careful)).state]).toEqual(['frozen', 'live']);
});

test('what the principal pays in and takes out is on the receipts', async () => {
  const { cli, principal, receipts, verify } = await funded(chain);
  await chain.mint(principal, 5);
  await cli('fund', 'payouts', '5');
  await cli('recover', 'payouts');
  expect((await receipts('payouts')).slice(-2).map(({ body }) => sentenceFor(body))).toEqual([
    expect.stringMatching(/paid in 5 USD, in transaction 0x/),
    expect.stringMatching(/recovered 1005 USD, in transaction 0x/),
  ]);
  expect((await verify('payouts')).ok).toBe(true);
});

test('a renewal, a thaw and a revocation each change the guard and the account', async () => {
  const { guardians, wallet, home, payer, dollars, alice } = await funded(chain, (file) => {
    file.heartbeat = '1h';
  });
  const states = async () => [(await statusOf(home, 'payouts')).state, (await chainStatus(wallet)).state];
  for (const id of ['1', '2']) {
    await guardians('freeze', 'g1', 'g2');
    expect(await states()).toEqual(['frozen', 'frozen']);
    await guardians('unfreeze', 'g3');
    expect(await states()).toEqual(['frozen', 'frozen']);
    await guardians('unfreeze', 'g1');
    await payer.pay({ to: 'alice', amount: 1, id });
  }
  await chain.control.increaseTime({ seconds: 7200 });
  await chain.control.mine({ blocks: 1 });
  expect((await states())[1]).toBe('suspended');
  await expect(guardians('renew', 'session')).rejects.toThrow('Only a guardian');
  expect(await guardians('renew', 'g3')).toMatchObject({ done: true, state: 'live' });
  await guardians('revoke', 'g2', 'g3');
  expect(await states()).toEqual(['revoked', 'revoked']);
  expect(await refusal(payer.pay({ to: 'alice', amount: 1, id: '3' }))).toMatchObject({ code: 'revoked' });
  expect(await dollars(alice)).toBe(2);
});
