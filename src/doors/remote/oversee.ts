// An approver or a guardian on a machine of their own. They check what the server says, and sign it here.

import type { ApprovalRequest } from '../../core/approvals/request.js';
import { isOpen } from '../../core/approvals/request.js';
import type { Signer } from '../../core/keys/signer.js';
import { type Statement, signStatement } from '../../core/keys/statement.js';
import type { VerifiedMandate } from '../../core/mandate/mandate.js';
import { verifySignedMandate } from '../../core/mandate/verify.js';
import { Failure } from '../../core/operation/errors.js';
import { digestOperation } from '../../core/operation/operation.js';
import { quoted } from '../../core/operation/text.js';
import { type Lease, newLease } from '../../core/standing/lease.js';
import { newVote, type StateAction, type Tally } from '../../core/standing/votes.js';
import type { MandateStatus } from '../../services/status/status.js';
import type { Connection } from './connection.js';

/** A signature covers the digest, so it must be that of the operation which the person is shown. */
function checked(request: ApprovalRequest): ApprovalRequest {
  if (digestOperation(request.operation) === request.digest) return request;
  // Nothing is signed for a request that has ended, so it is returned without the digest that a signature would need.
  if (request.masked && !isOpen(request.status)) return { ...request, digest: '' };
  throw new Failure('approval_mismatch', `The digest of request ${quoted(request.id)} is not that of its operation.`);
}

export async function fetchApprovals(api: Connection): Promise<ApprovalRequest[]> {
  return (await api.get<{ requests: ApprovalRequest[] }>('/approvals')).requests.map(checked);
}

export async function fetchApproval(api: Connection, id: string): Promise<ApprovalRequest> {
  return checked((await api.get<{ request: ApprovalRequest }>(`/approvals/${encodeURIComponent(id)}`)).request);
}

export interface RemoteDecision {
  readonly verb: 'approve' | 'reject';
  /** The digest of the operation that the person looked at. Any other is refused. */
  readonly digest?: string;
  statementFor(request: ApprovalRequest): Statement;
}

export async function decideRemotely(
  api: Connection,
  id: string,
  approver: Signer,
  { verb, digest, statementFor }: RemoteDecision,
): Promise<ApprovalRequest> {
  const request = await fetchApproval(api, id);
  if (digest !== undefined && digest.toLowerCase() !== request.digest) {
    throw new Failure('approval_mismatch', `Request ${quoted(id)} is for another operation than that digest.`);
  }
  const signed = await signStatement(statementFor(request), approver);
  return (await api.post<{ request: ApprovalRequest }>(`/approvals/${encodeURIComponent(id)}/${verb}`, signed)).request;
}

/** A server could otherwise collect a guardian's signature for a mandate of another name. */
async function fetchMandate(api: Connection, name: string): Promise<VerifiedMandate> {
  const check = verifySignedMandate((await api.get<{ chain: unknown[] }>('/chain')).chain.at(-1));
  if (check.ok && check.mandate.name === name) return check.mandate;
  throw new Failure('invalid_statement', `What the server sent is not a signed mandate named ${quoted(name)}.`);
}

export async function renewRemotely(
  api: Connection,
  name: string,
  guardian: Signer,
  now: number,
): Promise<{ lease: Lease; receipt: number }> {
  return api.post('/leases', await signStatement(newLease(await fetchMandate(api, name), now), guardian));
}

export async function voteRemotely(
  api: Connection,
  name: string,
  action: StateAction,
  guardian: Signer,
  now: number,
): Promise<Tally> {
  const [{ id }, { epoch }] = await Promise.all([fetchMandate(api, name), api.get<MandateStatus>('/status')]);
  return api.post('/votes', await signStatement(newVote({ id, epoch }, { action }, now), guardian));
}
