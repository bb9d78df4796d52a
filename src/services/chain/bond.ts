import { type Address, encodeFunctionData, type Hex, parseEventLogs, type TransactionReceipt } from 'viem';
import { InputError } from '../../core/operation/index.js';
import type { Home } from '../home/open.js';
import { arbitersOf } from './account/address.js';
import { type BondOnChain, payBond } from './claims.js';
import { bondAbi } from './compiled.js';
import type { Tally } from './guardians.js';
import { keyFor } from './keys.js';
import { answerOf, explained, send } from './network.js';
import { principalKey, requireBalance } from './principal.js';
import { type Asset, assetNamed, toUnits } from './terms/assets.js';
import type { Wallet } from './wallet.js';

export interface Bond {
  readonly address: Address;
  readonly asset: Asset;
  /** What the mandate promises. */
  readonly promised: bigint;
  readonly held: bigint;
  /** What claims ask of it. */
  readonly locked: bigint;
  /** In milliseconds since 1970, once the principal has given notice. */
  readonly withdrawableAt?: number;
}

export async function readBond({ client, account, mandate }: Wallet): Promise<Bond> {
  if (!mandate.bond) throw new InputError(`The mandate ${mandate.name} has no bond. Add one, and issue it again.`);
  const asset = assetNamed(mandate, mandate.bond.asset);
  const address = await client.readContract({ ...account, functionName: 'bond' });
  const read = (functionName: 'held' | 'locked' | 'withdrawableAt'): Promise<bigint> =>
    client.readContract({ address, abi: bondAbi, functionName, args: [asset.address] });
  // A bond of release 1 has no such function.
  const [held, locked = 0n, notice] = await Promise.all([
    read('held'),
    answerOf(read('locked')),
    read('withdrawableAt'),
  ]);
  const promised = toUnits(mandate.bond.amount, asset);
  return { address, asset, promised, held, locked, withdrawableAt: notice ? Number(notice) * 1000 : undefined };
}

/** Tops the unlocked bond up to what the mandate promises, and takes back any notice. Repeating it adds nothing. */
export async function postBond(wallet: Wallet): Promise<Bond> {
  const { address, asset, promised, held, locked, withdrawableAt } = await readBond(wallet);
  const missing = promised + locked > held ? promised + locked - held : 0n;
  if (missing > 0n || withdrawableAt) {
    const principal = await principalKey(wallet);
    await requireBalance(wallet, principal.address, asset, missing);
    const data = encodeFunctionData({ abi: bondAbi, functionName: 'post', args: [asset.address, missing] });
    await payBond(wallet, principal, { to: address, data }, asset, missing);
  }
  return readBond(wallet);
}

/** The first call gives notice. A call after the delay returns what no claim locks to the principal. */
export async function withdrawBond(wallet: Wallet): Promise<Bond> {
  const { address, asset, withdrawableAt } = await readBond(wallet);
  const functionName = withdrawableAt ? 'withdraw' : 'giveNotice';
  const data = encodeFunctionData({ abi: bondAbi, functionName, args: [asset.address] });
  await explained(send(wallet, await principalKey(wallet), { to: address, data }), asset);
  return readBond(wallet);
}

const votesIn = ({ logs }: TransactionReceipt): number =>
  Number(parseEventLogs({ abi: bondAbi, eventName: 'Voted', logs })[0]?.args.votes ?? 0);

/** One arbiter's vote on an open claim. Votes for the same award add up, and zero dismisses it. */
export async function voteOnClaim(home: Home, bond: BondOnChain, id: Hex, units: bigint, as?: string): Promise<Tally> {
  const { client, contract, asset } = bond;
  const [arbiters, quorum] = await Promise.all([
    client.readContract({ ...contract, functionName: 'guardians' }),
    client.readContract({ ...contract, functionName: 'quorum' }),
  ]);
  const data = encodeFunctionData({ ...contract, functionName: 'rule', args: [id, units, []] });
  const sending = send(bond, await keyFor(home, 'arbiter', arbiters, as), { to: contract.address, data });
  return { votes: votesIn(await explained(sending, asset)), quorum: Number(quorum) };
}

export interface Claim {
  /** The leaf hash of the receipt that shows the harm. */
  readonly receipt: Hex;
  readonly harmed: Address;
  readonly amount: string;
}

export async function voteToSlash(
  wallet: Wallet,
  { receipt, harmed, amount }: Claim,
  guardian?: string,
): Promise<Tally> {
  const { address, asset } = await readBond(wallet);
  const args = [receipt, harmed, asset.address, toUnits(amount, asset)] as const;
  const data = encodeFunctionData({ abi: bondAbi, functionName: 'slash', args });
  const { members, quorum } = arbitersOf(wallet.mandate);
  const key = await keyFor(wallet.home, wallet.mandate.bond?.arbiter ? 'arbiter' : 'guardian', members, guardian);
  return { votes: votesIn(await explained(send(wallet, key, { to: address, data }), asset)), quorum };
}
