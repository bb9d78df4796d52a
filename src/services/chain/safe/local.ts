import { createRequire } from 'node:module';
import { type Address, concat, encodeFunctionData, type Hex, keccak256, pad, zeroAddress } from 'viem';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { Failure } from '../../../core/operation/index.js';
import type { LocalChain } from '../local.js';
import { send } from '../network.js';
import { deploy } from '../principal.js';
import { isModule, type Wallet } from '../wallet.js';
import { enabling } from './module.js';
import { safeAbi } from './safe.js';
import { batchers, sendAsOwners } from './transaction.js';

function published(folder: string, name: string): { bytecode: Hex; deployedBytecode: Hex } {
  const from = '@safe-global/safe-smart-account';
  try {
    return createRequire(import.meta.url)(`${from}/build/artifacts/contracts/${folder}/${name}.sol/${name}.json`);
  } catch {
    throw new Failure('chain_unavailable', `A local Safe needs its contracts beside the guard: npm install ${from}`);
  }
}

/** A Safe on the local chain, from Safe's published contracts. `handler` is its fallback handler. */
export async function createSafe(
  chain: LocalChain,
  owners: readonly Address[],
  threshold: number,
  handler?: Address,
): Promise<Address> {
  const bytecode = published('libraries', 'MultiSendCallOnly').deployedBytecode;
  await chain.control.setCode({ address: batchers[0][0], bytecode });
  const singleton = await chain.deploy(published('.', 'Safe').bytecode);
  const fallback = handler ?? (await chain.deploy(published('handler', 'CompatibilityFallbackHandler').bytecode));
  const args = [owners, BigInt(threshold), zeroAddress, '0x', fallback, zeroAddress, 0n, zeroAddress] as const;
  const data = encodeFunctionData({ abi: safeAbi, functionName: 'setup', args });
  const proxy = await chain.deploy(
    concat([published('proxies', 'SafeProxy').bytecode, pad(singleton)]),
    keccak256(data),
  );
  const creator = privateKeyToAccount(generatePrivateKey());
  await chain.giveGas(creator.address);
  await send(chain, creator, { to: proxy, data });
  return proxy;
}

/** Deploys the account or enables the module, in a home that holds every key. */
export async function putOnChain(wallet: Wallet): Promise<void> {
  const prepared = isModule(wallet) && (await enabling(wallet));
  await (prepared ? sendAsOwners(wallet, prepared) : deploy(wallet));
}
