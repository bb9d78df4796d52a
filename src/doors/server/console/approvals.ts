import { approversFor, chainOf, readRequest, unknownApproval } from '../../../core/index.js';
import { InputError, parseJson } from '../../../core/operation/index.js';
import type { ApprovalRequest } from '../../../core/pure.js';
import { asItStands, type Given, listGiven, listWaiting } from '../../../services/approvals/inbox.js';
import { stateIn } from '../../../services/approvals/state.js';
import type { GrantScope } from '../../../services/approvals/statements.js';
import { scopeVarying } from '../../../services/approvals/varying.js';
import { summaryOf } from '../../../services/approvals/view.js';
import type { Home } from '../../../services/home/open.js';
import type { Inbox, InboxItem, RequestAnswer } from './answers.js';
import { peopleOf } from './people.js';
import { eachLog, type Viewer } from './viewer.js';

function itemOf({ request, words, by, uses, until }: Given): InboxItem {
  const { id, name, created, needed, operation, grant } = request;
  const summary = summaryOf(operation);
  // The words of a grant that varies speak of "this call".
  const varying = grant?.subject.vary.length ? `${words}: ${summary}` : undefined;
  return {
    id,
    name,
    created,
    needed,
    uses,
    expires: until,
    signed: by,
    summary,
    words: grant?.subject.covers ? words : varying,
  };
}

export async function inbox(home: Home, { logs }: Viewer): Promise<Inbox> {
  const { items, unreadable } = await eachLog(logs, async (name) => ({
    pending: await listWaiting(home, name),
    given: (await listGiven(home, name)).map(itemOf),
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
  const people = await peopleOf(home, request.name);
  const successor = (await listWaiting(home, request.name)).findLast(({ previous }) => previous === id)?.id;
  const requesterKey = await home.keys.didOf(request.requester);
  return home.journal(request.name).read(async (view) => {
    const { signers } = approversFor(view, await chainOf(view, request.name), request);
    return {
      request: await asItStands(view, request),
      previous: await readRequest(view, request.previous ?? ''),
      state: await stateIn(view, request, 20),
      barred: people.approvers.flatMap(({ member }) =>
        signers.includes(member) && member !== requesterKey ? [] : member,
      ),
      successor,
      people,
    };
  });
}

/** The scope in which these arguments, a JSON list, could vary. The page words it by itself before anyone signs. */
export async function scopeFor(
  home: Home,
  viewer: Viewer,
  id: string,
  names: string,
): Promise<{ vary: string; scope?: GrantScope; problem?: string }> {
  const request = await requestFor(home, viewer, id);
  try {
    return { vary: names, scope: await scopeVarying(home, request, { vary: [parseJson(names)].flat().map(String) }) };
  } catch (error) {
    if (error instanceof InputError) return { vary: names, problem: error.message };
    throw error;
  }
}
