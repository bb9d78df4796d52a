import { type Address, encodeFunctionData, type Hex, type LocalAccount, zeroHash } from 'viem';
import {
  entryPoint08Abi,
  entryPoint08Address,
  getUserOperationHash,
  toPackedUserOperation,
  type UserOperation,
} from 'viem/account-abstraction';
import type { At } from '../blocks.js';
import { mandateAccountAbi } from '../compiled.js';
import { type Network, send } from '../network.js';
import { placeholderSignature, toMandateAccount } from './smart-account.js';

export type AccountOperation = UserOperation<'0.8'>;

export const entryPoint = { address: entryPoint08Address, abi: entryPoint08Abi } as const;

/** The EntryPoint's own work before execution, when the nonce and the deposit are both written for the first time. */
const entryPointGas = 70_000n;
/** The transaction and its call data, which the sender is paid back for. */
const bundlingGas = 40_000n;

export function hashOf({ client }: Network, userOperation: AccountOperation): Hex {
  const chainId = client.chain.id;
  return getUserOperationHash({
    chainId,
    entryPointAddress: entryPoint.address,
    entryPointVersion: '0.8',
    userOperation,
  });
}

export function nonceOf({ client }: Network, account: Address, at?: At, key = 0n): Promise<bigint> {
  return client.readContract({ ...entryPoint, functionName: 'getNonce', args: [account, key], ...at });
}

/** The most that an operation can cost. The account holds this against its fee limits. */
export function mostFee(operation: AccountOperation): bigint {
  const { verificationGasLimit, callGasLimit, preVerificationGas, maxFeePerGas } = operation;
  return (verificationGasLimit + callGasLimit + preVerificationGas) * maxFeePerGas;
}

/** The call by which the EntryPoint asks the account to validate. It reverts with the account's named error. */
function validationCall(
  operation: AccountOperation,
  hash: Hex = zeroHash,
): { account: Address; to: Address; data: Hex } {
  const args = [toPackedUserOperation(operation), hash, 0n] as const;
  const data = encodeFunctionData({ abi: mandateAccountAbi, functionName: 'validateUserOp', args });
  return { account: entryPoint.address, to: operation.sender, data };
}

/** An unsigned operation with limits that any call in a mandate fits, not estimated. */
export async function draftOperation(network: Network, sender: Address, callData: Hex): Promise<AccountOperation> {
  const [nonce, fees] = await Promise.all([nonceOf(network, sender), network.client.estimateFeesPerGas()]);
  const limits = { verificationGasLimit: 250_000n, callGasLimit: 250_000n, preVerificationGas: bundlingGas };
  return { sender, nonce, callData, ...fees, ...limits, signature: placeholderSignature };
}

/** Sets the gas limits from a run with a placeholder signature. The session key signs nothing that is refused. */
export async function estimate(
  network: Network,
  draft: AccountOperation,
  key: LocalAccount,
): Promise<AccountOperation> {
  const { client, bundler } = network;
  const { sender, callData, nonce } = draft;
  const verification = await client.estimateGas(validationCall(draft));
  const call = await client.estimateGas({ account: entryPoint.address, to: sender, data: callData });
  if (!bundler) return { ...draft, verificationGasLimit: verification + entryPointGas, callGasLimit: call };
  const account = await toMandateAccount({ client, address: sender, sessionKey: key });
  const { verificationGasLimit, callGasLimit, preVerificationGas, maxFeePerGas, maxPriorityFeePerGas } =
    await bundler.prepareUserOperation({ account, callData, nonce });
  return { ...draft, verificationGasLimit, callGasLimit, preVerificationGas, maxFeePerGas, maxPriorityFeePerGas };
}

export async function sign(
  network: Network,
  operation: AccountOperation,
  key: LocalAccount,
): Promise<AccountOperation> {
  const account = await toMandateAccount({ client: network.client, address: operation.sender, sessionKey: key });
  return { ...operation, signature: await account.signUserOperation(operation) };
}

export function handleOpsCall(operation: AccountOperation, beneficiary: Address): { to: Address; data: Hex } {
  const args = [[toPackedUserOperation(operation)], beneficiary] as const;
  return { to: entryPoint.address, data: encodeFunctionData({ ...entryPoint, functionName: 'handleOps', args }) };
}

/** Hands a signed operation over, and resolves to the transaction that it was mined in. Its nonce makes that safe to repeat. */
export async function submit(network: Network, operation: AccountOperation, key: LocalAccount): Promise<Hex> {
  const { bundler, timeout, client } = network;
  if (!bundler) {
    return (await send(network, key, { ...handleOpsCall(operation, key.address), overtakes: true })).transactionHash;
  }
  const hash = await bundler.sendUserOperation({ ...operation, entryPointAddress: entryPoint.address });
  const waiting = { hash, timeout: timeout / 3, pollingInterval: client.pollingInterval };
  return (await bundler.waitForUserOperationReceipt(waiting)).receipt.transactionHash;
}
