import { type Address, encodeFunctionData, erc20Abi, ethAddress, type LocalAccount } from 'viem';
import { Failure, InputError } from '../../core/operation/errors.js';
import { accountCreation, deployer } from './account/address.js';
import { entryPoint } from './account/operations.js';
import { keyFor } from './keys.js';
import { balanceOf, send } from './network.js';
import { readStanding } from './reader.js';
import { type Asset, assetsOf, describeAmount } from './terms/assets.js';
import { compileIssue } from './terms/compile.js';
import { transferCall } from './terms/tools.js';
import { act, type Wallet } from './wallet.js';

// What the principal does with the account.

export const principalKey = ({ home, chain }: Wallet): Promise<LocalAccount> =>
  keyFor(home, 'principal', [chain.principal]);

async function checkNetwork({ client, chain, mandate }: Wallet): Promise<void> {
  const tokens = assetsOf(mandate).filter(({ address }) => address !== ethAddress);
  const needed = [
    { name: 'EntryPoint 0.8', address: entryPoint.address },
    { name: 'CREATE2 deployer', address: deployer },
    ...tokens,
  ];
  for (const { name, address } of needed) {
    if (!(await client.getCode({ address }))) throw new InputError(`Chain ${chain.id} has no ${name} at ${address}.`);
  }
  // With too many decimals, every limit would be that many powers of ten too loose.
  for (const { name, address, decimals } of assetsOf(mandate)) {
    const real =
      address === ethAddress ? 18 : await client.readContract({ address, abi: erc20Abi, functionName: 'decimals' });
    if (real !== decimals) throw new InputError(`${name} has ${real} decimals, but chain.assets says ${decimals}.`);
  }
}

/** Creates the account if need be, and gives it the mandate's terms. Repeating it changes nothing. */
export async function deploy(wallet: Wallet): Promise<'created' | 'updated' | 'unchanged'> {
  const issue = compileIssue(wallet.mandate);
  await checkNetwork(wallet);
  const standing = await readStanding(wallet, wallet.mandate);
  if (standing?.current) return 'unchanged';
  const principal = await principalKey(wallet);
  if (!standing) await send(wallet, principal, accountCreation(wallet.mandate).call);
  await act(wallet, principal, 'issue', issue);
  return standing ? 'updated' : 'created';
}

export async function requireBalance(wallet: Wallet, holder: Address, asset: Asset, amount: bigint): Promise<void> {
  const held = await balanceOf(wallet, asset, holder);
  if (held >= amount) return;
  const [has, needs] = [held, amount].map((units) => describeAmount(units, asset));
  const isAccount = holder === wallet.account.address;
  const advice = isAccount ? ` Run \`mandate chain fund ${wallet.mandate.name} AMOUNT ${asset.name}\`.` : '';
  throw new Failure(
    'chain_refused',
    `${isAccount ? 'The account' : holder} holds ${has}, and this needs ${needs}.${advice}`,
  );
}

export async function fund(wallet: Wallet, asset: Asset, amount: bigint): Promise<void> {
  const principal = await principalKey(wallet);
  await requireBalance(wallet, principal.address, asset, amount);
  await send(wallet, principal, transferCall(asset, wallet.account.address, amount));
}

/** Returns all of an asset to the principal, in any state. The native coin includes the EntryPoint's deposit. */
export async function recover(wallet: Wallet, asset: Asset): Promise<bigint> {
  const principal = await principalKey(wallet);
  const { address } = wallet.account;
  if (asset.address === ethAddress) {
    const deposit = await wallet.client.readContract({ ...entryPoint, functionName: 'balanceOf', args: [address] });
    const data = encodeFunctionData({ ...entryPoint, functionName: 'withdrawTo', args: [address, deposit] });
    if (deposit > 0n) await act(wallet, principal, 'recover', [entryPoint.address, 0n, data]);
  }
  const amount = await balanceOf(wallet, asset, address);
  const { to, value, data } = transferCall(asset, principal.address, amount);
  if (amount > 0n) await act(wallet, principal, 'recover', [to, value, data]);
  return amount;
}
