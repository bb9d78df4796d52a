import { timestamp } from '../keys/statement.js';
import type { Mandate } from '../mandate/mandate.js';
import { deny, type Verdict } from '../operation/verdict.js';

export type MandateState = 'live' | 'suspended' | 'frozen' | 'revoked' | 'expired';

/** What a mandate's state depends on besides its own terms. Times are milliseconds since 1970. */
export interface StandingFacts {
  readonly now: number;
  readonly status: 'active' | 'frozen' | 'revoked';
  /** When the latest lease ends. A mandate with a heartbeat and no lease is suspended. */
  readonly leaseExpires?: number;
}

export function stateOf(mandate: Mandate, { now, status, leaseExpires }: StandingFacts): MandateState {
  if (status !== 'active') return status;
  // Both tests ask for proof of life, so that a time that cannot be read stops the mandate.
  if (!(now < Date.parse(mandate.scope.valid_until))) return 'expired';
  return mandate.heartbeat === undefined || now < (leaseExpires ?? 0) ? 'live' : 'suspended';
}

/** The refusal that every call gets while a mandate is not live. */
export function refusalFor(mandate: Mandate, facts: StandingFacts): Verdict | undefined {
  const { name } = mandate;
  const state = stateOf(mandate, facts);
  switch (state) {
    case 'live':
      return undefined;
    case 'revoked':
      return deny(state, `The mandate ${name} is revoked. Stop, and tell the user.`);
    case 'frozen':
      return deny(state, `The mandate ${name} is frozen until its guardians thaw it. Stop, and tell the user.`);
    case 'expired':
      return deny(
        state,
        `The mandate ${name} expired at ${mandate.scope.valid_until}. Its principal can issue it again.`,
      );
    case 'suspended': {
      const lapse = facts.leaseExpires
        ? `its lease ended at ${timestamp(facts.leaseExpires)}`
        : 'it has no lease in force';
      return deny(state, `The mandate ${name} is suspended: ${lapse}. A guardian can run \`mandate renew ${name}\`.`);
    }
  }
}
