import type { View } from '../journal/view.js';
import type { Did } from '../keys/did.js';
import { personPrefix } from '../keys/passkey.js';
import { countQuorum, type Statement, verifyStatement } from '../keys/statement.js';
import type { Chain } from '../standing/chain.js';
import { approverSigners } from './admitted.js';
import type { ApprovalRequest, ApprovalSubject } from './request.js';

/** Those who may approve, less whoever made this request. */
export function approversFor(
  view: View,
  chain: Chain,
  { requester, reserved }: Pick<ApprovalRequest, 'requester' | 'reserved'>,
): ReturnType<typeof approverSigners> {
  const { signers, passkeys } = approverSigners(view, chain, reserved);
  const barred = [requester, personPrefix + requester.toLowerCase()];
  return { signers: signers.filter((approver) => !barred.includes(approver)), passkeys };
}

/** Who among them has signed one of these statements about the request, and whether that is enough. */
export function countSigners(
  view: View,
  chain: Chain,
  request: Pick<ApprovalRequest, 'id' | 'mandate' | 'requester'>,
  statements: readonly Statement<ApprovalSubject>[],
  { needed: quorum, needsReason, reserved }: Pick<ApprovalRequest, 'needed' | 'needsReason' | 'reserved'>,
): { voters: Did[]; met: boolean } {
  const { signers: members, passkeys } = approversFor(view, chain, { requester: request.requester, reserved });
  const signers = statements.flatMap((statement) => {
    if (statement.subject.request !== request.id || (needsReason && !statement.subject.reason)) return [];
    const check = verifyStatement(statement, {
      type: statement.type,
      mandate: request.mandate,
      signers: members,
      passkeys,
      now: view.now,
    });
    return check.ok ? check.signers : [];
  });
  return countQuorum(signers, { quorum, members });
}
