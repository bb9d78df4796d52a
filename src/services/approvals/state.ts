// How a request really stands: whose signatures count, what is left of its approval or grant, and what that released.

import {
  type Chain,
  chainOf,
  countSigners,
  readRequest,
  releasedTable,
  stoppage,
  type View,
} from '../../core/index.js';
import { type Operation, visible } from '../../core/operation/index.js';
import { type ApprovalRequest, type ApprovalStatus, isOpen, timestamp } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { listed, nameIn } from './names.js';
import { scopeInWords } from './offer.js';
import { mostUses } from './statements.js';
import { summaryOf } from './view.js';
import { counted } from './view-blocks.js';

export interface RequestState {
  /** An approval whose signatures have stopped counting is `expired`. */
  readonly status: ApprovalStatus;
  /** The state in a sentence or two. */
  readonly says: string;
  /** It is open, and its mandate lets nothing run. */
  readonly stopped: boolean;
  /** While it is open, those whose signatures count. Afterwards, all who signed. */
  readonly signed: readonly { readonly member: string; readonly name: string; readonly reason?: string }[];
  /** What its approval or grant covers. It follows "Allow the agent to". */
  readonly words?: string;
  /** While it can be used: how often, where there is a limit, and until when. */
  readonly uses?: number;
  readonly until?: string;
  /** How many calls it released, and the latest of them. An erased one has no summary. */
  readonly releases: number;
  readonly released: readonly { readonly receipt: number; readonly summary?: string }[];
}

export const waits = 'It waits for a decision.';

function signersOf(view: View, chain: Chain, request: ApprovalRequest): RequestState['signed'] {
  return (request.grant ? [request.grant] : request.approvals).flatMap((statement) => {
    const members = isOpen(request.status)
      ? countSigners(view, chain, request, [statement], request).voters
      : statement.signatures.map(({ signer }) => signer);
    const { reason } = statement.subject;
    return members.map((member) => ({ member, name: nameIn(chain, member), reason: reason && visible(reason) }));
  });
}

function sentenceFor(view: View, chain: Chain, request: ApprovalRequest, state: Omit<RequestState, 'says'>): string {
  const { via, grant, rejection, needed } = request;
  const by = listed(state.signed.map(({ name }) => name));
  const ran = state.releases > 0 ? `It released ${counted(state.releases, 'call')}` : 'It released nothing';
  const stopped = stoppage(view, chain);
  const halt = stopped && `Nothing runs while the mandate is ${stopped.code}.`;
  if (rejection) {
    const who = listed(rejection.by.split(', ').map((member) => nameIn(chain, member)));
    const wasGiven = rejection.withdraws ?? state.releases > 0;
    return `${wasGiven ? `Withdrawn. ${ran} before that.` : 'Rejected. It will not run.'} Signed by ${who}.`;
  }
  if (state.status === 'used') return via ? `It ran under the grant made on request ${via}.` : `Used up. ${ran}.`;
  if (state.status === 'expired') {
    if (request.status === 'approved') return `It cannot be used, because a signer may not approve any more. ${ran}.`;
    return state.words ? `It has ended. ${ran}.` : 'It ended before it was decided, and did not run.';
  }
  if (state.status === 'pending') {
    const signed = by ? `Signed by ${by}: ${state.signed.length} of ${needed} approvers. It cannot run yet.` : waits;
    return halt ? `${signed} ${halt}` : signed;
  }
  const given = via ? `The grant made on request ${via} covers it.` : `${grant ? 'Granted' : 'Signed'} by ${by}.`;
  return `Approved. ${halt ?? (state.releases > 0 ? `${ran} so far.` : 'The agent can now run it.')} ${given}`;
}

/** @param shown how many of the released calls are read */
export async function stateIn(view: View, request: ApprovalRequest, shown: number): Promise<RequestState> {
  const { id, via, grant, needed, approvals } = request;
  const chain = await chainOf(view, request.name);
  const signed = signersOf(view, chain, request);
  const isGiven = request.status === 'approved' && !via;
  const status = isGiven && signed.length < needed ? 'expired' : request.status;
  const allowance =
    isGiven && status === 'approved' ? (view.state.approved?.[id] ?? view.state.grants?.[id]) : undefined;
  const rows = await view.list(releasedTable, { after: `${id} `, before: `${id}!` });
  const released = [];
  for (const { value: receipt } of rows.reverse().slice(0, shown)) {
    const operation = (await view.detail<{ operation?: Operation }>(receipt))?.operation;
    released.push({ receipt, summary: operation && summaryOf(operation) });
  }
  const state = {
    status,
    stopped: isOpen(status) && stoppage(view, chain) !== undefined,
    signed,
    words:
      grant || (approvals.length >= needed && status !== 'pending') ? scopeInWords(request, grant?.subject) : undefined,
    uses: allowance && allowance.uses <= mostUses ? allowance.uses : undefined,
    until: allowance && timestamp(allowance.expires),
    // A request of the first release has no rows.
    releases: Math.max(
      rows.length,
      status === 'used' && !via ? Math.min(...(grant ? [grant] : approvals).map(({ subject }) => subject.uses)) : 0,
    ),
    released,
  };
  return { ...state, says: sentenceFor(view, chain, request, state) };
}

export function stateOf(home: Home, request: ApprovalRequest, shown = 20): Promise<RequestState> {
  return home
    .journal(request.name)
    .read(async (view) => stateIn(view, (await readRequest(view, request.id)) ?? request, shown));
}
