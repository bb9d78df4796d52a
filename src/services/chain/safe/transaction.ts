import {
  type Address,
  concat,
  encodeFunctionData,
  encodePacked,
  type Hex,
  keccak256,
  type LocalAccount,
  parseAbi,
  size,
  zeroAddress,
} from 'viem';
import { Failure, InputError } from '../../../core/operation/index.js';
import { keysOf } from '../keys.js';
import { type Network, send } from '../network.js';
import type { Call } from '../terms/tools.js';
import { senderKey, type Wallet } from '../wallet.js';
import { type Safe, safeAbi } from './safe.js';

/** One transaction for a Safe's owners to sign. */
export interface OwnersTransaction {
  readonly safe: Safe;
  /** What it does, step by step, in words. */
  readonly steps: readonly string[];
  readonly calls: readonly Call[];
  readonly to: Address;
  readonly data: Hex;
  /** 0 is a call, and 1 a delegate call. */
  readonly operation: 0 | 1;
}

/** Safe's `MultiSendCallOnly` as it is published, newest first. A delegate call to other code could take the Safe. */
export const batchers = [
  ['0xA83c336B20401Af773B6219BA5027174338D1836', '0xcdbdcec38d2f1c7d961b0029ff8416b7e86e9974d6f0e9c9580c7d17fcfb6663'],
  ['0x9641d764fc13c8B624c04430C7356C1C7C8102e2', '0xecd5bd14a08c5d2122379900b2f272bdf107a7e92423c10dd5fe3254386c9939'],
  ['0x40A2aCCbd92BCA938b02010E17A5b8929b49130D', '0xa9865ac2d9c7a1591619b188c4d88167b50df6cc0c5327fcbd1c8c75f7c066ad'],
  ['0xA1dabEF33b3B82c7814B6D82A79e50F4AC44102B', '0xa9865ac2d9c7a1591619b188c4d88167b50df6cc0c5327fcbd1c8c75f7c066ad'],
] as const;

async function batcherOn({ client }: Network): Promise<Address> {
  for (const [address, hash] of batchers) {
    if (keccak256((await client.getCode({ address })) ?? '0x') === hash) return address;
  }
  throw new InputError(
    `Chain ${client.chain.id} lacks Safe's MultiSendCallOnly, which makes one transaction of several.`,
  );
}

export type Step = Call & { readonly says: string };

/** Undefined when there is nothing to do. */
export async function ownersTransaction(
  network: Network,
  safe: Safe,
  calls: readonly Step[],
): Promise<OwnersTransaction | undefined> {
  const [first, second] = calls;
  const whole = { safe, calls, steps: calls.map(({ says }) => says) };
  if (!second) return first && { ...whole, to: first.to, data: first.data, operation: 0 };
  const packed = calls.map(({ to, value, data }) =>
    encodePacked(['uint8', 'address', 'uint256', 'uint256', 'bytes'], [0, to, value, BigInt(size(data)), data]),
  );
  const data = encodeFunctionData({ abi: parseAbi(['function multiSend(bytes)']), args: [concat(packed)] });
  return { ...whole, to: await batcherOn(network), data, operation: 1 };
}

/** A file for the Transaction Builder of Safe's app. `transaction` is the same as one call, for any other tool. */
export function builderFile({ mandate, chain, home }: Wallet, prepared: OwnersTransaction): object {
  const { safe, steps, calls, to, data, operation } = prepared;
  return {
    version: '1.0',
    chainId: String(chain.id),
    createdAt: home.clock(),
    meta: { name: `Mandate ${mandate.name}`, description: steps.join(' '), createdFromSafeAddress: safe.address },
    transactions: calls.map((call) => ({ to: call.to, value: String(call.value), data: call.data })),
    transaction: { to, value: '0', data, operation },
  };
}

/** Signs with the owners' keys that are here, and sends. */
export async function sendAsOwners(
  wallet: Wallet,
  { safe, to, data, operation }: Omit<OwnersTransaction, 'steps' | 'calls'>,
): Promise<Hex> {
  const here = await keysOf(wallet.home);
  const signers = safe.owners.flatMap((owner) => here.find(({ address }) => address === owner) ?? []);
  if (signers.length < safe.threshold) {
    const has = `The Safe needs ${safe.threshold} of its owners, and this home has the keys of ${signers.length}.`;
    throw new Failure('key_unavailable', `${has} Leave out --send, and give them the file.`);
  }
  const at = { address: safe.address, abi: safeAbi } as const;
  // With no gas terms, a transaction that fails reverts whole.
  const terms = [to, 0n, data, operation, 0n, 0n, 0n, zeroAddress, zeroAddress] as const;
  const nonce = await wallet.client.readContract({ ...at, functionName: 'nonce' });
  const hash = await wallet.client.readContract({ ...at, functionName: 'getTransactionHash', args: [...terms, nonce] });
  const inOrder = (a: LocalAccount, b: LocalAccount): number => (BigInt(a.address) < BigInt(b.address) ? -1 : 1);
  const quorum = signers.sort(inOrder).slice(0, safe.threshold);
  const signatures = concat(await Promise.all(quorum.map((key) => key.sign({ hash }))));
  const call = encodeFunctionData({ ...at, functionName: 'execTransaction', args: [...terms, signatures] });
  return (await send(wallet, await senderKey(wallet), { to: safe.address, data: call })).transactionHash;
}
