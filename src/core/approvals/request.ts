import type { Statement } from '../keys/statement.js';
import type { Operation } from '../operation/operation.js';
import type { Code } from '../operation/verdict.js';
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
}

/** The subject of a statement of type `grant`: an approval that also covers calls which differ only in `vary`. */
export interface GrantSubject extends ApprovalSubject {
  readonly vary: readonly string[];
}

/** The subject of a statement of type `rejection`. */
export interface RejectionSubject {
  readonly request: string;
  readonly reason: string;
}

/** A call that waits, or waited, for people. */
export interface ApprovalRequest {
  readonly id: string;
  /** The name and the id of the mandate that asked. */
  readonly name: string;
  readonly mandate: string;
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
  readonly approvals: readonly Statement<ApprovalSubject>[];
  readonly grant?: Statement<GrantSubject>;
  readonly rejection?: { readonly by: string; readonly reason: string };
}
