// Takes in a person's answer to a request: approve it, grant calls like it, or reject it. The core checks the
// signatures again when it releases a call.

import {
  type Allowance,
  approversFor,
  type Chain,
  chainOf,
  clockTolerance,
  countSigners,
  type Draft,
  findApproval,
  type Home,
  leafOf,
  readRequest,
  setAllowance,
  unknownApproval,
  usable,
  writeRequest,
} from '../../core/index.js';
import { exactEncoding, Failure, InputError, isJsonObject, quoted } from '../../core/operation/index.js';
import {
  type ApprovalRequest,
  type ApprovalSubject,
  approvalSubject,
  covers,
  type Did,
  formatDuration,
  type GrantSubject,
  isLike,
  type RejectionSubject,
  type Statement,
  timestamp,
  verifyStatement,
} from '../../core/pure.js';
import { waitingLike } from './inbox.js';
import { listed, nameIn } from './names.js';
import { hasArgument, scopeInWords } from './offer.js';
import { day, type GrantScope, longestFor, longestReason, minute, mostUses, unlimited } from './statements.js';

/** Each is rewritten with every commit of its log. */
const mostGrants = 200;
const rejectionStands = 60 * minute;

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
  change: (draft: Draft, signed: Signed<Subject>) => ApprovalRequest | Promise<ApprovalRequest>,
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
    if (!check.ok) {
      const who = listed(signers.map((member) => nameIn(chain, member))) || 'none';
      throw invalid(
        `${check.reason} Only the mandate's approvers (${who}) can decide, and never the agent or the requester.`,
      );
    }
    if (check.statement.subject.request !== id)
      throw new Failure('approval_mismatch', `The ${type} is for another request.`);
    const changed = await change(draft, { request, chain, ...check });
    writeRequest(draft, changed);
    return changed;
  });
}

function refuseUnsound(draft: Draft, { request, statement }: Signed<ApprovalSubject>, scope: GrantScope = {}): void {
  refuseUnlessPending(request);
  const { operation, requester, uses, reason = '' } = statement.subject;
  const expected = approvalSubject(request, draft.now, uses);
  if (operation !== expected.operation || requester !== expected.requester) {
    throw new Failure(
      'approval_mismatch',
      `The ${statement.type} is for another operation than that of request ${request.id}.`,
    );
  }
  if (!Number.isInteger(uses) || uses < 1 || (uses > mostUses && !(scope.covers && uses === unlimited)))
    throw invalid(`The number of uses must be from 1 to ${mostUses}.`);
  const longest = longestFor(request, draft.now, scope);
  if (Date.parse(statement.expires) > draft.now + longest + clockTolerance)
    throw invalid(
      `The ${statement.type} cannot last longer than ${longest === day ? 'a day' : formatDuration(longest)}.`,
    );
  if (typeof reason !== 'string' || reason.length > longestReason)
    throw invalid(`A reason is text of up to ${longestReason} characters.`);
  if (request.needsReason && !reason.trim())
    throw invalid('The mandate asks for a reason with this approval. Give one with --reason.');
}

/** The least that any of the signers gave. */
function allowanceOf(request: ApprovalRequest, statements: readonly Statement<ApprovalSubject>[]): Allowance {
  const expires = Math.min(...statements.map((statement) => Date.parse(statement.expires)));
  const uses = Math.min(...statements.map(({ subject }) => subject.uses));
  return { uses, expires, keep: Math.max(expires, Date.parse(request.expires)) };
}

function record(draft: Draft, { request, chain, statement, signers }: Signed<unknown>, more?: object): void {
  const who = { by: signers, names: signers.map((member) => nameIn(chain, member)) };
  draft.append(
    {
      mandate: leafOf(chain).id,
      kind: statement.type,
      approval: request.id,
      ...who,
      ...more,
      cites: [request.receipt],
    },
    { statement },
  );
}

