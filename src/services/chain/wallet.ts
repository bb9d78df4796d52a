import {
  type Address,
  type ContractFunctionArgs,
  type ContractFunctionName,
  type EncodeFunctionDataParameters,
  encodeFunctionData,
  isAddressEqual,
  type LocalAccount,
  type TransactionReceipt,
} from 'viem';
import { mandateOf } from '../../core/index.js';
import { Failure, InputError } from '../../core/operation/index.js';
import { type ChainSection, rootName, type VerifiedMandate } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { accountCreation } from './account/address.js';
import { stateRefusal } from './account/refusals.js';
import { mandateAccountAbi } from './compiled.js';
import { evmKey, keysOf } from './keys.js';
import { answerOf, connect, type Endpoints, explained, type Network, send, type Transaction } from './network.js';
import { readSafe } from './safe/safe.js';
import { chainOfMandate } from './terms/assets.js';

/** A mandate, its account on a connected chain, and the home whose keys act on it. */
export interface Wallet extends Network {
  readonly home: Home;
  readonly mandate: VerifiedMandate;
  readonly chain: ChainSection;
  readonly account: { readonly address: Address; readonly abi: typeof mandateAccountAbi };
  /** Where the money is: the account, or the Safe whose module it is. The account pays its own gas either way. */
  readonly treasury: Address;
}

/** The account may not be deployed yet, and the home's store need not hold the mandate. */
export async function walletOf(home: Home, mandate: VerifiedMandate, endpoints: Endpoints): Promise<Wallet> {
  const chain = chainOfMandate(mandate);
  const account = { address: accountCreation(mandate).address, abi: mandateAccountAbi };
  return {
    ...(await connect(endpoints, chain.id, chain.confirmations)),
    home,
    mandate,
    chain,
    account,
    treasury: chain.safe ?? account.address,
  };
}

/** The same, for an account or module that the mandate had before. */
export async function earlierWallet(wallet: Wallet, address: Address): Promise<Wallet> {
  const account = { ...wallet.account, address };
  const [principal, treasury = address] = await Promise.all(
    (['principal', 'treasury'] as const).map((functionName) =>
      answerOf(wallet.client.readContract({ ...account, functionName })),
    ),
  );
  if (!principal) throw new InputError(`${address} is an account of an unknown kind, not a mandate's.`);
  return { ...wallet, account, treasury };
}

export const isModule = ({ account, treasury }: Wallet): boolean => !isAddressEqual(account.address, treasury);

/** A delegated mandate pays from its root's account. */
export async function locateWallet(home: Home, name: string, endpoints: Endpoints): Promise<Wallet> {
  return walletOf(home, await mandateOf(home, rootName(name)), endpoints);
}

export async function requireDeployed(wallet: Wallet): Promise<Wallet> {
  if (await explained(wallet.client.getCode(wallet.account))) return wallet;
  if (isModule(wallet)) {
    await explained(readSafe(wallet, wallet.treasury));
    throw new Failure('chain_refused', stateRefusal('detached').reason);
  }
  const advice = `Run \`mandate chain deploy ${wallet.mandate.name}\`.`;
  throw new Failure('chain_refused', `There is no account at ${wallet.account.address} yet. ${advice}`);
}

export async function openWallet(home: Home, name: string, endpoints: Endpoints): Promise<Wallet> {
  return requireDeployed(await locateWallet(home, name, endpoints));
}

/** A key to pay the gas of what anyone may send: the one named, else whichever here has the most of the coin. */
export async function senderKey({ client, home }: Network & { home: Home }, name?: string): Promise<LocalAccount> {
  if (name !== undefined) return evmKey(home, name);
  const keys = await Promise.all(
    (await keysOf(home)).map(async (key) => ({ key, coins: await client.getBalance(key) })),
  );
  const [richest] = keys.sort((a, b) => Number(b.coins - a.coins));
  if (richest) return richest.key;
  throw new Failure('key_unavailable', 'This home has no key to send with. Make one with `mandate key new NAME`.');
}

type Action = ContractFunctionName<typeof mandateAccountAbi, 'nonpayable'>;

/** Calls a function of the account in a transaction of `from`'s own. */
export function act<Name extends Action>(
  wallet: Wallet,
  from: LocalAccount,
  functionName: Name,
  args: ContractFunctionArgs<typeof mandateAccountAbi, 'nonpayable', Name>,
  more?: Pick<Transaction, 'overtakes'>,
): Promise<TransactionReceipt> {
  const data = encodeFunctionData({ abi: mandateAccountAbi, functionName, args } as EncodeFunctionDataParameters);
  return explained(send(wallet, from, { ...more, to: wallet.account.address, data }));
}
