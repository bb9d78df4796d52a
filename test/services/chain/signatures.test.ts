import { hexToBytes, zeroAddress } from 'viem';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { expect, onTestFinished, test } from 'vitest';
import { type ChainMotion, signBallot, submitBallots } from '../../../src/services/chain/ballots.js';
import { postBond } from '../../../src/services/chain/bond.js';
import { bondOf, collectClaims, openClaim, readClaims } from '../../../src/services/chain/claims.js';
import { evmSecret } from '../../../src/services/chain/evm-key.js';
import { evmKey } from '../../../src/services/chain/keys.js';
import { openChainReader, readStanding } from '../../../src/services/chain/reader.js';
import { isVoucher, signVoucher } from '../../../src/verify/permits/voucher.js';
import { funded, kinds, sharedChain } from './support.js';

const chain = sharedChain();
const now = async () => Number((await chain.client.getBlock()).timestamp);

async function outsider() {
  const key = privateKeyToAccount(generatePrivateKey());
  await chain.giveGas(key.address);
  return key;
}

test('guardians with no gas renew, freeze, thaw and revoke through a stranger', async () => {
  const { wallet, mandate, home } = await funded(chain, (file) => {
    file.heartbeat = '1h';
  });
  const [first, second, sender] = await Promise.all([evmKey(home, 'g1'), evmKey(home, 'g3'), outsider()]);
  for (const { address } of [first, second]) await chain.control.setBalance({ address, value: 0n });
  async function carry(motion: ChainMotion, until: number) {
    const signed = (key) => signBallot(mandate, motion, key, until);
    await submitBallots(wallet, sender, motion, [await signed(first), await signed(second)]);
    return (await readStanding(wallet, mandate))!;
  }
  await chain.control.mine({ blocks: 2, interval: 5 });
  const until = (await now()) + 3600;
  expect((await carry({ action: 'renew', issue: mandate.id }, until)).liveUntil).toBe(until * 1000);
  expect((await carry({ action: 'freeze', epoch: 0 }, until)).state).toBe('frozen');
  expect((await carry({ action: 'thaw', epoch: 1, agent: wallet.chain.agent }, until)).state).toBe('live');
  await expect(carry({ action: 'freeze', epoch: 0 }, until)).rejects.toThrow('before the account last changed');
  expect((await carry({ action: 'revoke', epoch: 2 }, until)).state).toBe('revoked');
});

test.each(kinds)('on %s, a seller’s voucher locks the bond, and the arbiter’s award is paid', async (kind) => {
  const present = await chain.control.snapshot();
  onTestFinished(() => chain.control.revert({ id: present }));
  const [seller, arbiter] = await Promise.all([outsider(), outsider()]);
  const set = await funded(chain, (file) => Object.assign(file.bond, { arbiter: arbiter.address }), kind);
  const { wallet, mandate, home, dollars } = set;
  await chain.mint(set.principal, 1000);
  await chain.mint(seller.address, 15);
  await postBond(wallet);
  const said = {
    mandate: mandate.id,
    evidence: 'ab'.repeat(32),
    claimant: seller.address.toLowerCase() as any,
    issued: await now(),
  };
  const voucher = signVoucher(wallet.chain, said, await evmSecret(await home.keys.signer('notary')));
  const forged = signVoucher(wallet.chain, said, hexToBytes(generatePrivateKey()));
  const cases = [voucher, forged, { ...voucher, claimant: zeroAddress }, { ...voucher, signature: '' }, null];
  expect(cases.map((each) => isVoucher(wallet.chain, each))).toEqual([true, false, false, false, false]);

  const bond = await bondOf(wallet, mandate);
  await expect(openClaim(bond, seller, forged, 1n)).rejects.toThrow('did not vouch for it');
  await expect(openClaim(bond, arbiter, voucher, 1n)).rejects.toThrow('for another seller');
  expect(await chain.client.getTransactionCount(seller)).toBe(0);
  const claim = await openClaim(bond, seller, voucher, 300_000_000n);
  expect(await openChainReader({ rpc: chain.rpc, tokens: { USD: chain.dollar.address } }).read(mandate)).toMatchObject({
    bond: { amount: '700', arbiters: { members: [arbiter.address.toLowerCase()], quorum: 1 }, claims: true },
    withheld: 'Claims lock 300 of the bond.',
  });

  const motion = { action: 'award', claim, units: 200_000_000n } as const;
  await submitBallots(wallet, seller, motion, [await signBallot(mandate, motion, arbiter, (await now()) + 600)]);
  await chain.control.increaseTime({ seconds: 7 * 86_400 });
  await collectClaims(bond, arbiter);
  expect(await dollars(seller.address)).toBe(215);
  expect(await readClaims(bond)).toMatchObject([{ id: claim, stage: 'settled', share: 200_000_000n, due: 0n }]);
});