/** Takes an approval that was signed elsewhere. */
export function submitApproval(home: Home, id: string, statement: unknown, name?: string): Promise<ApprovalRequest> {
  return onSigned<ApprovalSubject>(home, id, name, 'approval', statement, (draft, signed) => {
    refuseUnsound(draft, signed);
    const { request, chain } = signed;
    const earlier = request.approvals.filter(
      (one) => countSigners(draft, chain, request, [one], request).voters.length > 0,
    );
    const { voters } = countSigners(draft, chain, request, earlier, request);
    if (signed.signers.every((signer) => voters.includes(signer)))
      throw invalid(
        `${listed(voters.map((member) => nameIn(chain, member)))} approved request ${id} already; it needs ${request.needed} different approvers.`,
      );
    const approvals = [...earlier, signed.statement];
    const { met } = countSigners(draft, chain, request, approvals, request);
    if (met) setAllowance(draft, 'approved', id, allowanceOf(request, approvals));
    record(draft, signed);
    return { ...request, approvals, via: undefined, status: met ? 'approved' : 'pending' };
  });
}

function refuseUnoffered(request: ApprovalRequest, scope: GrantSubject): void {
  const { vary, within = {}, covers: named } = scope;
  const isSound = Array.isArray(vary) && isJsonObject(within) && Object.values(within).every(isJsonObject);
  if (!isSound || vary.some((name) => typeof name !== 'string')) throw invalid('The grant is malformed.');
  const unknown = vary.find((name) => !hasArgument(request.operation.args, name));
  if (unknown !== undefined) throw new InputError(`The call has no argument ${quoted(unknown)} to vary.`);
  if (named !== undefined && (!request.grounds || exactEncoding(named) !== exactEncoding(request.grounds)))
    throw invalid(`That scope is not on offer for request ${request.id}.`);
  try {
    // A bound that cannot be read would otherwise fail each later question, and each list.
    scopeInWords(request, scope);
    isLike(request.operation, request.operation, scope);
  } catch {
    throw invalid('The grant is malformed.');
  }
}

/** Takes a grant that was signed elsewhere. The other calls that wait, and that it covers, are answered with it. */
export function submitGrant(home: Home, id: string, statement: unknown, name?: string): Promise<ApprovalRequest> {
  return onSigned<GrantSubject>(home, id, name, 'grant', statement, async (draft, signed) => {
    const { request, statement: grant, chain } = signed;
    refuseUnsound(draft, signed, grant.subject);
    if (signed.signers.length < request.needed)
      throw invalid(`Each call like this needs ${request.needed} approvers, so one cannot grant them.`);
    if (draft.state.grants?.[id]) throw invalid(`Request ${id} has a grant already.`);
    if (Object.values(draft.state.grants ?? {}).filter((one) => usable(draft, one)).length >= mostGrants)
      throw invalid(`${chain[0].name} has ${mostGrants} grants. Withdraw some: mandate approvals --given`);
    refuseUnoffered(request, grant.subject);
    setAllowance(draft, 'grants', id, allowanceOf(request, [grant]));
    record(draft, signed);
    // The signer saw the question as it stands under the issue in force.
    const granted: ApprovalRequest = { ...request, grant, via: undefined, status: 'approved', issue: leafOf(chain).id };
    let left = grant.subject.uses - 1;
    for await (const other of waitingLike(draft, request, !grant.subject.covers)) {
      const isAnswered =
        covers(granted, { ...other, issue: granted.issue }) && countSigners(draft, chain, request, [grant], other).met;
      if (isAnswered && left-- > 0) writeRequest(draft, { ...other, via: id });
    }
    return granted;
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
    const withdraws = request.status === 'approved' && !request.via ? true : undefined;
    record(draft, signed, { withdraws });
    const [reason, until] = [String(signed.statement.subject.reason), timestamp(draft.now + rejectionStands)];
    return {
      ...request,
      status: 'rejected',
      rejection: { by: signers.join(', '), reason, until, withdraws },
    };
  });
}
