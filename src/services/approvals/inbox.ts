import {
  type Brief,
  chainOf,
  countSigners,
  isUnder,
  pendingRows,
  readRequest,
  standingOf,
  statusOf,
  usable,
  type View,
} from '../../core/index.js';
import { type Operation, parseJson } from '../../core/operation/index.js';
import type { ApprovalRequest } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { nameIn } from './names.js';
import { stateIn } from './state.js';
import { type RequestView, summaryOf, viewRequest } from './view.js';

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

/** The pending requests, each with a shortened operation, oldest first. */
async function briefsIn(view: View, name: string): Promise<(Omit<Brief, 'operation'> & { operation: Operation })[]> {
  standingOf(view, name);
  const briefs = [];
  for (const { id, brief } of await pendingRows(view, name)) {
    const one = brief
      ? { ...brief, operation: parseJson(brief.operation) as unknown as Operation }
      : await readRequest(view, id);
    if (one && statusOf(view, one) === 'pending') briefs.push(one);
  }
  return briefs.sort((a, b) => a.receipt - b.receipt);
}

export interface Waiting extends Pick<ApprovalRequest, 'id' | 'name' | 'created' | 'expires' | 'needed' | 'previous'> {
  readonly summary: string;
  /** The names of those whose signatures count. */
  readonly signed: readonly string[];
}

/** A line for each pending request. Its cost does not grow with their size. */
export function listWaiting(home: Home, name?: string): Promise<Waiting[]> {
  return gather(home, name, async (view, each) => {
    const lines: Waiting[] = [];
    for (const brief of await briefsIn(view, each)) {
      const { id, name, created, expires, needed, previous, approvals, operation } = brief;
      const chain = await chainOf(view, name);
      const signed = countSigners(view, chain, brief, approvals, brief).voters.map((one) => nameIn(chain, one));
      lines.push({ id, name, created, expires, needed, previous, signed, summary: summaryOf(operation) });
    }
    return lines;
  });
}

/** The pending requests in full, oldest first within each log. */
export function listApprovals(home: Home, name?: string): Promise<ApprovalRequest[]> {
  return gather(home, name, async (view, each) => {
    const requests: ApprovalRequest[] = [];
    for (const { id } of await briefsIn(view, each)) requests.push((await readRequest(view, id)) as ApprovalRequest);
    return requests;
  });
}

/** The other pending requests of the same requester under the same mandate, one at a time. */
export async function* waitingLike(
  view: View,
  request: ApprovalRequest,
  sameTool: boolean,
): AsyncGenerator<ApprovalRequest> {
  for (const { id, name, requester, operation } of await briefsIn(view, request.name)) {
    if (id === request.id || name !== request.name || requester !== request.requester) continue;
    if (!sameTool || operation.tool === request.operation.tool) yield (await readRequest(view, id)) as ApprovalRequest;
  }
}

export interface Given {
  readonly request: ApprovalRequest;
  /** What it covers. It follows "Allow the agent to". */
  readonly words: string;
  /** The names of those who signed. */
  readonly by: readonly string[];
  /** How many uses are left, where there is a limit. */
  readonly uses?: number;
  readonly until: string;
}

/** The approvals and grants that can still be used. */
export function listGiven(home: Home, name?: string): Promise<Given[]> {
  return gather(home, name, async (view, each) => {
    standingOf(view, each);
    const given: Given[] = [];
    for (const [id, allowance] of Object.entries({ ...view.state.approved, ...view.state.grants })) {
      const request = usable(view, allowance) ? await readRequest(view, id) : undefined;
      if (!request || !isUnder(request.name, each)) continue;
      const { status, words, signed, uses, until } = await stateIn(view, request, 0);
      if (status === 'approved' && words && until)
        given.push({ request, words, by: signed.map(({ name }) => name), uses, until });
    }
    return given;
  });
}

/** The request with its true status, and only the signatures that count. */
export async function asItStands(view: View, request: ApprovalRequest): Promise<ApprovalRequest> {
  const { status, signed } = await stateIn(view, request, 0);
  const counts = ({ signer }: { signer: string }): boolean => signed.some(({ member }) => member === signer);
  return { ...request, status, approvals: request.approvals.filter(({ signatures }) => signatures.some(counts)) };
}

/** What to show an approver, with the difference from the request that this one changes. */
export function viewOf(home: Home, request: ApprovalRequest): Promise<RequestView> {
  const read = async (view: View) =>
    [await asItStands(view, request), await readRequest(view, request.previous ?? '')] as const;
  return home
    .journal(request.name)
    .read(read)
    .then((both) => viewRequest(...both));
}
