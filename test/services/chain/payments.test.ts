import { encodeDeployData, parseEther } from 'viem';
import { expect, test } from 'vitest';
import { castVote } from '../../../src/core/standing/votes.js';
import { payoutsAbi, payoutsCode } from '../../../src/services/chain/compiled.js';
import { recover } from '../../../src/services/chain/principal.js';
import { nativeCoin } from '../../../src/services/chain/terms/assets.js';
import { statusOf } from '../../../src/services/status/status.js';
import { mandateCommand, refusal } from '../../support/home.js';
import { connect, verdictOf } from '../../support/mcp.js';
import { faultyNode, funded, sharedChain, stranger } from './support.js';

const chain = sharedChain();
const invoice = { to: 'alice', amount: 40, id: 'INV-1' };

test('gas estimated with a placeholder signature suffices, for a first payment and for later ones', async () => {
  const { payer, dollars, alice, bob } = await funded(chain);
  await payer.pay(invoice);
  await Promise.all([1, 2, 3].map((n) => payer.pay({ to: 'bob', amount: '0.25', id: `B-${n}` })));
  expect([await dollars(alice), await dollars(bob)]).toEqual([40, 0.75]);
});

test('a payee is the same by name, or by address in any letter case, for allow and deny rules alike', async () => {
  const { payer, dollars, alice, bob } = await funded(chain, (file) => {
    file.scope.deny_calls = [{ tool: 'pay', args: { to: { equals: file.chain.payees.bob } } }];
  });
  await payer.pay({ ...invoice, to: alice.toLowerCase() });
  for (const to of ['bob', bob.toLowerCase(), stranger()]) {
    expect(await refusal(payer.pay({ ...invoice, to, id: to }))).toMatchObject({ code: 'argument_refused' });
  }
  expect([await dollars(alice), await dollars(bob)]).toEqual([40, 0]);
});

test('an id is paid once, and never names a second payment', async () => {
  const { payer, dollars, alice } = await funded(chain);
  const first = await payer.pay(invoice);
  expect(await payer.pay({ ...invoice, amount: '40.0', id: ' INV-1\r' })).toEqual({ ...first, repeated: true });
  await expect(payer.pay({ ...invoice, amount: 41 })).rejects.toThrow('names another payment');
  expect(await dollars(alice)).toBe(40);
});

test('two payers that race with one id pay once', async () => {
  const { payer, payerAt, dollars, alice } = await funded(chain);
  const other = await payerAt();
  await Promise.allSettled([payer.pay(invoice), other.pay(invoice)]);
  expect(await dollars(alice)).toBe(40);
});

test('a lost payment is made afresh once another took its place, and is not sent again under a freeze', async () => {
  const { payer, payerAt, dollars, alice, home } = await funded(chain);
  const deaf = await payerAt({
    rpc: await faultyNode(chain.rpc, (m) => (m === 'eth_sendRawTransaction' ? 'before' : undefined)),
  });
  await expect(deaf.pay(invoice)).rejects.toThrow('not confirmed');
  await payer.pay({ to: 'bob', amount: 1, id: 'other' });
  await payer.pay(invoice);
  await expect(deaf.pay({ ...invoice, id: 'INV-2' })).rejects.toThrow('not confirmed');
  for (const guardian of ['g1', 'g2']) await castVote(home, 'payouts', 'freeze', await home.keys.signer(guardian));
  expect(await refusal(payer.pay({ ...invoice, id: 'INV-2' }))).toMatchObject({ code: 'frozen' });
  expect(await dollars(alice)).toBe(40);
});

test('missing money or gas is named, and costs none of the budget', async () => {
  const { payer, wallet, address, home, sessionKey, dollars, alice } = await funded(chain);
  await recover(wallet, chain.dollar);
  await expect(payer.pay(invoice)).rejects.toThrow('The account holds 0 USD, and this needs 40 USD');
  await chain.mint(address, 40);
  await recover(wallet, nativeCoin);
  await expect(payer.pay(invoice)).rejects.toThrow('fund payouts AMOUNT native');
  await chain.giveGas(address);
  await chain.control.setBalance({ address: sessionKey.address, value: 0n });
  await expect(payer.pay(invoice)).rejects.toThrow(`${sessionKey.address} has too little`);
  expect((await statusOf(home, 'payouts')).budgets[0]).toMatchObject({ used: '0' });
  await chain.giveGas(sessionKey.address);
  await payer.pay(invoice);
  expect(await dollars(alice)).toBe(40);
});

test('a reissue that is not on chain yet cannot loosen the account', async () => {
  const { payer, file, reissue, dollars, alice } = await funded(chain);
  file.scope.spend[0].cap = 100;
  await reissue();
  await expect(payer.pay({ ...invoice, amount: 60 })).rejects.toMatchObject({
    code: 'over_cap',
    message: '60 USD is over the cap of 50 USD.',
  });
  await expect(payer.pay({ ...invoice, amount: '0.0000001' })).rejects.toThrow('6 decimals');
  expect(await dollars(alice)).toBe(0);
});

test('the native coin, a token and a contract call each go under their own rules', async () => {
  const payouts = await chain.deploy(
    encodeDeployData({ abi: payoutsAbi, bytecode: payoutsCode, args: [chain.dollar.address] }),
  );
  const { payer, dollars, alice } = await funded(chain, ({ scope, chain: section }) => {
    section.assets.ETH = { token: 'native', decimals: 18 };
    section.calls = { payout: { contract: payouts, function: 'pay(address payee, uint256 sum)' } };
    scope.spend.push({ asset: 'ETH', cap: 1 });
    scope.allow_calls = [
      { tool: 'pay', args: { to: { in: ['alice'] }, asset: 'any' }, spend: { asset_from: 'asset', arg: 'amount' } },
      { tool: 'payout', args: { payee: { in: ['alice'] } }, spend: { asset: 'USD', arg: 'sum' } },
    ];
  });
  await payer.pay({ to: 'alice', amount: '0.5', asset: 'eth', id: '1' });
  await payer.pay({ to: 'alice', amount: 2, asset: 'USD', id: '2' });
  await payer.call({ tool: 'payout', args: { payee: alice, sum: 3 }, id: '3' });
  expect(await refusal(payer.pay({ to: 'alice', amount: 2, asset: 'ETH', id: '4' }))).toMatchObject({
    code: 'over_cap',
  });
  expect([await chain.client.getBalance({ address: alice }), await dollars(alice)]).toEqual([parseEther('0.5'), 5]);
});

test('the MCP tool pays a listed payee once, and refuses a stranger with a verdict', async () => {
  const { path, dollars, alice, address } = await funded(chain);
  const client = await connect([process.execPath, mandateCommand, 'chain', 'mcp', 'payouts', '--rpc', chain.rpc], {
    MANDATE_HOME: path,
  });
  const call = (args) => client.callTool({ name: 'pay', arguments: args });
  expect((await call(invoice)).isError).toBeFalsy();
  expect((await call(invoice)).isError).toBeFalsy();
  expect(verdictOf(await call({ ...invoice, to: stranger(), id: '2' }))).toMatchObject({ code: 'argument_refused' });
  expect((await call({ to: 'alice', amount: 1 })).isError).toBe(true);
  expect([await dollars(alice), await dollars(address)]).toEqual([40, 960]);
});
