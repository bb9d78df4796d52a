import { isUnder, pendingIds, readRequest, standingOf, type View } from '../../core/index.js';
import { type ApprovalRequest, timestamp } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { type RequestView, viewRequest } from './view.js';

/** Reads under one mandate and its delegations or, with no name, under every mandate of the home. */
async function gather<Item>(
  home: Home,
  name: string | undefined,
  read: (view: View, name: string) => Promise<Item[]>,
): Promise<Item[]> {
  const found: Item[] = [];
  for (const each of name === undefined ? await home.store.logs() : [name]) {
    found.push(...(await home.journal(each).read((view) => read(view, each))));
  }
  return found;
}

/** The pending requests, oldest first within each log. */
export function listApprovals(home: Home, name?: string): Promise<ApprovalRequest[]> {
  return gather(home, name, async (view, each) => {
    standingOf(view, each);
    const requests: ApprovalRequest[] = [];
    for (const id of await pendingIds(view, each)) {
      const request = await readRequest(view, id);
      if (request?.status === 'pending') requests.push(request);
    }
    return requests;
  });
}

export interface Given {
  readonly request: ApprovalRequest;
  /** How many uses are left. */
  readonly uses: number;
  readonly until: string;
}

/** The approvals and grants that can still be used. */
export function listGiven(home: Home, name?: string): Promise<Given[]> {
  return gather(home, name, async (view, each) => {
    standingOf(view, each);
    const given: Given[] = [];
    for (const [id, { uses, expires }] of Object.entries({ ...view.state.approved, ...view.state.grants })) {
      const request = uses > 0 ? await readRequest(view, id) : undefined;
      if (request?.status === 'approved' && isUnder(request.name, each)) {
        given.push({ request, uses, until: timestamp(expires) });
      }
    }
    return given;
  });
}

/** What to show an approver, with the difference from the request that this one changes. */
export async function viewOf(home: Home, request: ApprovalRequest): Promise<RequestView> {
  return viewRequest(
    request,
    await home.journal(request.name).read((view) => readRequest(view, request.previous ?? '')),
  );
}
