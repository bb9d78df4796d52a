import { type Address, encodeFunctionData, type Hex } from 'viem';
import { InputError } from '../../core/operation/errors.js';
import { arbitersOf } from './account/address.js';
import { bondAbi } from './compiled.js';
import { type Tally, tallyOf } from './guardians.js';
import { keyFor } from './keys.js';
import { explained, payBond, send } from './network.js';
import { principalKey, requireBalance } from './principal.js';
import { type Asset, assetNamed, toUnits } from './terms/assets.js';
import type { Wallet } from './wallet.js';

export interface Bond {
  readonly address: Address;
  readonly asset: Asset;
  /** What the mandate promises. */
  readonly promised: bigint;
  readonly held: bigint;
  /** In milliseconds since 1970, once the principal has given notice. */
  readonly withdrawableAt?: number;
}

export async function readBond({ client, account, mandate }: Wallet): Promise<Bond> {
  if (!mandate.bond) throw new InputError(`The mandate ${mandate.name} has no bond. Add one, and issue it again.`);
  const asset = assetNamed(mandate, mandate.bond.asset);
  const address = await client.readContract({ ...account, functionName: 'bond' });
  const read = (functionName: 'held' | 'withdrawableAt'): Promise<bigint> =>
    client.readContract({ address, abi: bondAbi, functionName, args: [asset.address] });
  const [held, notice] = await Promise.all([read('held'), read('withdrawableAt')]);
  const promised = toUnits(mandate.bond.amount, asset);
  return { address, asset, promised, held, withdrawableAt: notice ? Number(notice) * 1000 : undefined };
}

/** Tops the bond up to what the mandate promises, and takes back any notice. Repeating it adds nothing. */
export async function postBond(wallet: Wallet): Promise<Bond> {
  const { address, asset, promised, held, withdrawableAt } = await readBond(wallet);
  const missing = promised > held ? promised - held : 0n;
  if (missing > 0n || withdrawableAt) {
    const principal = await principalKey(wallet);
    await requireBalance(wallet, principal.address, asset, missing);
    const data = encodeFunctionData({ abi: bondAbi, functionName: 'post', args: [asset.address, missing] });
    await payBond(wallet, principal, { to: address, data }, asset, missing);
  }
  return readBond(wallet);
}

/** The first call gives notice. A call after the delay returns the bond to the principal. */
export async function withdrawBond(wallet: Wallet): Promise<Bond> {
  const { address, asset, withdrawableAt } = await readBond(wallet);
  const functionName = withdrawableAt ? 'withdraw' : 'giveNotice';
  const data = encodeFunctionData({ abi: bondAbi, functionName, args: [asset.address] });
  await send(wallet, await principalKey(wallet), { to: address, data });
  return readBond(wallet);
}

export interface Claim {
  /** The leaf hash of the receipt that shows the harm. */
  readonly receipt: Hex;
  readonly harmed: Address;
  readonly amount: string;
}

export async function voteToSlash(
  wallet: Wallet,
  { receipt, harmed, amount }: Claim,
  guardian?: string,
): Promise<Tally> {
  const { address, asset } = await readBond(wallet);
  const args = [receipt, harmed, asset.address, toUnits(amount, asset)] as const;
  const data = encodeFunctionData({ abi: bondAbi, functionName: 'slash', args });
  const { members, quorum } = arbitersOf(wallet.mandate);
  const key = await keyFor(wallet.home, wallet.mandate.bond?.arbiter ? 'arbiter' : 'guardian', members, guardian);
  return { ...tallyOf(wallet, await explained(send(wallet, key, { to: address, data }), asset)), quorum };
}
