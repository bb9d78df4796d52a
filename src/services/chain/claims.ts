import { type Address, encodeAbiParameters, encodeFunctionData, type Hex, keccak256, type LocalAccount } from 'viem';
import type { Mandate } from '../../core/mandate/mandate.js';
import { InputError } from '../../core/operation/errors.js';
import { claimTime, type Voucher } from '../../verify/permits/voucher.js';
import { bondAddress } from './account/address.js';
import { bondAbi } from './compiled.js';
import { explained, type Network, payBond, send } from './network.js';
import { type Asset, assetNamed, chainOfMandate } from './terms/assets.js';

/** A seller has the mandate from its evidence, and needs no store. */
type BondOnChain = Network & { readonly mandate: Mandate };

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

function bondOf(mandate: Mandate): { contract: { address: Address; abi: typeof bondAbi }; asset: Asset } {
  if (!mandate.bond) throw new InputError(`The mandate ${mandate.name} has no bond.`);
  if (chainOfMandate(mandate).contracts === 1) {
    throw new InputError('A bond of release 1 takes no claims. Its guardians pay with `mandate chain slash`.');
  }
  return { contract: { address: bondAddress(mandate), abi: bondAbi }, asset: assetNamed(mandate, mandate.bond.asset) };
}

export const claimId = (evidence: Hex, claimant: Address): Hex =>
  keccak256(encodeAbiParameters([{ type: 'bytes32' }, { type: 'address' }], [evidence, claimant]));

const pageSize = 200n;

/** Every claim there has been, oldest first, as of one block. It searches no logs. */
export async function readClaims({ client, mandate }: BondOnChain): Promise<ChainClaim[]> {
  const { contract, asset } = bondOf(mandate);
  const at = { ...contract, blockNumber: await client.getBlockNumber() };
  const claims: ChainClaim[] = [];
  for (let first = 0n; BigInt(claims.length) === first; first += pageSize) {
    const args = [asset.address, first, pageSize] as const;
    for (const { asset: _, stage, opened, ...claim } of await client.readContract({
      ...at,
      functionName: 'claimsFrom',
      args,
    })) {
      claims.push({
        ...claim,
        id: claimId(claim.evidence, claim.claimant),
        stage: stages[stage] ?? 'none',
        opened: opened * 1000,
        ruleBy: (opened + rulingTime) * 1000,
        payableFrom: (opened + claimTime) * 1000,
      });
    }
  }
  return claims;
}

/** Locks `units` of the bond, against a deposit from the seller. Resolves to the claim's id. */
export async function openClaim(on: BondOnChain, seller: LocalAccount, voucher: Voucher, units: bigint): Promise<Hex> {
  const { contract, asset } = bondOf(on.mandate);
  const signed = { ...voucher, mandate: `0x${voucher.mandate}`, evidence: `0x${voucher.evidence}` } as const;
  const args = [signed, `0x${voucher.signature}`, asset.address, units] as const;
  const call = { to: contract.address, data: encodeFunctionData({ ...contract, functionName: 'claim', args }) };
  const deposit = await on.client.readContract({ ...contract, functionName: 'depositFor', args: [units] });
  await explained(payBond(on, seller, call, asset, deposit), asset);
  return claimId(signed.evidence, voucher.claimant);
}

/** Few enough to fit any block. */
const stepsAtOnce = 200n;

/** Lapses and settles what is ripe, and sends each claimant what is due. Anyone can. Resolves to what was sent. */
export async function collectClaims(on: BondOnChain, sender: LocalAccount, only?: Hex): Promise<ChainClaim[]> {
  const { contract, asset } = bondOf(on.mandate);
  const call = (data: Hex): Promise<unknown> => explained(send(on, sender, { to: contract.address, data }), asset);
  const settle = { ...contract, functionName: 'settle', args: [asset.address, stepsAtOnce] } as const;
  while ((await on.client.simulateContract({ ...settle, blockTag: 'pending' })).result > 0n) {
    await call(encodeFunctionData(settle));
  }
  const payable = (await readClaims(on)).filter(({ id, due }) => due > 0n && id === (only ?? id));
  for (const { id } of payable) await call(encodeFunctionData({ ...contract, functionName: 'collect', args: [id] }));
  return payable;
}
