import type { Statement } from '../keys/statement.js';
import type { ArgumentRule } from '../mandate/mandate.js';
import type { Operation } from '../operation/operation.js';
import type { Code, Ground } from '../operation/verdict.js';
import type { Sum } from '../policy/costs.js';

export type ApprovalStatus = 'pending' | 'approved' | 'rejected' | 'used' | 'expired';

/** Whether the request can still be decided or used. */
export const isOpen = (status: ApprovalStatus): boolean => status === 'pending' || status === 'approved';

/** What an approver signs, as the subject of a statement of type `approval`. The signature says who. */
export interface ApprovalSubject {
  readonly request: string;
  /** The operation's digest, salted, because this statement is published in receipts. */
  readonly operation: string;
  /** Salted likewise. */
  readonly requester: string;
  readonly at: string;
  readonly uses: number;
  readonly reason?: string;
}

/** The subject of a statement of type `grant`: an approval that also covers calls which differ only in `vary`. */
export interface GrantSubject extends ApprovalSubject {
  readonly vary: readonly string[];
  /** By dotted path, the bounds of the varied values that steer the call. One with no bound here stays as it was. */
  readonly within?: Readonly<Record<string, ArgumentRule>>;
  /** It covers, in place of those, every call that asks about nothing but these. */
  readonly covers?: readonly Ground[];
}

/** The subject of a statement of type `rejection`. */
export interface RejectionSubject {
  readonly request: string;
  readonly reason: string;
}

/** A call that waits, or waited, for people. */
export interface ApprovalRequest {
  readonly id: string;
  /** The name, the id and the line of the mandate that asked. */
  readonly name: string;
  readonly mandate: string;
  readonly line?: string;
  readonly status: ApprovalStatus;
  readonly digest: string;
  readonly operation: Operation;
  /** The request has ended and its secrets are masked, so `operation` does not match `digest`. */
  readonly masked?: boolean;
  readonly salt: string;
  readonly requester: string;
  /** Why the guard asks. */
  readonly code: Code;
  readonly reason: string;
  /** What a lasting grant for it would name. Absent where there can be none. */
  readonly grounds?: readonly Ground[];
  /** What the mandate counts the call as spending. */
  readonly spends?: readonly Sum[];
  /** The agent's own words. They are not part of the operation, and prove nothing. */
  readonly note?: string;
  /** The request that this one differs from, when the operation changed. */
  readonly previous?: string;
  /** The receipt of the ask. */
  readonly receipt: number;
  readonly created: string;
  readonly expires: string;
  /** How many distinct approvers must sign, and what they have signed so far. */
  readonly needed: number;
  readonly needsReason?: true;
  /** A baseline's own rules ask, so a team's approvers cannot answer. */
  readonly reserved?: true;
  readonly approvals: readonly Statement<ApprovalSubject>[];
  readonly grant?: Statement<GrantSubject>;
  /** The issue in force when the grant was signed. */
  readonly issue?: string;
  /** The request whose grant answers this one, for as long as that can be used. */
  readonly via?: string;
  readonly rejection?: {
    readonly by: string;
    readonly reason: string;
    readonly until?: string;
    readonly withdraws?: true;
  };
}
