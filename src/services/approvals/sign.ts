// Signs a person's answer with a key at hand, and hands it in.

import { findApproval, submitApproval, submitGrant, submitRejection } from '../../core/index.js';
import { Failure } from '../../core/operation/index.js';
import { type ApprovalRequest, type Signer, signStatement } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { type ApprovalTerms, type GrantTerms, newApproval, newGrant, newRejection } from './statements.js';

export interface Seen {
  /** The digest of the operation that the person looked at. Any other is refused. */
  readonly digest?: string;
}

async function requestAsSeen(
  home: Home,
  id: string,
  { digest }: Seen,
): Promise<{ request: ApprovalRequest; now: number }> {
  const request = await findApproval(home, id);
  if (digest !== undefined && digest.toLowerCase() !== request.digest) {
    throw new Failure(
      'approval_mismatch',
      `Request ${id} is for another operation than that digest. Look at it again.`,
    );
  }
  return { request, now: await home.journal(request.name).read(({ now }) => now) };
}

export async function approve(
  home: Home,
  id: string,
  approver: Signer,
  terms: ApprovalTerms & Seen = {},
): Promise<ApprovalRequest> {
  const { request, now } = await requestAsSeen(home, id, terms);
  return submitApproval(home, id, await signStatement(newApproval(request, now, terms), approver));
}

export async function grant(
  home: Home,
  id: string,
  approver: Signer,
  terms: GrantTerms & Seen = {},
): Promise<ApprovalRequest> {
  const { request, now } = await requestAsSeen(home, id, terms);
  return submitGrant(home, id, await signStatement(newGrant(request, now, terms), approver));
}

export async function reject(
  home: Home,
  id: string,
  approver: Signer,
  terms: Seen & { readonly reason?: string } = {},
): Promise<ApprovalRequest> {
  const { request, now } = await requestAsSeen(home, id, terms);
  return submitRejection(home, id, await signStatement(newRejection(request, now, terms.reason ?? ''), approver));
}
