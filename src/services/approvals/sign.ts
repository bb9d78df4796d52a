// Signs a person's answer with a key at hand, and hands it in.

import { findApproval } from '../../core/index.js';
import { Failure, InputError } from '../../core/operation/index.js';
import { type ApprovalRequest, type Signer, signStatement } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { lastingOffer } from './offer.js';
import { stateOf } from './state.js';
import {
  type ApprovalTerms,
  type GrantScope,
  lastingDefaults,
  newApproval,
  newGrant,
  newRejection,
} from './statements.js';
import { submitApproval, submitGrant, submitRejection } from './submit.js';
import { scopeVarying, type Varying } from './varying.js';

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

/** The lasting scope of a request. It throws where there is none. */
export function lastingScope(request: ApprovalRequest): GrantScope {
  const offer = lastingOffer(request);
  if (offer) return { covers: offer.covers };
  throw new InputError(
    request.needed > 1
      ? `Each call like this needs ${request.needed} approvers, so one cannot allow them for good.`
      : `Request ${request.id} has no narrow scope that a lasting grant could cover. There is none for what destroys, pays, publishes or changes access, for sudo or an interpreter, or for the home folder. Approve it once, or change the mandate.`,
  );
}

/** Signs a grant whose scope is settled, as after a person has read it. */
export async function grantScope(
  home: Home,
  id: string,
  approver: Signer,
  terms: ApprovalTerms & GrantScope & Seen,
): Promise<ApprovalRequest> {
  const { request, now } = await requestAsSeen(home, id, terms);
  return submitGrant(home, id, await signStatement(newGrant(request, now, terms), approver));
}

/** With `always`, it signs the lasting grant that `lastingOffer` words. */
export async function approve(
  home: Home,
  id: string,
  approver: Signer,
  terms: ApprovalTerms & Seen & { readonly always?: boolean } = {},
): Promise<ApprovalRequest> {
  const { request, now } = await requestAsSeen(home, id, terms);
  if (!terms.always) return submitApproval(home, id, await signStatement(newApproval(request, now, terms), approver));
  const { uses = lastingDefaults.uses, lasts = lastingDefaults.lasts, reason } = terms;
  return grantScope(home, id, approver, { ...lastingScope(request), uses, lasts, reason });
}

export async function grant(
  home: Home,
  id: string,
  approver: Signer,
  terms: ApprovalTerms & Varying & Seen = {},
): Promise<ApprovalRequest> {
  const { request } = await requestAsSeen(home, id, terms);
  const { uses, lasts, reason } = terms;
  const scope = await scopeVarying(home, request, terms);
  return grantScope(home, id, approver, { ...scope, uses, lasts, reason });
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

/** Signs one key's answer for the request as it was drawn, and says in a sentence how that then stands. */
export async function answerRequest(
  home: Home,
  { id, digest }: ApprovalRequest,
  answer: 'once' | 'no' | 'always',
  approver: Signer,
  { reason }: { readonly reason?: string } = {},
): Promise<{ request: ApprovalRequest; says: string }> {
  const terms = { digest, reason, always: answer === 'always' };
  const request = await (answer === 'no' ? reject : approve)(home, id, approver, terms);
  return { request, says: (await stateOf(home, request)).says };
}
