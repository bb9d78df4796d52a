// What people sign about a request. These are pure, so that an approver on another machine builds the same.

import { masked } from '../../core/operation/index.js';
import {
  type ApprovalRequest,
  type ApprovalSubject,
  approvalSubject,
  type GrantSubject,
  type Named,
  newStatement,
  type RejectionSubject,
  type Statement,
} from '../../core/pure.js';

export const minute = 60_000;
export const day = 24 * 60 * minute;

export const mostUses = 1000;
export const longestLasting = 365 * day;
export const longestReason = 500;
/** The uses of a grant that ends only by time. What is left of so many is never told. */
export const unlimited = 2 ** 40;

export interface ApprovalTerms {
  /** How often it can be used. */
  readonly uses?: number;
  /** For how many milliseconds. */
  readonly lasts?: number;
  /** It is signed, and stays in the log. */
  readonly reason?: string;
}

/** The calls that a grant covers. With none of it, exactly the request's. */
export type GrantScope = Partial<Pick<GrantSubject, 'vary' | 'within' | 'covers'>>;

export const approvalDefaults = { uses: 1, lasts: 15 * minute };
export const grantDefaults = { uses: 20, lasts: 60 * minute };
export const lastingDefaults = { uses: unlimited, lasts: 90 * day };

type Waiting = Named & Partial<Pick<ApprovalRequest, 'needed' | 'expires'>>;

/** One of several signatures must last until the others have come. */
export function approvalLasts({ needed = 1, expires }: Waiting, now: number): number {
  return approvalDefaults.lasts + (needed > 1 && expires ? Math.max(0, Date.parse(expires) - now) : 0);
}

export const longestFor = (request: Waiting, now: number, { covers }: GrantScope): number =>
  covers ? longestLasting : Math.max(day, approvalLasts(request, now));

function subjectOf(request: Named, now: number, uses: number, reason = ''): ApprovalSubject {
  return { ...approvalSubject(request, now, uses), ...(reason.trim() && { reason: masked(reason.trim()) }) };
}

export function newApproval(
  request: Waiting,
  now: number,
  { uses = approvalDefaults.uses, lasts = approvalLasts(request, now), reason }: ApprovalTerms = {},
): Statement<ApprovalSubject> {
  return newStatement('approval', request.mandate, subjectOf(request, now, uses, reason), now + lasts);
}

export function newGrant(request: Named, now: number, terms: ApprovalTerms & GrantScope = {}): Statement<GrantSubject> {
  const { uses = grantDefaults.uses, lasts = grantDefaults.lasts, reason, vary = [], within, covers } = terms;
  const subject = {
    ...subjectOf(request, now, uses, reason),
    vary,
    ...(within && { within }),
    ...(covers && { covers }),
  };
  return newStatement('grant', request.mandate, subject, now + lasts);
}

export function newRejection({ id, mandate }: Named, now: number, reason: string): Statement<RejectionSubject> {
  return newStatement('rejection', mandate, { request: id, reason }, now + 15 * minute);
}
