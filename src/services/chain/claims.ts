import {
  type Address,
  encodeFunctionData,
  erc20Abi,
  ethAddress,
  type Hex,
  isAddressEqual,
  type LocalAccount,
  type TransactionReceipt,
} from 'viem';
import { Failure, InputError, messageOf } from '../../core/operation/index.js';
import { type Mandate, timestamp } from '../../core/pure.js';
import { claimIdOf, claimTime, type Voucher } from '../../verify/permits/voucher.js';
import { bondAddress } from './account/address.js';
import { isBondRefusal, revertData } from './account/refusals.js';
import { bondAbi } from './compiled.js';
import { balanceOf, explained, type Network, send } from './network.js';
import { decimalsOf } from './reader.js';
import { type Asset, assetNamed, chainOfMandate, describeAmount } from './terms/assets.js';

/** One asset of one bond. A seller or an arbiter reaches it with no store. */
export interface BondOnChain extends Network {
  readonly contract: { readonly address: Address; readonly abi: typeof bondAbi };
  readonly asset: Asset;
}

/** The contract's `Stage`, in its order. */
const stages = ['none', 'open', 'awarded', 'dismissed', 'lapsed', 'settled'] as const;

/** The contract's `RULING_TIME`, in seconds. */
const rulingTime = 14 * 86_400;

/** Amounts are in the asset's smallest unit, and times in milliseconds since 1970. */
export interface ChainClaim {
  readonly id: Hex;
  readonly claimant: Address;
  readonly evidence: Hex;
  readonly stage: (typeof stages)[number];
  readonly opened: number;
  /** An open claim lapses then. */
  readonly ruleBy: number;
  /** An award is paid from then on, once the claims opened by then are decided. */
  readonly payableFrom: number;
  readonly amount: bigint;
  readonly deposit: bigint;
  readonly award: bigint;
  /** What a settled award came to. It is less where awards exceeded the bond. */
  readonly share: bigint;
  /** What can be collected. */
  readonly due: bigint;
}

export const takesClaims = ({ bond, chain }: Mandate): boolean => Boolean(bond && chain && chain.contracts !== 1);

export async function bondOf(network: Network, mandate: Mandate): Promise<BondOnChain> {
  if (!mandate.bond) throw new InputError(`The mandate ${mandate.name} has no bond.`);
  if (chainOfMandate(mandate).contracts === 1) {
    throw new InputError('A bond of release 1 takes no claims. Its guardians pay with `mandate chain slash`.');
  }
  const contract = { address: bondAddress(mandate), abi: bondAbi };
  if (!(await network.client.getCode(contract))) throw new Failure('chain_refused', 'The bond is not on this chain.');
  const asset = assetNamed(mandate, mandate.bond.asset);
  return { ...network, contract, asset: { ...asset, decimals: await decimalsOf(network, asset.address) } };
}

/** A claim's full name says where it is, so that an arbiter needs nothing else: `CHAIN:BOND:ID`. */
export const claimName = ({ client, contract }: BondOnChain, id: Hex): string =>
  `${client.chain.id}:${contract.address.toLowerCase()}:${id}`;

export interface ClaimPlace {
  readonly chain: number;
  readonly bond: Address;
  readonly id: Hex;
}

export function placeInName(name: string): ClaimPlace | undefined {
  const [, chain, bond, id] = /^(\d{1,15}):0x([0-9a-f]{40}):0x([0-9a-f]{64})$/.exec(name.trim().toLowerCase()) ?? [];
  return id === undefined ? undefined : { chain: Number(chain), bond: `0x${bond}`, id: `0x${id}` };
}

export async function bondWithClaim(network: Network, { bond, id }: ClaimPlace): Promise<BondOnChain> {
  const { client } = network;
  const contract = { address: bond, abi: bondAbi };
  const claim =
    (await client.getCode(contract)) &&
    (await client.readContract({ ...contract, functionName: 'claimOf', args: [id] }));
  if (!claim || stages[claim.stage] === 'none') throw new Failure('chain_refused', `No claim ${id} has been opened.`);
  const { asset: address } = claim;
  const name = isAddressEqual(address, ethAddress)
    ? 'native'
    : await client.readContract({ address, abi: erc20Abi, functionName: 'symbol' });
  return { ...network, contract, asset: { name, address, decimals: await decimalsOf(network, address) } };
}

const pageSize = 200n;

