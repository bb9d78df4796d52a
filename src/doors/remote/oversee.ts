// An approver or a guardian on a machine of their own. They check what the server says, and sign it here.

import { digestOperation, Failure, quoted } from '../../core/operation/index.js';
import {
  type ApprovalRequest,
  isOpen,
  type Signer,
  type Statement,
  signStatement,
  type VerifiedMandate,
  verifySignedMandate,
} from '../../core/pure.js';
import type { Desk, Outcome } from '../../services/guardians/desk.js';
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

export function remoteDesk(api: Connection, name: string, clock: () => number): Desk {
  const fetchState = () => Promise.all([fetchMandate(api, name), api.get<MandateStatus>('/status')]);
  // Asked once, so that the server cannot show one mandate to sign for and another to act on.
  let state: ReturnType<typeof fetchState> | undefined;
  return {
    hasGuard: true,
    isHere: false,
    async read() {
      state ??= fetchState();
      const [mandate, { epoch, account }] = await state;
      return { mandate, epoch, account, now: clock() };
    },
    async handIn(statement) {
      type Answer = Pick<Outcome, 'account' | 'ballots' | 'unchanged'>;
      const isLease = statement.type === 'lease';
      const { account, ballots, unchanged, ...own } = await api.post<Answer>(isLease ? '/leases' : '/votes', statement);
      return { [isLease ? 'leased' : 'tally']: own, account, ballots, unchanged };
    },
  };
}
