import { type Address, ethAddress, formatUnits } from 'viem';
import { amountOf, InputError, quoted } from '../../../core/operation/index.js';
import { assetKey, type ChainSection, type Mandate } from '../../../core/pure.js';

export interface Asset {
  readonly name: string;
  /** The token, or `ethAddress` for the native coin. */
  readonly address: Address;
  readonly decimals: number;
}

/** The coin that pays for gas, whether or not the mandate lets the agent spend it. */
export const nativeCoin: Asset = { name: 'native', address: ethAddress, decimals: 18 };

export function chainOfMandate({ chain, name }: Mandate): ChainSection {
  if (chain) return chain;
  throw new InputError(`The mandate ${name} has no chain section. Add one, and issue it again: see docs/chain.md.`);
}

export function assetsOf(mandate: Mandate): Asset[] {
  return Object.entries(chainOfMandate(mandate).assets).map(([name, { token, decimals }]) => ({
    name,
    address: token === 'native' ? ethAddress : token,
    decimals,
  }));
}

export function findAsset(mandate: Mandate, name: string): Asset | undefined {
  return assetsOf(mandate).find((asset) => assetKey(asset.name) === assetKey(name));
}

/** The asset of this name, or with no name the mandate's only one. */
export function assetNamed(mandate: Mandate, name?: string): Asset {
  const assets = assetsOf(mandate);
  const asset = name === undefined ? assets.length === 1 && assets[0] : findAsset(mandate, name);
  if (asset) return asset;
  if (name?.toLowerCase() === nativeCoin.name) return nativeCoin;
  const problem = name === undefined ? 'Name the asset' : `${quoted(name)} is not in chain.assets`;
  throw new InputError(`${problem}. The mandate has: ${assets.map((each) => each.name).join(', ')}.`);
}

/** An amount in the asset's smallest unit. It is never rounded. */
export function toUnits(amount: unknown, { name, decimals }: Asset): bigint {
  const units = amountOf(amount)?.times(`1e${decimals}`);
  if (!units) throw new InputError(`${quoted(String(amount))} is not a plain decimal amount, such as 40 or 0.25.`);
  if (!units.round().eq(units)) throw new InputError(`${name} has ${decimals} decimals, and ${amount} has more.`);
  return BigInt(units.toFixed());
}

export function describeAmount(units: bigint, { name, decimals }: Asset): string {
  return `${formatUnits(units, decimals)} ${name}`;
}
