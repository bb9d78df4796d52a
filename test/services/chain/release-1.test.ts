import { expect, test } from 'vitest';
import { accountCreation } from '../../../src/services/chain/account/address.js';
import { anchor } from '../../../src/services/chain/anchor.js';
import { postBond, voteToSlash, withdrawBond } from '../../../src/services/chain/bond.js';
import { deploy, recover } from '../../../src/services/chain/principal.js';
import { openChainReader } from '../../../src/services/chain/reader.js';
import { chainStatus } from '../../../src/services/chain/status.js';
import { earlierWallet } from '../../../src/services/chain/wallet.js';
import { funded, sharedChain, stranger } from './support.js';

const chain = sharedChain();
const ofRelease1 = () =>
  funded(chain, (file) => {
    file.heartbeat = '1h';
    file.chain.contracts = 1;
  });

test('an account of release 1 is where that release put it, and a release that we do not know is refused', () => {
  const principal = `0x${'22'.repeat(20)}`;
  const mandate = (contracts): any => ({
    log: '11'.repeat(32),
    guardians: { quorum: 1, members: ['the principal'] },
    chain: { contracts, principal },
  });
  expect(accountCreation(mandate(1)).address).toBe('0xe73B2C7858F6838Bb374368A42d8DfA160B859dC');
  expect(() => accountCreation(mandate(3))).toThrow('an account of an unknown kind');
});

test('it still pays, anchors, renews, freezes, thaws and slashes, and its guardians hold its bond', async () => {
  const { wallet, mandate, payer, alice, bob, dollars, principal, file, guardians } = await ofRelease1();
  await chain.mint(principal, 1000);
  await postBond(wallet);
  const read = () => openChainReader({ rpc: chain.rpc, tokens: { USD: chain.dollar.address } }).read(mandate);
  const members = file.chain.guardians.map((address) => address.toLowerCase()).sort();
  expect((await read())?.bond).toEqual({
    asset: 'USD',
    amount: '1000',
    arbiters: { members, quorum: 2 },
    claims: false,
  });
  expect(await guardians('renew', 'g1')).toMatchObject({ done: true });
  await guardians('freeze', 'g1', 'g2');
  expect((await chainStatus(wallet)).state).toBe('frozen');
  await guardians('unfreeze', 'g1', 'g2');
  await payer.pay({ to: 'alice', amount: 5, id: '1' });
  const harm = { receipt: `0x${'ab'.repeat(32)}`, harmed: bob, amount: '100' } as const;
  for (const guardian of ['g1', 'g2']) await voteToSlash(wallet, harm, guardian);
  await expect(voteToSlash(wallet, harm, 'g3')).rejects.toThrow('already compensated');
  expect([await dollars(alice), await dollars(bob)]).toEqual([5, 100]);
  expect(await anchor(wallet)).toEqual((await chainStatus(wallet)).anchored);
  await withdrawBond(wallet);
  expect(await read()).toEqual({
    time: expect.any(Number),
    state: 'live',
    withheld: expect.stringContaining('notice'),
  });
});

test('a reissue keeps the account, unless it asks for release 2; then the principal empties the first', async () => {
  const { file, reissue, address, principal, dollars } = await ofRelease1();
  file.bond.arbiter = stranger();
  await expect(reissue()).rejects.toThrow('Release 1 of the contracts has no arbiter');
  [file.chain.contracts, file.bond.arbiter] = [undefined, undefined];
  const same = await reissue();
  expect([same.account.address, await deploy(same)]).toEqual([address, 'updated']);

  file.chain.contracts = 2;
  const moved = await reissue();
  expect(await deploy(moved)).toBe('created');
  await expect(earlierWallet(moved, chain.dollar.address)).rejects.toThrow('an account of an unknown kind');
  await recover(await earlierWallet(moved, address), chain.dollar);
  expect(await dollars(principal)).toBe(1000);
});
