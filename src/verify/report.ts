import type { Did, Quorum, Scope } from '../core/pure.js';
import type { Attestation } from './attestation.js';

export interface Check {
  /** `not_asked`: it is not established, and the counterparty did not demand it. */
  readonly status: 'pass' | 'fail' | 'not_asked';
  readonly reason: string;
}

export type CheckName = 'valid' | 'in_scope' | 'live' | 'bonded' | 'jurisdiction';

/** What the agent is, what it may do, who answers for it and who can stop it. */
export interface AgentProfile {
  readonly did: Did;
  readonly name: string;
  /** The mandate's id. */
  readonly mandate: string;
  readonly constitution?: string;
  /** Those by the attesters that the counterparty named. */
  readonly attestations: readonly Attestation[];
  /** Root first. An operation must pass all of them. */
  readonly scopes: readonly Scope[];
  /** Who signed the root mandate. */
  readonly principal: Did;
  /** The principal's domain, only if it was looked up and its did:web document lists the principal's key. */
  readonly domain?: string;
  /** The root mandate's guardians. Stopping it stops its delegations. */
  readonly guardians: Quorum;
  readonly heartbeat?: number;
}

export interface MandateReport {
  readonly result: 'green' | 'red';
  /** The first failure's reason, when red. */
  readonly reason?: string;
  readonly checks: Readonly<Record<CheckName, Check>>;
  /** Present when `valid` passes. */
  readonly agent?: AgentProfile;
  /** The age of the notary's word, when live. A freeze within that time cannot be seen offline. */
  readonly stale_ms?: number;
  /** When the first lease ends. Past it, not even the notary's key can show the mandate as live without a guardian. */
  readonly lease_until?: string;
}

export const pass = (reason: string): Check => ({ status: 'pass', reason });
export const fail = (reason: string): Check => ({ status: 'fail', reason });
export const unmet = (demanded: unknown, reason: string): Check => ({
  status: demanded ? 'fail' : 'not_asked',
  reason,
});

export function reportOf(checks: MandateReport['checks'], more?: Partial<MandateReport>): MandateReport {
  const failed = Object.values(checks).find(({ status }) => status === 'fail');
  return { result: failed ? 'red' : 'green', ...(failed && { reason: failed.reason }), checks, ...more };
}

export function invalid(reason: string, what = 'a valid presentation'): MandateReport {
  const unknown = fail(`It cannot be known without ${what}.`);
  return reportOf({ valid: fail(reason), in_scope: unknown, live: unknown, bonded: unknown, jurisdiction: unknown });
}
