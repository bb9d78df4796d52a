import { readRequest, unknownApproval } from '../../../core/index.js';
import type { ApprovalRequest } from '../../../core/pure.js';
import { listApprovals, listGiven } from '../../../services/approvals/inbox.js';
import { viewOperation } from '../../../services/approvals/view.js';
import type { Home } from '../../../services/home/open.js';
import type { Inbox, InboxItem, RequestAnswer } from './answers.js';
import { peopleOf } from './people.js';
import { eachLog, type Viewer } from './viewer.js';

function itemOf(request: ApprovalRequest): InboxItem {
  const { id, name, created, expires, needed, reason, approvals, previous, operation } = request;
  const { summary } = viewOperation(operation);
  return { id, name, created, expires, needed, reason, summary, signed: approvals.length, changed: !!previous };
}

export async function inbox(home: Home, { logs }: Viewer): Promise<Inbox> {
  const { items, unreadable } = await eachLog(logs, async (name) => ({
    pending: (await listApprovals(home, name)).map(itemOf),
    given: (await listGiven(home, name)).map(({ request, uses, until }) => ({
      ...itemOf(request),
      uses,
      expires: until,
    })),
  }));
  return {
    pending: items.flatMap(({ pending }) => pending).sort((a, b) => a.created.localeCompare(b.created)),
    given: items.flatMap(({ given }) => given),
    unreadable,
  };
}

/** Looks only in the viewer's logs. */
export async function requestFor(home: Home, { logs }: Viewer, id: string): Promise<ApprovalRequest> {
  const { items } = await eachLog(logs, (name) => home.journal(name).read((view) => readRequest(view, id)));
  const request = items.find(Boolean);
  if (!request) throw unknownApproval(id);
  return request;
}

export async function describeRequest(home: Home, viewer: Viewer, id: string): Promise<RequestAnswer> {
  const request = await requestFor(home, viewer, id);
  return {
    request,
    previous: await home.journal(request.name).read((view) => readRequest(view, request.previous ?? '')),
    successor: (await listApprovals(home, request.name)).findLast(({ previous }) => previous === id)?.id,
    people: await peopleOf(home, request.name),
  };
}
