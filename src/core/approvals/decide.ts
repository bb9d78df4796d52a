// A person's answer to a request: approve it, grant calls like it, or reject it.

import type { Home } from '../journal/home.js';
import type { Allowance } from '../journal/state.js';
import type { Draft } from '../journal/view.js';
import type { Did } from '../keys/did.js';
import { type Statement, verifyStatement } from '../keys/statement.js';
import { Failure, InputError } from '../operation/errors.js';
import { quoted } from '../operation/text.js';
import { type Chain, chainOf, clockTolerance } from '../standing/chain.js';
import { approversFor, countSigners } from './approvers.js';
import { findApproval, readRequest, setAllowance, unknownApproval, usable, writeRequest } from './records.js';
import type { ApprovalRequest, ApprovalSubject, GrantSubject, RejectionSubject } from './request.js';
import { approvalSubject, longestApproval, mostUses } from './statements.js';

interface Signed<Subject> {
  readonly request: ApprovalRequest;
  readonly chain: Chain;
  readonly statement: Statement<Subject>;
  readonly signers: readonly Did[];
}

const invalid = (reason: string): Failure => new Failure('approval_invalid', reason);

export function refuseUnlessPending({ id, status }: ApprovalRequest): void {
  if (status === 'pending') return;
  const code = (
    {
      approved: 'approval_invalid',
      rejected: 'approval_rejected',
      used: 'approval_used',
      expired: 'approval_expired',
    } as const
  )[status];
  throw new Failure(code, `Request ${id} is ${status}, so it cannot be decided again.`);
}

/** Runs a change on a request, once the statement is shown to be an approver's word about it. */
async function onSigned<Subject extends { readonly request: string }>(
  home: Home,
  id: string,
  log: string | undefined,
  type: string,
  value: unknown,
  change: (draft: Draft, signed: Signed<Subject>) => ApprovalRequest,
): Promise<ApprovalRequest> {
  const { name, requester } = await findApproval(home, id, log);
  // An application may name its requester as people name their keys here.
  const requesterKey = await home.keys.didOf(requester);
  return home.journal(name).write(async (draft) => {
    const request = await readRequest(draft, id);
    if (!request) throw unknownApproval(id);
    const chain = await chainOf(draft, name);
    const { signers, passkeys } = approversFor(draft, chain, request);
    const check = verifyStatement<Subject>(value, {
      type,
      mandate: request.mandate,
      signers: signers.filter((approver) => approver !== requesterKey),
      passkeys,
      now: draft.now,
    });
    if (!check.ok && check.problem === 'expired') throw new Failure('approval_expired', check.reason);
    if (!check.ok)
      throw invalid(`${check.reason} Only the mandate's approvers can decide, and never the agent or the requester.`);
    if (check.statement.subject.request !== id)
      throw new Failure('approval_mismatch', `The ${type} is for another request.`);
    const changed = change(draft, { request, chain, ...check });
    writeRequest(draft, changed);
    return changed;
  });
}

function refuseUnsound(draft: Draft, { request, statement }: Signed<ApprovalSubject>): void {
  refuseUnlessPending(request);
  const { operation, requester, uses } = statement.subject;
  const expected = approvalSubject(request, draft.now, uses);
  if (operation !== expected.operation || requester !== expected.requester) {
    throw new Failure(
      'approval_mismatch',
      `The ${statement.type} is for another operation than that of request ${request.id}.`,
    );
  }
  if (!Number.isInteger(uses) || uses < 1 || uses > mostUses)
    throw invalid(`The number of uses must be from 1 to ${mostUses}.`);
  if (Date.parse(statement.expires) > draft.now + longestApproval + clockTolerance)
    throw invalid(`The ${statement.type} cannot last longer than a day.`);
}

/** The least that any of the signers gave. */
function allowanceOf(request: ApprovalRequest, statements: readonly Statement<ApprovalSubject>[]): Allowance {
  const expires = Math.min(...statements.map((statement) => Date.parse(statement.expires)));
  const uses = Math.min(...statements.map(({ subject }) => subject.uses));
  return { uses, expires, keep: Math.max(expires, Date.parse(request.expires)) };
}

function record(draft: Draft, { request, statement, signers }: Signed<unknown>): void {
  draft.append(
    { mandate: request.mandate, kind: statement.type, approval: request.id, by: signers, cites: [request.receipt] },
    { statement },
  );
}

/** Takes an approval that was signed elsewhere. */
export function submitApproval(home: Home, id: string, statement: unknown, name?: string): Promise<ApprovalRequest> {
  return onSigned<ApprovalSubject>(home, id, name, 'approval', statement, (draft, signed) => {
    refuseUnsound(draft, signed);
    const { request, chain } = signed;
    const earlier = request.approvals.filter(({ expires }) => Date.parse(expires) > draft.now);
    const { voters } = countSigners(draft, chain, request, earlier, request.needed);
    if (signed.signers.every((signer) => voters.includes(signer)))
      throw invalid(`That key has approved request ${id} already; it needs ${request.needed} different approvers.`);
    const approvals = [...earlier, signed.statement];
    const { met } = countSigners(draft, chain, request, approvals, request.needed);
    if (met) setAllowance(draft, 'approved', id, allowanceOf(request, approvals));
    record(draft, signed);
    return { ...request, approvals, status: met ? 'approved' : 'pending' };
  });
}

/** Takes a grant that was signed elsewhere. */
export function submitGrant(home: Home, id: string, statement: unknown, name?: string): Promise<ApprovalRequest> {
  return onSigned<GrantSubject>(home, id, name, 'grant', statement, (draft, signed) => {
    refuseUnsound(draft, signed);
    const { request, statement: grant } = signed;
    if (signed.signers.length < request.needed)
      throw invalid(`Each call like this needs ${request.needed} approvers, so one cannot grant them.`);
    if (draft.state.grants?.[id]) throw invalid(`Request ${id} has a grant already.`);
    if (!Array.isArray(grant.subject.vary)) throw invalid('The grant is malformed.');
    const unknown = grant.subject.vary.find((argument) => !Object.hasOwn(request.operation.args, argument));
    if (unknown !== undefined) throw new InputError(`The call has no argument ${quoted(String(unknown))} to vary.`);
    setAllowance(draft, 'grants', id, allowanceOf(request, [grant]));
    record(draft, signed);
    return { ...request, grant, status: 'approved' };
  });
}

/** Takes a rejection that was signed elsewhere. It also withdraws an approval or a grant that still has uses. */
export function submitRejection(home: Home, id: string, statement: unknown, name?: string): Promise<ApprovalRequest> {
  return onSigned<RejectionSubject>(home, id, name, 'rejection', statement, (draft, signed) => {
    const { request, signers } = signed;
    if (request.status !== 'approved') refuseUnlessPending(request);
    for (const kind of ['approved', 'grants'] as const) {
      const allowance = draft.state[kind]?.[id];
      if (usable(draft, allowance)) setAllowance(draft, kind, id, { ...allowance, uses: 0 });
    }
    record(draft, signed);
    return {
      ...request,
      status: 'rejected',
      rejection: { by: signers.join(', '), reason: String(signed.statement.subject.reason) },
    };
  });
}
