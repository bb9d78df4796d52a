import { type LocalAccount, parseEventLogs, type TransactionReceipt } from 'viem';
import { Failure } from '../../core/operation/errors.js';
import { guardiansOf } from './account/address.js';
import { stateRefusal } from './account/refusals.js';
import { keyFor } from './keys.js';
import { readStanding } from './reader.js';
import { act, type Wallet } from './wallet.js';

export interface Tally {
  readonly votes: number;
  readonly quorum: number;
}

export const guardianKey = ({ home, mandate }: Wallet, name?: string): Promise<LocalAccount> =>
  keyFor(home, 'guardian', guardiansOf(mandate), name);

export function tallyOf({ account, mandate }: Wallet, { logs }: TransactionReceipt): Tally {
  const [vote] = parseEventLogs({ abi: account.abi, eventName: 'Voted', logs });
  return { votes: Number(vote?.args.votes ?? 0), quorum: mandate.guardians.quorum };
}

export async function renewOnChain(wallet: Wallet, guardian?: string): Promise<void> {
  await act(wallet, await guardianKey(wallet, guardian), 'renew', []);
}

/** Renews once a third of the lease has run, since each renewal costs gas. Resolves to the lease's end. */
export async function keepLeased(wallet: Wallet): Promise<number> {
  const { home, mandate } = wallet;
  const standing = await readStanding(wallet, mandate);
  const state = standing?.state ?? 'unissued';
  if (!standing || (state !== 'live' && state !== 'suspended')) {
    throw new Failure(stateRefusal(state).code, stateRefusal(state).reason);
  }
  // The guardian has judged this issue, and must not keep other terms alive.
  if (!standing.current) {
    throw new Failure(
      'chain_refused',
      `The account holds another issue. Run \`mandate chain deploy ${mandate.name}\`.`,
    );
  }
  // An idle chain's last block can be old.
  const wanted = Math.max(standing.time, home.clock()) + ((mandate.heartbeat ?? 0) * 2) / 3;
  const lastSecond = Date.parse(mandate.scope.valid_until) - 1000;
  if (standing.liveUntil >= Math.min(wanted, lastSecond)) return standing.liveUntil;
  await renewOnChain(wallet);
  return (await readStanding(wallet, mandate))?.liveUntil ?? 0;
}

/** One guardian's vote. A thaw gives the account the session key that the mandate now names. */
export async function voteOnChain(
  wallet: Wallet,
  motion: 'freeze' | 'thaw' | 'revoke',
  guardian?: string,
): Promise<Tally> {
  const key = await guardianKey(wallet, guardian);
  if (motion === 'thaw') return tallyOf(wallet, await act(wallet, key, 'voteToThaw', [wallet.chain.agent]));
  return tallyOf(wallet, await act(wallet, key, motion === 'freeze' ? 'voteToFreeze' : 'voteToRevoke', []));
}
