import {
  type Address,
  encodeFunctionData,
  type Hex,
  type LocalAccount,
  pad,
  type TransactionReceipt,
  zeroHash,
} from 'viem';
import { InputError } from '../../core/operation/index.js';
import type { Mandate } from '../../core/pure.js';
import { accountCreation, bondAddress } from './account/address.js';
import { bondAbi, mandateAccountAbi } from './compiled.js';
import { explained, type Network, send, type Transaction } from './network.js';
import { chainOfMandate } from './terms/assets.js';

/** What guardians or arbiters can sign for. `epoch` is the account's own, which each change of state ends. */
export type ChainMotion =
  | { readonly action: 'renew'; readonly issue: string }
  | { readonly action: 'freeze' | 'revoke'; readonly epoch: number }
  | { readonly action: 'thaw'; readonly epoch: number; readonly agent: Address }
  | { readonly action: 'award'; readonly claim: Hex; readonly units: bigint };

/** A signature that anyone can submit, so its signer needs no gas. */
export interface Ballot {
  readonly guardian: Address;
  /** The last second in which it counts, since 1970. A renewal's lease ends then too. */
  readonly until: number;
  readonly signature: Hex;
}

const types = {
  Vote: [
    { name: 'action', type: 'string' },
    { name: 'subject', type: 'bytes32' },
    { name: 'number', type: 'uint256' },
    { name: 'until', type: 'uint32' },
  ],
} as const;

function wordsOf(motion: ChainMotion): { subject: Hex; number: bigint } {
  if (motion.action === 'renew') return { subject: `0x${motion.issue}`, number: 0n };
  if (motion.action === 'award') return { subject: motion.claim, number: motion.units };
  return { subject: motion.action === 'thaw' ? pad(motion.agent) : zeroHash, number: BigInt(motion.epoch) };
}

function contractFor(mandate: Mandate, { action }: ChainMotion): Address {
  if (chainOfMandate(mandate).contracts === 1) {
    throw new InputError('An account of release 1 takes no signed votes. Each guardian sends a transaction.');
  }
  return action === 'award' ? bondAddress(mandate) : accountCreation(mandate).address;
}

export function voteData(chainId: number, verifyingContract: Address, motion: ChainMotion, until: number) {
  const message = { action: motion.action, ...wordsOf(motion), until };
  return {
    domain: { name: 'Proof of Mandate', chainId, verifyingContract },
    types,
    primaryType: 'Vote',
    message,
  } as const;
}

/** It needs no node. */
export async function signBallot(mandate: Mandate, motion: ChainMotion, key: LocalAccount, until: number) {
  const vote = voteData(chainOfMandate(mandate).id, contractFor(mandate, motion), motion, until);
  const signature = await key.signTypedData(vote);
  return { guardian: key.address, until, signature } satisfies Ballot;
}

function callData(motion: ChainMotion, ballots: readonly [Ballot, ...Ballot[]]): Hex {
  const abi = mandateAccountAbi;
  switch (motion.action) {
    case 'renew':
      return encodeFunctionData({ abi, functionName: 'renewWith', args: [ballots[0]] });
    case 'thaw':
      return encodeFunctionData({ abi, functionName: 'thaw', args: [motion.agent, ballots] });
    case 'award':
      return encodeFunctionData({ abi: bondAbi, functionName: 'rule', args: [motion.claim, motion.units, ballots] });
    default:
      return encodeFunctionData({ abi, functionName: motion.action, args: [ballots] });
  }
}

/** They add to the votes that the chain has, and the motion carries with the quorum. A renewal takes the first. */
export function submitBallots(
  network: Network & { readonly mandate: Mandate },
  sender: LocalAccount,
  motion: ChainMotion,
  ballots: readonly [Ballot, ...Ballot[]],
  more?: Pick<Transaction, 'overtakes'>,
): Promise<TransactionReceipt> {
  return explained(
    send(network, sender, { ...more, to: contractFor(network.mandate, motion), data: callData(motion, ballots) }),
  );
}
