// What guardians sign about a mandate. These are pure, so that a guardian's browser builds the same.
import type { Did } from '../keys/did.js';
import { newStatement, type Quorum, type Statement, timestamp } from '../keys/statement.js';
import { InputError } from '../operation/errors.js';
import type { Json } from '../operation/json.js';
import type { VerifiedMandate } from './mandate.js';

export type StateAction = 'freeze' | 'unfreeze' | 'revoke';

/** `replace` consents to a reissue that gives a stopped mandate this agent and these guardians. */
export type Motion =
  | { readonly action: StateAction }
  | { readonly action: 'freeze_user' | 'unfreeze_user'; readonly user: string }
  | { readonly action: 'replace'; readonly agent: Did; readonly guardians: Quorum };

export type Vote = Statement<Motion & { readonly epoch: number }>;

export type Lease = Statement<{ readonly issued: string }>;

export const voteLife = 24 * 3_600_000;

/** An unsigned vote for one motion on one state of one issue. */
export function newVote(
  { id, epoch }: { readonly id: string; readonly epoch: number },
  motion: Motion,
  now: number,
): Vote {
  return newStatement('vote', id, { ...motion, epoch }, now + voteLife);
}

/** An unsigned lease that lasts one heartbeat. */
export function newLease(mandate: Pick<VerifiedMandate, 'id' | 'name' | 'heartbeat'>, now: number): Lease {
  if (mandate.heartbeat === undefined)
    throw new InputError(`The mandate ${mandate.name} has no heartbeat, so there is nothing to renew.`);
  return newStatement('lease', mandate.id, { issued: timestamp(now) }, now + mandate.heartbeat);
}

/** Without its zone, a time would be read by each machine's own clock. */
export const isMoment = (value: Json | undefined): boolean =>
  typeof value === 'string' && /\d(Z|[+-]\d\d:?\d\d)$/.test(value) && !Number.isNaN(Date.parse(value));
