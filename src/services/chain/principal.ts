import { type Address, encodeFunctionData, erc20Abi, ethAddress, type LocalAccount } from 'viem';
import { Failure, InputError } from '../../core/operation/index.js';
import { accountCreation, deployer, guardiansOf } from './account/address.js';
import { entryPoint } from './account/operations.js';
import { mandateModuleAbi } from './compiled.js';
import { keyFor } from './keys.js';
import { balanceOf, send } from './network.js';
import { readStanding } from './reader.js';
import { readSafe } from './safe/safe.js';
import { type Asset, assetsOf, describeAmount, nativeCoin } from './terms/assets.js';
import { compileIssue } from './terms/compile.js';
import { transferCall } from './terms/tools.js';
import { act, isModule, type Wallet } from './wallet.js';

// What the principal does with the account.

export const principalKey = ({ home, chain }: Wallet): Promise<LocalAccount> =>
  keyFor(home, 'principal', [chain.principal]);

/** Names what the contracts would refuse, before anything is signed. */
export async function checkBeforeIssue(
  { client, chain, mandate }: Wallet,
  owners: readonly Address[] = [],
): Promise<void> {
  const others = [
    chain.principal,
    chain.notary,
    chain.breaker,
    mandate.bond?.arbiter,
    ...guardiansOf(mandate),
    ...owners,
  ];
  if (others.some((address) => address?.toLowerCase() === chain.agent)) {
    throw new InputError(
      `The session key ${chain.agent} has another role, or owns the Safe. Give the agent a key of its own.`,
    );
  }
  const contracts = Object.entries(chain.calls ?? {}).map(([tool, { contract }]) => ({
    name: `contract for ${tool}`,
    address: contract,
  }));
  if (contracts.some(({ address }) => address === chain.safe)) {
    throw new InputError('chain.calls names the Safe itself, which the session key may never call.');
  }
  const tokens = assetsOf(mandate).filter(({ address }) => address !== ethAddress);
  const needed = [
    { name: 'EntryPoint 0.8', address: entryPoint.address },
    { name: 'CREATE2 deployer', address: deployer },
    ...tokens,
    ...contracts,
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
  await checkBeforeIssue(wallet);
  const standing = await readStanding(wallet, wallet.mandate);
  if (standing?.current && standing.state !== 'detached') return 'unchanged';
  if (isModule(wallet)) {
    await readSafe(wallet, wallet.treasury);
    const advice = `Prepare their transaction with \`mandate chain enable ${wallet.mandate.name}\`.`;
    throw new Failure('chain_refused', `Only the Safe's owners can put these terms in force. ${advice}`);
  }
  const principal = await principalKey(wallet);
  if (!standing) await send(wallet, principal, accountCreation(wallet.mandate).call);
  await act(wallet, principal, 'issue', issue);
  return standing ? 'updated' : 'created';
}

export async function requireBalance(wallet: Wallet, holder: Address, asset: Asset, amount: bigint): Promise<void> {
  const held = await balanceOf(wallet, asset, holder);
  if (held >= amount) return;
  const [has, needs] = [held, amount].map((units) => describeAmount(units, asset));
  const isAccount = holder === wallet.treasury;
  const advice = isAccount ? ` Run \`mandate chain fund ${wallet.mandate.name} AMOUNT ${asset.name}\`.` : '';
  throw new Failure(
    'chain_refused',
    `${isAccount ? `The ${isModule(wallet) ? 'Safe' : 'account'}` : holder} holds ${has}, and this needs ${needs}.${advice}`,
  );
}

/** Resolves to where it went. Gas money goes to the account itself, since a module cannot take it from its Safe. */
export async function fund(wallet: Wallet, asset: Asset, amount: bigint): Promise<Address> {
  const principal = await principalKey(wallet);
  await requireBalance(wallet, principal.address, asset, amount);
  const to = asset.name.toLowerCase() === nativeCoin.name ? wallet.account.address : wallet.treasury;
  await send(wallet, principal, transferCall(asset, to, amount));
  return to;
}

/**
 * Returns all of an asset to the principal, in any state, or what a module holds to its Safe. The native coin includes
 * the EntryPoint's deposit.
 */
export async function recover(wallet: Wallet, asset: Asset): Promise<bigint> {
  const principal = await principalKey(wallet);
  const { address } = wallet.account;
  const native = asset.address === ethAddress;
  const deposit = native
    ? await wallet.client.readContract({ ...entryPoint, functionName: 'balanceOf', args: [address] })
    : 0n;
  const amount = deposit + (await balanceOf(wallet, asset, address));
  if (amount === 0n) return amount;
  if (isModule(wallet)) {
    const data = encodeFunctionData({ abi: mandateModuleAbi, functionName: 'sweep', args: [asset.address] });
    await send(wallet, principal, { to: address, data });
    return amount;
  }
  if (deposit > 0n) {
    const data = encodeFunctionData({ ...entryPoint, functionName: 'withdrawTo', args: [address, deposit] });
    await act(wallet, principal, 'recover', [entryPoint.address, 0n, data]);
  }
  const { to, value, data } = transferCall(asset, principal.address, amount);
  await act(wallet, principal, 'recover', [to, value, data]);
  return amount;
}
