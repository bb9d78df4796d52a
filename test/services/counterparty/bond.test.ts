import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { describeMandate } from '../../../src/doors/server/console/mandates.js';
import { openPermitFetch, present } from '../../../src/exports/index.js';
import { postBond, voteOnClaim, withdrawBond } from '../../../src/services/chain/bond.js';
import { recordClaims } from '../../../src/services/chain/claim-receipts.js';
import { claimIn } from '../../../src/services/chain/claimant.js';
import { bondOf, collectClaims, openClaim } from '../../../src/services/chain/claims.js';
import { evmKey } from '../../../src/services/chain/keys.js';
import { openChainReader } from '../../../src/services/chain/reader.js';
import { memoryReplays, requirePermit, verifyMandate } from '../../../src/verify/index.js';
import { packEnvelope, unpackEnvelope } from '../../../src/verify/permits/envelope.js';
import { signMessage } from '../../../src/verify/permits/message-signature.js';
import { scratchHome } from '../../support/home.js';
import { projectRoot } from '../../support/outside.js';
import { faultyNode, funded, sharedChain, stranger } from '../chain/support.js';
import { background, eventually } from './support.js';

const chain = sharedChain();
const reader = (rpc = chain.rpc) => openChainReader({ rpc, tokens: { USD: chain.dollar.address } });

async function party() {
  const scratch = await scratchHome();
  await scratch.home.keys.create('own');
  const key = await evmKey(scratch.home, 'own');
  await chain.giveGas(key.address);
  const cli = (...args) => scratch.cli(['chain', ...args], { env: { MANDATE_RPC_URL: chain.rpc } });
  return { ...scratch, key, address: key.address, cli };
}

async function pass(days) {
  await chain.control.increaseTime({ seconds: days * 86_400 });
  await chain.control.mine({ blocks: 1 });
}

/** A bonded buyer, and a seller that takes any stranger with 500 USD unlocked. */
async function market(edit = (file, arbiter) => Object.assign(file.bond, { arbiter })) {
  const start = await chain.control.snapshot();
  onTestFinished(() => chain.control.revert({ id: start }));
  const [seller, arbiter] = await Promise.all([party(), party()]);
  const buyer = await funded(chain, (file) => edit(file, arbiter.address));
  await chain.mint(buyer.principal, 2000);
  await chain.mint(seller.address, 100);
  await postBond(buyer.wallet);
  const terms = { audience: 'https://pay.example', routes: { 'POST /payments': 'pay' }, claimant: seller.address };
  const demands = { principals: 'any', bond: { asset: 'USD', amount: 500 }, arbiters: [arbiter.address] } as const;
  /** The evidence as text, or the reason for the refusal. */
  async function buy(asks = {}, { change = async (request) => request, ...more }: any = {}) {
    const options = { ...terms, ...demands, chain: reader(), replays: memoryReplays(() => 0), ...asks };
    const shop = requirePermit(options, (_, { evidence }) => Response.json(evidence));
    const fetch = async (request) => shop(await change(request));
    const client = await openPermitFetch({
      mandate: 'payouts',
      home: buyer.home,
      ...terms,
      fetch,
      lifetime: 200_000,
      ...more,
    });
    const response = await client.fetch('/payments', { method: 'POST', body: '{"to":"alice","amount":5}' });
    return response.ok ? response.text() : (await response.json()).reason;
  }
  async function claim(evidence, dollars) {
    const bond = await bondOf(buyer.wallet, buyer.mandate);
    return { bond, id: await openClaim(bond, seller.key, (await claimIn(evidence)).voucher, BigInt(dollars * 1e6)) };
  }
  return { ...buyer, seller, arbiter, buy, claim };
}

const served = expect.stringContaining('proof-of-mandate/evidence');

test('`verify-mandate` is bonded only with the bond on chain, and with every guardian accepted', async () => {
  const { home, mandate, wallet, principal, write, file } = await funded(chain);
  const shown = write('p.json', JSON.stringify(await present(home, 'payouts', { audience: 'shop', challenge: 'c' })));
  const demands = ['--principal', 'any', '--audience', 'shop', '--challenge', 'c', '--bond', '1000 USD', '--json'];
  const reading = ['--rpc', chain.rpc, '--token', `USD=${chain.dollar.address}`];
  const outsider = await scratchHome();
  const verify = async (arbiters = file.chain.guardians) =>
    JSON.parse(
      (await outsider.cli(['verify-mandate', shown, ...demands, ...reading, '--arbiter', arbiters.join()])).stdout,
    );
  expect(await verify()).toMatchObject({ result: 'red', reason: expect.stringContaining('only claimed') });
  await chain.mint(principal, 1000);
  await postBond(wallet);
  expect(await verify()).toMatchObject({ result: 'green', agent: { principal: mandate.principal } });
  expect((await verify(file.chain.guardians.slice(1))).reason).toContain('not accepted here as an arbiter');
});

test('a bond of release 1 counts only for a seller that accepts its guardians', async () => {
  const { buy, file, home } = await market((file) => Object.assign(file.chain, { contracts: 1 }));
  expect(await buy()).toContain('not accepted here as an arbiter');
  const arbiters = file.chain.guardians;
  await expect(claimIn(await buy({ arbiters }))).rejects.toThrow('no bond that takes claims');
  const asked = { audience: 'shop', challenge: 'c' };
  const demands = { ...asked, principals: 'any', bond: file.bond, arbiters, chain: reader() } as const;
  const { checks } = await verifyMandate(await present(home, 'payouts', asked), demands);
  expect(checks.bonded).toEqual({ status: 'pass', reason: expect.stringContaining('takes no claims') });
});

