import {
  type Address,
  type ContractFunctionArgs,
  type ContractFunctionName,
  type EncodeFunctionDataParameters,
  encodeFunctionData,
  type LocalAccount,
  type TransactionReceipt,
} from 'viem';
import type { Home } from '../../core/journal/home.js';
import { rootName, type VerifiedMandate } from '../../core/mandate/mandate.js';
import type { ChainSection } from '../../core/mandate/sections/chain.js';
import { Failure } from '../../core/operation/errors.js';
import { mandateOf } from '../../core/standing/chain.js';
import { accountCreation } from './account/address.js';
import { mandateAccountAbi } from './compiled.js';
import { connect, type Endpoints, explained, type Network, send } from './network.js';
import { chainOfMandate } from './terms/assets.js';

/** A mandate, its account on a connected chain, and the home whose keys act on it. */
export interface Wallet extends Network {
  readonly home: Home;
  readonly mandate: VerifiedMandate;
  readonly chain: ChainSection;
  readonly account: { readonly address: Address; readonly abi: typeof mandateAccountAbi };
}

/** The account may not be deployed yet, and the home's store need not hold the mandate. */
export async function walletOf(home: Home, mandate: VerifiedMandate, endpoints: Endpoints): Promise<Wallet> {
  const chain = chainOfMandate(mandate);
  const account = { address: accountCreation(mandate).address, abi: mandateAccountAbi };
  return { ...(await connect(endpoints, chain.id)), home, mandate, chain, account };
}

/** A delegated mandate pays from its root's account. */
export async function locateWallet(home: Home, name: string, endpoints: Endpoints): Promise<Wallet> {
  return walletOf(home, await mandateOf(home, rootName(name)), endpoints);
}

export async function requireDeployed(wallet: Wallet): Promise<Wallet> {
  if (await explained(wallet.client.getCode(wallet.account))) return wallet;
  const advice = `Run \`mandate chain deploy ${wallet.mandate.name}\`.`;
  throw new Failure('chain_refused', `There is no account at ${wallet.account.address} yet. ${advice}`);
}

export async function openWallet(home: Home, name: string, endpoints: Endpoints): Promise<Wallet> {
  return requireDeployed(await locateWallet(home, name, endpoints));
}

type Action = ContractFunctionName<typeof mandateAccountAbi, 'nonpayable'>;

/** Calls a function of the account in a transaction of `from`'s own. */
export function act<Name extends Action>(
  wallet: Wallet,
  from: LocalAccount,
  functionName: Name,
  args: ContractFunctionArgs<typeof mandateAccountAbi, 'nonpayable', Name>,
): Promise<TransactionReceipt> {
  const data = encodeFunctionData({ abi: mandateAccountAbi, functionName, args } as EncodeFunctionDataParameters);
  return explained(send(wallet, from, { to: wallet.account.address, data }));
}
