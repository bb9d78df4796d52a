// What guardians sign about a mandate. These are pure, so that a guardian's browser builds the same.
import type { Did } from '../keys/did.js';
import { isStatement, newStatement, type Quorum, type Statement, timestamp } from '../keys/statement.js';
import { InputError } from '../operation/errors.js';
import { isJsonObject, type Json, type JsonObject } from '../operation/json.js';
import type { VerifiedMandate } from './mandate.js';

export type StateAction = 'freeze' | 'unfreeze' | 'revoke';

/** `replace` consents to a reissue that gives a stopped mandate this agent and these guardians. */
export type Motion =
  { readonly action: StateAction } | { readonly action: 'replace'; readonly agent: Did; readonly guardians: Quorum };

export type Vote = Statement<Motion & { readonly epoch: number }>;

export type Lease = Statement<{ readonly issued: string }>;

const voteLife = 24 * 3_600_000;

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
const isMoment = (value: Json | undefined): boolean =>
  typeof value === 'string' && /\d(Z|[+-]\d\d:?\d\d)$/.test(value) && !Number.isNaN(Date.parse(value));

/** Why this is no vote or lease that could count. A guardian should hear that before signing, and not after. */
export function whyNotBallot(value: Json): string | undefined {
  const { type, expires, subject } = isJsonObject(value) ? value : ({} as JsonObject);
  if (type !== 'vote' && type !== 'lease') return 'its "type" is neither "vote" nor "lease"';
  if (!isMoment(expires)) return '"expires" is not a time with its zone';
  if (!isJsonObject(subject) || !isStatement(value)) {
    return 'it must have type, mandate, subject, nonce, expires and signatures, and nothing else';
  }
  if (type === 'lease') return isMoment(subject.issued) ? undefined : '"issued" is not a time with its zone';
  if (!/^(freeze|unfreeze|revoke|replace)$/.test(String(subject.action))) return 'its "action" is unknown';
  return Number.isSafeInteger(subject.epoch) ? undefined : '"epoch" is not a plain whole number';
}
