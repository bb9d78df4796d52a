import { type Address, concat, encodeDeployData, getCreate2Address, type Hex } from 'viem';
import type { Mandate } from '../../../core/mandate/mandate.js';
import { InputError } from '../../../core/operation/errors.js';
import { mandateAccountAbi, mandateAccountCode } from '../compiled.js';
import { chainOfMandate } from '../terms/assets.js';
import type { Call } from '../terms/tools.js';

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

/**
 * Where a mandate's account is, and the call that puts it there. The address commits to our code, the principal and
 * the guardians, so nobody can point a counterparty at a contract that only pretends to enforce or to hold a bond.
 */
export function accountCreation(mandate: Mandate): { address: Address; call: Call } {
  const args = [chainOfMandate(mandate).principal, guardiansOf(mandate), BigInt(mandate.guardians.quorum)] as const;
  return create2(`0x${mandate.log}`, encodeDeployData({ abi: mandateAccountAbi, bytecode: mandateAccountCode, args }));
}
