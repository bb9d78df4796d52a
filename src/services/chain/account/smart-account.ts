import { type Address, encodeFunctionData, type Hex, type LocalAccount, type PublicClient, zeroHash } from 'viem';
import {
  entryPoint08Abi,
  entryPoint08Address,
  getUserOperationTypedData,
  type SmartAccount,
  toSmartAccount,
} from 'viem/account-abstraction';
import { InputError } from '../../../core/operation/index.js';
import { mandateAccountAbi } from '../compiled.js';
import type { Call } from '../terms/tools.js';

/** The contract's `TIME_SLACK`: an operation is valid for this many seconds after the time that it claims. */
export const timeSlack = 300;

/** Well formed, so that estimating pays for recovering a key as the real signature will. */
export const placeholderSignature: Hex = `0x${'f'.repeat(31)}${'0'.repeat(32)}7${'a'.repeat(64).replace(/^a/, '7')}1c`;

/**
 * The time for an operation to claim. It must not be ahead of the chain, and bundlers refuse one of the last few
 * seconds. An idle chain's last block is old.
 */
export async function claimedTime(client: PublicClient): Promise<number> {
  const { timestamp } = await client.getBlock();
  return Math.max(Number(timestamp), Math.floor(Date.now() / 1000)) - 30;
}

export function encodeExecute({ to, value, data }: Call, time: number, ref: Hex = zeroHash): Hex {
  return encodeFunctionData({ abi: mandateAccountAbi, functionName: 'execute', args: [to, value, data, time, ref] });
}

export interface MandateAccountParameters {
  readonly client: PublicClient;
  readonly address: Address;
  readonly sessionKey: LocalAccount;
}

/** A viem smart account, for any bundler client. It goes around the guard: only the chain's rules bind it. */
export function toMandateAccount({ client, address, sessionKey }: MandateAccountParameters): Promise<SmartAccount> {
  const entryPoint = { abi: entryPoint08Abi, address: entryPoint08Address, version: '0.8' } as const;
  const refuse = async (): Promise<never> => {
    throw new InputError('A mandate account signs no messages: a signature could move money uncounted.');
  };
  return toSmartAccount({
    client,
    entryPoint,
    getAddress: async () => address,
    getFactoryArgs: async () => ({}),
    // viem would pick a new nonce key each time, which costs a new storage slot each time.
    getNonce: () => client.readContract({ ...entryPoint, functionName: 'getNonce', args: [address, 0n] }),
    getStubSignature: async () => placeholderSignature,
    async encodeCalls([call, ...more]) {
      if (!call || more.length > 0) throw new InputError('A mandate account makes exactly one call an operation.');
      return encodeExecute(
        { to: call.to, value: call.value ?? 0n, data: call.data ?? '0x' },
        await claimedTime(client),
      );
    },
    signMessage: refuse,
    signTypedData: refuse,
    async signUserOperation({ chainId, ...operation }) {
      const typed = getUserOperationTypedData({
        chainId: chainId ?? client.chain?.id ?? (await client.getChainId()),
        entryPointAddress: entryPoint.address,
        userOperation: { ...operation, sender: address },
      });
      return sessionKey.signTypedData(typed);
    },
  });
}