test('a stranger is served only while this seller could be paid', async () => {
  const { buy, claim, wallet, home, mandate } = await market();
  const evidence = await buy();
  expect(evidence).toEqual(served);
  expect(await buy({}, { claimant: undefined })).toContain('would open no claim for this seller');
  expect(await buy({}, { claimant: stranger() })).toContain('would open no claim for this seller');
  const { voucher } = await claimIn(evidence);
  const change = async (request) => {
    const envelope: any = await unpackEnvelope(request.headers.get('mandate-permit'));
    request.headers.set('mandate-permit', await packEnvelope({ ...envelope, voucher }));
    await signMessage(request, (await home.keys.signerFor(mandate.agent))!, Date.now());
    return request;
  };
  expect(await buy({}, { change })).toContain('would open no claim for this seller');
  for (const down of ['eth_chainId', 'eth_call']) {
    const node = await faultyNode(chain.rpc, (method) => (method === down ? 'before' : undefined));
    expect(await buy({ chain: reader(node) })).toContain('could not be read');
  }

  await claim(evidence, 500);
  await claim(await buy(), 1);
  expect(await buy()).toContain('499 USD besides 501 that claims lock, not the 500 USD required');
  await postBond(wallet);
  expect(await buy({ bond: { asset: 'USD', amount: 1000 } })).toEqual(served);
  await withdrawBond(wallet);
  expect(await buy()).toContain('notice to withdraw');
});

test('bad evidence is refused with its reason before any gas is spent, and good evidence claims once', async () => {
  const { buy, seller, arbiter, write, claim } = await market();
  const [text, late] = [await buy(), await buy()];
  const claiming = async (evidence, who = seller, amount = '40') => {
    const { code, stdout, stderr } = await who.cli('claim', write('order.json', evidence), amount);
    return `${code} ${stdout}${stderr}`;
  };
  await expect(claimIn(text.replace('alice', 'carol'))).rejects.toThrow('another operation');
  expect(await claiming(text.slice(0, 900))).toMatch(/^1 .*cut short/);
  expect(await claiming(text, arbiter)).toMatch(/^1 .*for another seller/);
  await expect(claim(text, 1001)).rejects.toThrow('The bond holds 1000 USD');
  await expect(claim(text, 2001)).rejects.toThrow('needs a deposit of 100.05 USD');
  const sent = () => Promise.all([seller, arbiter].map((who) => chain.client.getTransactionCount(who)));
  expect(await sent()).toEqual([0, 0]);

  const name = /^0 (\S+)\n.*claims 40 USD over receipt 1: open/.exec(await claiming(text))?.[1];
  await expect(claim(text, 40)).rejects.toThrow('has been used');
  await pass(8);
  await expect(claim(late, 40)).rejects.toThrow('too old');
  expect(await sent()).toEqual([2, 0]);

  expect(await seller.cli('rule', name, '--award', '40')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no key for the arbiter'),
  });
  expect(JSON.parse((await arbiter.cli('rule', name, '--award', '0', '--json')).stdout)).toMatchObject({
    stage: 'dismissed',
    carried: true,
  });
});

test('the principal is told of claims and rulings, which are on the receipts once and in the console', async () => {
  const { buy, claim, arbiter, home, path, receipts, file, reissue, env } = await market();
  const told = join(path, 'told');
  writeFileSync(join(path, 'notify.yaml'), `command: [sh, -c, "cat >> told"]`);
  const [won, idle] = [await claim(await buy(), 40), await claim(await buy(), 10)];
  const watching = background(
    process.execPath,
    [join(projectRoot, 'dist/mandate.js'), 'chain', 'watch', 'payouts', '--rpc', chain.rpc],
    { env },
  );
  await watching.printed(/for 10 USD, over call \d+, was opened/);
  expect(await watching.stop('SIGTERM')).toEqual([0, null]);
  await eventually(() =>
    expect(readFileSync(told, 'utf8')).toMatch(/"event":"claim".*for 40 USD, over call 1, was opened/),
  );

  await voteOnClaim(arbiter.home, won.bond, won.id, 30_000_000n);
  await pass(14);
  await collectClaims(idle.bond, arbiter.key);
  // The mandate moves to another bond, and the claims on the first are still followed.
  file.bond.arbiter = stranger();
  const moved = await reissue();
  await Promise.all([recordClaims(moved), recordClaims(moved)]);
  const bodies = (await receipts('payouts')).map(({ body }) => body).filter(({ kind }) => kind === 'claim');
  expect(bodies.map(({ stage, amount }) => `${stage} ${amount}`)).toEqual([
    'open 40',
    'open 10',
    'awarded 40',
    'settled 40',
    'lapsed 10',
  ]);
  const sentences = (await describeMandate(home, 'payouts')).claims.map(({ sentence }) => sentence).sort();
  expect(sentences).toEqual([
    expect.stringContaining('lapsed with no ruling'),
    expect.stringContaining('took 30 USD from the bond'),
  ]);
});
