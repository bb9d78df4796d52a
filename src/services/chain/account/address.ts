import {
  type Address,
  type ContractConstructorArgs,
  concat,
  encodeAbiParameters,
  encodeDeployData,
  getCreate2Address,
  getCreateAddress,
  type Hex,
  parseAbiParameters,
  zeroAddress,
} from 'viem';
import { InputError } from '../../../core/operation/index.js';
import type { Mandate } from '../../../core/pure.js';
import { mandateAccountAbi, mandateAccountCode, mandateModuleAbi, mandateModuleCode } from '../compiled.js';
import { chainOfMandate } from '../terms/assets.js';
import type { Call } from '../terms/tools.js';
import { firstAccountCode } from './release-1.js';

/** The keyless CREATE2 deployer that nearly every EVM chain has. */
export const deployer: Address = '0x4e59b44847b379578588920cA78FbF26c0B4956C';

export function create2(salt: Hex, bytecode: Hex): { address: Address; call: Call } {
  return {
    address: getCreate2Address({ from: deployer, salt, bytecode }),
    call: { to: deployer, value: 0n, data: concat([salt, bytecode]) },
  };
}

export function guardiansOf(mandate: Mandate): Address[] {
  const { principal, guardians = [principal] } = chainOfMandate(mandate);
  const expected = mandate.guardians.members.length;
  if (new Set(guardians).size === expected && guardians.length === expected) return [...guardians].sort();
  throw new InputError(`chain.guardians needs ${expected} different addresses, one for each guardian.`);
}

/** Who can pay the bond out. */
export function arbitersOf(mandate: Mandate): { members: Address[]; quorum: number } {
  const arbiter = mandate.bond?.arbiter;
  return arbiter
    ? { members: [arbiter], quorum: 1 }
    : { members: guardiansOf(mandate), quorum: mandate.guardians.quorum };
}

export const moduleCode = (args: ContractConstructorArgs<typeof mandateModuleAbi>): Hex =>
  encodeDeployData({ abi: mandateModuleAbi, bytecode: mandateModuleCode, args });

function creationCode(mandate: Mandate): Hex {
  const { principal, contracts, safe } = chainOfMandate(mandate);
  const parties = [principal, guardiansOf(mandate), BigInt(mandate.guardians.quorum)] as const;
  const arbiter = mandate.bond?.arbiter;
  if (contracts === 1 && !arbiter && !safe) {
    return concat([firstAccountCode, encodeAbiParameters(parseAbiParameters('address, address[], uint256'), parties)]);
  }
  if (contracts === 1) throw new InputError('Release 1 of the contracts has no arbiter and no module for a Safe.');
  if (contracts !== 2) throw new InputError('The mandate has an account of an unknown kind. Upgrade proof-of-mandate.');
  const args = [...parties, arbiter ?? zeroAddress] as const;
  return safe
    ? moduleCode([...args, safe])
    : encodeDeployData({ abi: mandateAccountAbi, bytecode: mandateAccountCode, args });
}

/**
 * Where a mandate's account or module is, and the call that puts it there. The address commits to our code and to the
 * parties, so nobody can point a counterparty at a contract that only pretends to enforce or to hold a bond.
 */
export function accountCreation(mandate: Mandate): { address: Address; call: Call } {
  return create2(`0x${mandate.log}`, creationCode(mandate));
}

/** The bond is the one contract that an account creates. */
export function bondAddress(mandate: Mandate): Address {
  return getCreateAddress({ from: accountCreation(mandate).address, nonce: 1n });
}
