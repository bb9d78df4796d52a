import { type Address, encodeDeployData, parseEther } from 'viem';
import { postBond } from '../services/chain/bond.js';
import { payoutsAbi, payoutsCode } from '../services/chain/compiled.js';
import { evmKey } from '../services/chain/keys.js';
import { type LocalChain, localChainId } from '../services/chain/local.js';
import { fund } from '../services/chain/principal.js';
import { createSafe, putOnChain } from '../services/chain/safe/local.js';
import { nativeCoin, toUnits } from '../services/chain/terms/assets.js';
import { locateWallet, type Wallet } from '../services/chain/wallet.js';
import { type Home, initHome } from '../services/home/open.js';
import { issueMandate } from '../services/issuing/issue.js';
import { contributors, treasury } from './story.js';

export const bond = 1000;

export const terms = [
  ['pay', 'alice or bob, and only through the payout contract'],
  ['limits', '$50 a payment, $500 in any 24 hours'],
  ['guardians', '2 of 3; the agent stops unless one renews it every hour'],
  ['breaker', '3 attempts outside the mandate in a minute freeze it'],
  ['bond', '$1,000, staked by the principal'],
] as const;

export interface Stage {
  readonly chain: LocalChain;
  readonly wallet: Wallet;
  readonly payouts: Address;
  /** Who rules on claims. The counterparty knows this address, and accepts it. */
  readonly arbiter: Address;
  /** The mandate's file. */
  readonly text: string;
}

async function mandateFile(home: Home, chain: LocalChain, payouts: Address, onSafe: boolean): Promise<string> {
  const party = async (name: string): Promise<{ did: string; address: Address }> => {
    const { did } = await home.keys.ensure(name);
    const { address } = await evmKey(home, name);
    await chain.giveGas(address);
    return { did, address };
  };
  const [principal, agent, notary, breaker, arbiter, ...guardians] = await Promise.all([
    party('principal'),
    party('agent'),
    party('notary'),
    party('breaker'),
    party('arbiter'),
    party('guardian-1'),
    party('guardian-2'),
    party('guardian-3'),
  ]);
  const owners = onSafe ? await Promise.all([party('owner-1'), party('owner-2'), party('owner-3')]) : undefined;
  const safe =
    owners &&
    (await createSafe(
      chain,
      owners.map(({ address }) => address),
      2,
    ));
  return `name: payouts
constitution: Pay approved contributors for finished work.
agent: ${agent.did}
guardians: { quorum: 2, members: [${guardians.map(({ did }) => did).join(', ')}] }
heartbeat: 1h
breaker: { denials: 3, within: 1m }
bond: { asset: USD, amount: ${bond}, arbiter: ${arbiter.address} }
scope:
  valid_until: 30d
  spend:
    - { asset: USD, cap: 50, rate_limit: { amount: 500, per: 24h } }
  allow_calls:
    - tool: read_invoice
    - tool: pay
      args: { to: { in: [${Object.keys(contributors).join(', ')}] } }
      spend: { asset: USD, arg: amount }
chain:
  id: ${localChainId}
  principal: ${principal.address}
  agent: ${agent.address}
  notary: ${notary.address}
  breaker: ${breaker.address}
  guardians: [${guardians.map(({ address }) => address).join(', ')}]
  assets: { USD: { token: ${chain.dollar.address}, decimals: 6 } }
  payees: ${JSON.stringify(contributors)}
  calls: { pay: { contract: ${payouts}, function: "pay(address to, uint256 amount)" } }
${safe ? `  safe: ${safe}\n` : ''}`;
}

/** Issues the mandate, and deploys, funds and bonds its account, by the same steps as `mandate chain`. */
export async function setStage(home: Home, chain: LocalChain, onSafe = false): Promise<Stage> {
  await initHome(home);
  const payouts = await chain.deploy(
    encodeDeployData({ abi: payoutsAbi, bytecode: payoutsCode, args: [chain.dollar.address] }),
  );
  const text = await mandateFile(home, chain, payouts, onSafe);
  const { name } = await issueMandate(home, { text, folder: home.path });
  const wallet = await locateWallet(home, name, { rpc: chain.rpc });
  await chain.mint(wallet.chain.principal, treasury + bond);
  await putOnChain(wallet);
  await fund(wallet, chain.dollar, toUnits(treasury, chain.dollar));
  await fund(wallet, nativeCoin, parseEther('1'));
  await postBond(wallet);
  return { chain, wallet, payouts, arbiter: (await evmKey(home, 'arbiter')).address, text };
}
