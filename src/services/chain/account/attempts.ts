import { decodeFunctionData, encodeFunctionData, type Hex, recoverAddress } from 'viem';
import type { PackedUserOperation } from 'viem/account-abstraction';
import { assetsOf } from '../terms/assets.js';
import type { Wallet } from '../wallet.js';
import { entryPoint, nonceOf } from './operations.js';
import { type ChainRefusal, decodeRefusal, revertData } from './refusals.js';

export function operationsIn(data: Hex): readonly PackedUserOperation[] {
  try {
    const call = decodeFunctionData({ abi: entryPoint.abi, data });
    return call.functionName === 'handleOps' ? call.args[0] : [];
  } catch {
    return [];
  }
}

/**
 * Why the account refused an operation, if the session key signed it: nobody else may trip the breaker. It is judged as
 * of its block, or a payment that came after it would hide it. With no block, it is judged as of now.
 */
export async function refusalOf(
  wallet: Wallet,
  operation: PackedUserOperation,
  hash: Hex,
  block?: bigint,
): Promise<ChainRefusal | undefined> {
  const { client, account, mandate } = wallet;
  const signer = await recoverAddress({ hash, signature: operation.signature }).catch(() => undefined);
  if (signer !== (await client.readContract({ ...account, functionName: 'agent' }))) return undefined;
  const isSpent = async (at?: bigint) =>
    operation.nonce < (await nonceOf(wallet, account.address, { blockNumber: at }, operation.nonce >> 64n));
  const before = block && block - 1n;
  // Anyone can replay an old payment, which today's terms might refuse.
  if (await isSpent(before)) return undefined;
  const blockNumber = (await isSpent(block)) ? before : block;
  try {
    const data = encodeFunctionData({ ...account, functionName: 'validateUserOp', args: [operation, hash, 0n] });
    await client.call({ account: entryPoint.address, to: account.address, data, blockNumber, batch: false });
    return undefined;
  } catch (error) {
    const data = revertData(error);
    if (!data && /revert/i.test(String(error))) return undefined;
    if (!data) throw error;
    const [asset, another] = assetsOf(mandate);
    return decodeRefusal(data, another ? undefined : asset);
  }
}
