// What the guard knows of its mandate's smart account. Nothing here needs a node, or the optional packages.

import { standingOf, type View } from '../../core/index.js';
import { type Signature, type StateAction, type Statement, table, timestamp } from '../../core/pure.js';

export type GuardianAction = StateAction | 'renew';

/** A signature for the account rides among a statement's others, and so does the request for one. */
export const chainAlgorithm = 'eip712';
export const isForChain = ({ algorithm }: Signature): boolean => algorithm === chainAlgorithm;

/** What a statement asks of the account, if anything. */
export function actionOf({ type, subject }: Statement): GuardianAction | undefined {
  if (type === 'lease') return 'renew';
  return (['freeze', 'unfreeze', 'revoke'] as const).find((action) => action === Object(subject).action);
}

/** The account as it was last read, in a confirmed block. */
export interface Sighting {
  readonly address: string;
  readonly state: string;
  /** The account's own count of freezes, thaws and revocations, which a signed vote names. */
  readonly epoch: number;
  readonly liveUntil: number;
  readonly block: number;
  readonly time: number;
  /** The receipt of the guard's stop that the account was seen to share. */
  readonly stoppedWith?: number;
}

export const sightings = table<Sighting>({
  name: 'chain-account',
  retention: 'until it is replaced',
  unprotected: 'It allows nothing and the chain is read again, while a refusal to read it would block a freeze.',
});

export const isStopped = (state: string): boolean => state === 'frozen' || state === 'revoked';

export interface AccountStatus {
  /** As last seen from this home, which may be never. */
  readonly address?: string;
  readonly state?: string;
  readonly seen?: string;
  readonly epoch: number;
  /** The guard is stopped, and the account is not known to be: whoever has the session key may still pay. */
  readonly still_live: boolean;
}

export async function accountStatusOf(view: View, name: string): Promise<AccountStatus> {
  const { status, stoppedBy } = standingOf(view, name);
  const { address, state, epoch = 0, time, stoppedWith } = (await view.get(sightings, name)) ?? {};
  const shares = stoppedWith === stoppedBy && isStopped(state ?? '');
  const seen = time === undefined ? undefined : timestamp(time);
  return { address, state, seen, epoch, still_live: status !== 'active' && !shares };
}

/** What a vote or a renewal did to the account. */
export interface AccountReport {
  /** Whether the account is as the guardian asked. */
  readonly done: boolean;
  /** Its state, when it is. */
  readonly state?: string;
  /** Why not, and what is left to do. */
  readonly todo?: string;
  /** How many guardians' votes the chain has, when it took this one and lacks the quorum. */
  readonly votes?: number;
  readonly live_until?: string;
}

export function notDone(action: GuardianAction, why: string): AccountReport {
  const state = {
    renew: 'The account is not renewed.',
    freeze: 'The account is still live.',
    unfreeze: 'The account is not thawed.',
    revoke: 'The account is not revoked.',
  }[action];
  return { done: false, todo: `${state} ${why}` };
}