/** Every claim there has been, oldest first, as of one block. It searches no logs. */
export async function readClaims({ client, contract, asset }: BondOnChain): Promise<ChainClaim[]> {
  const { number: blockNumber, timestamp: now } = await client.getBlock();
  const claims: ChainClaim[] = [];
  for (let first = 0n; BigInt(claims.length) === first; first += pageSize) {
    const args = [asset.address, first, pageSize] as const;
    const page = await client.readContract({ ...contract, blockNumber, functionName: 'claimsFrom', args });
    for (const { asset: _, stage, opened, ...claim } of page) {
      // The contract notes a lapse only when someone next settles, but takes no ruling from that moment on.
      const hasLapsed = stages[stage] === 'open' && now >= opened + rulingTime;
      claims.push({
        ...claim,
        id: `0x${claimIdOf({ ...claim, evidence: claim.evidence.slice(2) })}`,
        stage: hasLapsed ? 'lapsed' : (stages[stage] ?? 'none'),
        opened: opened * 1000,
        ruleBy: (opened + rulingTime) * 1000,
        payableFrom: (opened + claimTime) * 1000,
      });
    }
  }
  return claims;
}

/** Calls a function of the bond that takes `amount` of an asset from the sender. */
export async function payBond(
  network: Network,
  from: LocalAccount,
  call: { readonly to: Address; readonly data: Hex },
  asset: Asset,
  amount: bigint,
): Promise<TransactionReceipt> {
  if (asset.address === ethAddress) return send(network, from, { ...call, value: amount });
  // Tried first, so that no approval is paid for a call that the contract refuses on other grounds.
  await network.client.call({ ...call, account: from.address, blockTag: 'pending' }).catch((error) => {
    const data = revertData(error);
    if (data && isBondRefusal(data)) throw error;
  });
  const data = encodeFunctionData({ abi: erc20Abi, functionName: 'approve', args: [call.to, amount] });
  await send(network, from, { to: asset.address, data });
  return send(network, from, call);
}

/** Locks `units` of the bond, against a deposit from the seller. Any refusal comes before gas is spent. */
export async function openClaim(
  bond: BondOnChain,
  seller: LocalAccount,
  voucher: Voucher,
  units: bigint,
): Promise<Hex> {
  const { client, contract, asset } = bond;
  const signed = { ...voucher, mandate: `0x${voucher.mandate}`, evidence: `0x${voucher.evidence}` } as const;
  const args = [signed, `0x${voucher.signature}`, asset.address, units] as const;
  const call = { to: contract.address, data: encodeFunctionData({ ...contract, functionName: 'claim', args }) };
  const [deposit, balance, { timestamp: now }] = await Promise.all([
    client.readContract({ ...contract, functionName: 'depositFor', args: [units] }),
    balanceOf(bond, asset, voucher.claimant),
    client.getBlock({ blockTag: 'pending' }),
  ]);
  if (now >= voucher.issued + claimTime) {
    const ended = timestamp((voucher.issued + claimTime) * 1000);
    throw new Failure('chain_refused', `The evidence is too old: the time to claim ended at ${ended}.`);
  }
  if (balance < deposit) {
    const [needs, has] = [deposit, balance].map((sum) => describeAmount(sum, asset));
    throw new Failure('chain_refused', `This claim needs a deposit of ${needs}, and ${voucher.claimant} holds ${has}.`);
  }
  await explained(payBond(bond, seller, call, asset, deposit), asset);
  return `0x${claimIdOf(voucher)}`;
}

/** Few enough to fit any block. */
const stepsAtOnce = 200n;

/** Lapses and settles what is ripe, and sends each claimant what is due. Anyone can. Resolves to what was due. */
export async function collectClaims(
  bond: BondOnChain,
  sender: LocalAccount,
  only?: Hex,
): Promise<(ChainClaim & { readonly problem?: string })[]> {
  const { client, contract, asset } = bond;
  const call = (data: Hex): Promise<unknown> => explained(send(bond, sender, { to: contract.address, data }), asset);
  const settle = { ...contract, functionName: 'settle', args: [asset.address, stepsAtOnce] } as const;
  while ((await client.simulateContract({ ...settle, blockTag: 'pending' })).result > 0n) {
    await call(encodeFunctionData(settle));
  }
  const tried = [];
  for (const claim of await readClaims(bond)) {
    if (claim.due === 0n || claim.id !== (only ?? claim.id)) continue;
    // One claimant who cannot be paid must not hold up the next.
    const sending = call(encodeFunctionData({ ...contract, functionName: 'collect', args: [claim.id] }));
    tried.push({ ...claim, problem: await sending.then(() => undefined, messageOf) });
  }
  return tried;
}
