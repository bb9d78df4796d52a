// An EIP-3009 authorization that the account has reserved. Only the token knows whether the seller has used it.
import { concat, decodeFunctionData, encodeFunctionData, type Hex, hashStruct, keccak256, parseAbi } from 'viem';
import { type At, type Block, isConfirmedFact } from '../blocks.js';
import { mandateAccountAbi as abi } from '../compiled.js';
import type { Wallet } from '../wallet.js';
import { type Attempt, conclude, recordAttempt } from './ledger.js';
import { sessionKey } from './prepare.js';

/** The contract's `AUTHORIZATION_LIFE`, in seconds. A seller's own time-out can be days. */
const authorizationLife = 900;
/** With fewer seconds left, a seller could not settle it. */
const timeToSettle = 30;
const validSignature = '0x1626ba7e';

const tokenAbi = parseAbi([
  'function authorizationState(address from, bytes32 nonce) view returns (bool)',
  'function DOMAIN_SEPARATOR() view returns (bytes32)',
]);

const types = {
  TransferWithAuthorization: [
    { name: 'from', type: 'address' },
    { name: 'to', type: 'address' },
    { name: 'value', type: 'uint256' },
    { name: 'validAfter', type: 'uint256' },
    { name: 'validBefore', type: 'uint256' },
    { name: 'nonce', type: 'bytes32' },
  ],
} as const;

export function encodeReserve(transfer: { token: Hex; to: Hex; value: bigint }, time: number, ref: Hex): Hex {
  // The token takes each nonce once, so neither a second reservation nor a lost record can pay this id twice.
  const terms = { ...transfer, validAfter: 0n, validBefore: BigInt(time + authorizationLife), nonce: keccak256(ref) };
  return encodeFunctionData({ abi, functionName: 'reserve', args: [terms, time, ref] });
}

function reservedBy({ operation }: Attempt) {
  const call = decodeFunctionData({ abi, data: operation.callData });
  if (call.functionName !== 'reserve') throw new Error('The record is not of a purchase.');
  return call.args[0];
}

export async function signAuthorization(wallet: Wallet, attempt: Attempt) {
  const { token, ...transfer } = reservedBy(attempt);
  const message = { from: wallet.account.address, ...transfer };
  const domain = await wallet.client.readContract({ address: token, abi: tokenAbi, functionName: 'DOMAIN_SEPARATOR' });
  const struct = hashStruct({ types, primaryType: 'TransferWithAuthorization', data: message });
  const hash = keccak256(concat(['0x1901', domain, struct]));
  return { message, hash, signature: await (await sessionKey(wallet)).sign({ hash }) };
}

export function isUsed({ client, account }: Wallet, attempt: Attempt, at?: At): Promise<boolean> {
  const { token: address, nonce } = reservedBy(attempt);
  const args = [account.address, nonce] as const;
  return client.readContract({ address, abi: tokenAbi, functionName: 'authorizationState', args, ...at });
}

/** Whether the seller has the money, with its confirmations. Only then is the call finished. */
export async function confirmCollection(wallet: Wallet, ref: Hex, attempt: Attempt): Promise<boolean> {
  if (!attempt.collected) {
    if (!(await isConfirmedFact(wallet, ({ hash }) => isUsed(wallet, attempt, { blockHash: hash })))) return false;
    await recordAttempt(wallet, ref, { ...attempt, collected: true }, attempt);
  }
  await conclude(wallet, attempt.receipt, { status: 'done' });
  return true;
}

export async function reservationOf(wallet: Wallet, attempt: Attempt): Promise<'good' | 'expired' | 'lapsed'> {
  const { client, account } = wallet;
  if (attempt.collected) return 'good';
  const head = await client.getBlock();
  const reserved = attempt.ran?.block ?? 0n;
  const blockNumber = head.number > reserved ? head.number : reserved;
  if (await isUsed(wallet, attempt, { blockNumber })) return 'good';
  const end = Number(reservedBy(attempt).validBefore);
  const isOver = async ({ time, hash }: Block) => time >= end && !(await isUsed(wallet, attempt, { blockHash: hash }));
  if (await isConfirmedFact(wallet, isOver)) return 'expired';
  if (Math.max(Number(head.timestamp), Date.now() / 1000) + timeToSettle >= end) return 'lapsed';
  // A freeze or a reissue ends every reservation.
  const { hash, signature } = await signAuthorization(wallet, attempt);
  const args = [hash, signature] as const;
  const answer = await client.readContract({ ...account, functionName: 'isValidSignature', args, blockNumber });
  return answer === validSignature ? 'good' : 'lapsed';
}
