// What people sign about a request. These are pure, so that an approver on another machine builds the same.

import {
  type ApprovalSubject,
  approvalSubject,
  type GrantSubject,
  minute,
  type Named,
  newStatement,
  type RejectionSubject,
  type Statement,
} from '../../core/pure.js';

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

export const approvalDefaults = { uses: 1, lasts: 15 * minute };
export const grantDefaults = { uses: 20, lasts: 60 * minute };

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
