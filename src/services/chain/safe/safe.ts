import { type Address, encodeFunctionData, type Hex, parseAbi } from 'viem';
import { InputError, quoted } from '../../../core/operation/index.js';
import { answerOf, type Network } from '../network.js';

export const safeAbi = parseAbi([
  'function VERSION() view returns (string)',
  'function getOwners() view returns (address[])',
  'function getThreshold() view returns (uint256)',
  'function nonce() view returns (uint256)',
  'function getModulesPaginated(address start, uint256 size) view returns (address[], address)',
  'function enableModule(address module)',
  'function disableModule(address previous, address module)',
  'function setup(address[], uint256, address, bytes, address, address, uint256, address)',
  'function getTransactionHash(address, uint256, bytes, uint8, uint256, uint256, uint256, address, address, uint256) view returns (bytes32)',
  'function execTransaction(address, uint256, bytes, uint8, uint256, uint256, uint256, address, address, bytes) payable returns (bool)',
]);

/** The module is tested on each of these. */
const versions = ['1.3.0', '1.4.1', '1.5.0'];

export interface Safe {
  readonly address: Address;
  readonly owners: readonly Address[];
  readonly threshold: number;
}

/** Refuses an address that holds anything but a Safe that we know. */
export async function readSafe({ client }: Network, address: Address): Promise<Safe> {
  const safe = { address, abi: safeAbi } as const;
  if (!(await client.getCode(safe))) throw new InputError(`Chain ${client.chain.id} has no Safe at ${address}.`);
  const [version, owners, threshold] = await Promise.all([
    answerOf(client.readContract({ ...safe, functionName: 'VERSION' })),
    answerOf(client.readContract({ ...safe, functionName: 'getOwners' })),
    answerOf(client.readContract({ ...safe, functionName: 'getThreshold' })),
  ]);
  const known = `chain.safe takes a Safe of version ${versions.join(', ')}.`;
  if (!version || !owners?.length || !threshold) {
    throw new InputError(`${address} is an account of an unknown kind. ${known}`);
  }
  if (!versions.includes(version)) throw new InputError(`${address} is a Safe of version ${quoted(version)}. ${known}`);
  return { address, owners, threshold: Number(threshold) };
}

/** The head of a Safe's list of modules. */
const sentinel = '0x0000000000000000000000000000000000000001';

export async function modulesOf({ client }: Network, { address }: Safe): Promise<readonly Address[]> {
  // Version 1.3.0 skips a module between pages, so the list is read whole.
  const args = [sentinel, 1000n] as const;
  const [modules, next] = await client.readContract({
    address,
    abi: safeAbi,
    functionName: 'getModulesPaginated',
    args,
  });
  if (next !== sentinel) throw new InputError(`The Safe ${address} has more than ${args[1]} modules.`);
  return modules;
}

/** Removing a module names the one before it, so a batch must remove from the end of the list. */
export function removal(modules: readonly Address[], module: Address): Hex {
  const args = [modules[modules.indexOf(module) - 1] ?? sentinel, module] as const;
  return encodeFunctionData({ abi: safeAbi, functionName: 'disableModule', args });
}
