// What people sign about a request. These are pure, so that an approver on another machine builds the same.
import { newStatement, type Statement, timestamp } from '../keys/statement.js';
import { commit } from '../receipts/receipt.js';
import type { ApprovalRequest, ApprovalSubject, GrantSubject, RejectionSubject } from './request.js';

export interface ApprovalTerms {
  /** How often it can be used. */
  readonly uses?: number;
  /** For how many milliseconds. */
  readonly lasts?: number;
}

export interface GrantTerms extends ApprovalTerms {
  /** The arguments in which a call may differ and still be "like this". */
  readonly vary?: readonly string[];
}

const minute = 60_000;

export const longestApproval = 24 * 60 * minute;
export const mostUses = 1000;
export const approvalDefaults = { uses: 1, lasts: 15 * minute };
export const grantDefaults = { uses: 20, lasts: 60 * minute };

type Named = Pick<ApprovalRequest, 'id' | 'mandate' | 'digest' | 'salt' | 'requester'>;

export function approvalSubject({ id, digest, salt, requester }: Named, now: number, uses: number): ApprovalSubject {
  return { request: id, operation: commit(salt, digest), requester: commit(salt, requester), at: timestamp(now), uses };
}

export function newApproval(
  request: Named,
  now: number,
  { uses = approvalDefaults.uses, lasts = approvalDefaults.lasts }: ApprovalTerms = {},
): Statement<ApprovalSubject> {
  return newStatement('approval', request.mandate, approvalSubject(request, now, uses), now + lasts);
}

export function newGrant(
  request: Named,
  now: number,
  { uses = grantDefaults.uses, lasts = grantDefaults.lasts, vary = [] }: GrantTerms = {},
): Statement<GrantSubject> {
  return newStatement('grant', request.mandate, { ...approvalSubject(request, now, uses), vary }, now + lasts);
}

export function newRejection({ id, mandate }: Named, now: number, reason: string): Statement<RejectionSubject> {
  return newStatement('rejection', mandate, { request: id, reason }, now + 15 * minute);
}
