import { type Address, ethAddress, formatEther, formatUnits } from 'viem';
import { timestamp } from '../../core/pure.js';
import { entryPoint } from './account/operations.js';
import type { AccountState } from './account/refusals.js';
import { type Anchor, readAnchor } from './anchor.js';
import { readBond } from './bond.js';
import { balanceOf } from './network.js';
import { readStanding } from './reader.js';
import { type Asset, assetsOf, nativeCoin } from './terms/assets.js';
import { unenforced } from './terms/unenforced.js';
import { isModule, type Wallet } from './wallet.js';

/** Amounts are exact decimals in whole units. */
export interface ChainStatus {
  readonly account: Address;
  /** The Safe that holds the money, where the account is its module. */
  readonly safe?: Address;
  readonly chain: number;
  /** The release of the contracts. */
  readonly contracts: number;
  readonly state: AccountState;
  /** Whether the account holds the issue that this home has. */
  readonly current: boolean;
  readonly live_until: string;
  readonly assets: readonly {
    readonly asset: string;
    readonly balance: string;
    readonly left?: string;
    /** What a module holds for purchases that are not settled. */
    readonly set_aside?: string;
  }[];
  /** The native coin there is for gas, with the EntryPoint's deposit. */
  readonly gas: string;
  readonly bond?: {
    readonly asset: string;
    readonly held: string;
    readonly locked?: string;
    readonly withdrawable_at?: string;
  };
  readonly anchored: Anchor;
  readonly unenforced: readonly string[];
}

export async function gasMoney(wallet: Wallet): Promise<bigint> {
  const { address } = wallet.account;
  const deposit = await wallet.client.readContract({ ...entryPoint, functionName: 'balanceOf', args: [address] });
  return deposit + (await balanceOf(wallet, nativeCoin, address));
}

async function assetStatus(wallet: Wallet, asset: Asset): Promise<ChainStatus['assets'][number]> {
  const { client, account } = wallet;
  const [{ window }, left] = await client.readContract({ ...account, functionName: 'budgetOf', args: [asset.address] });
  const balance = formatUnits(await balanceOf(wallet, asset, wallet.treasury), asset.decimals);
  const aside = isModule(wallet) && asset.address !== ethAddress && (await balanceOf(wallet, asset, account.address));
  const set_aside = aside ? formatUnits(aside, asset.decimals) : undefined;
  return { asset: asset.name, balance, left: window ? formatUnits(left, asset.decimals) : undefined, set_aside };
}

export async function chainStatus(wallet: Wallet): Promise<ChainStatus> {
  const { mandate } = wallet;
  const standing = await readStanding(wallet, mandate);
  const bond = mandate.bond && (await readBond(wallet));
  return {
    account: wallet.account.address,
    safe: wallet.chain.safe,
    chain: wallet.chain.id,
    contracts: wallet.chain.contracts ?? 2,
    state: standing?.state ?? 'unissued',
    current: standing?.current ?? false,
    live_until: timestamp(standing?.liveUntil ?? 0),
    assets: await Promise.all(assetsOf(mandate).map((asset) => assetStatus(wallet, asset))),
    gas: formatEther(await gasMoney(wallet)),
    bond: bond && {
      asset: bond.asset.name,
      held: formatUnits(bond.held, bond.asset.decimals),
      locked: bond.locked ? formatUnits(bond.locked, bond.asset.decimals) : undefined,
      withdrawable_at: bond.withdrawableAt ? timestamp(bond.withdrawableAt) : undefined,
    },
    anchored: await readAnchor(wallet),
    unenforced: unenforced(mandate),
  };
}
