import type { Home } from '../journal/home.js';
import { sortable } from '../journal/keys.js';
import { maskValues } from '../journal/masking.js';
import type { Allowance, Standing } from '../journal/state.js';
import { table } from '../journal/table.js';
import type { Draft, View } from '../journal/view.js';
import { Failure } from '../operation/errors.js';
import { parseJson, stringifyJson } from '../operation/json.js';
import type { CallRequest, Operation } from '../operation/operation.js';
import { quoted } from '../operation/text.js';
import { type ApprovalRequest, type ApprovalStatus, isOpen } from './request.js';

/** The operation is kept as text, because a record would round its numbers. */
type StoredRequest = Omit<ApprovalRequest, 'operation'> & { readonly operation: string };

const isRequestId = (id: string): boolean => /^[0-9a-f]{16}$/.test(id);

export const isUnder = (name: string, parent: string): boolean => `${name}/`.startsWith(`${parent}/`);

export const pendingKey = ({ expires, id }: Pick<ApprovalRequest, 'expires' | 'id'>): string =>
  `${sortable(Date.parse(expires))} ${id}`;

export const requestTable = table<StoredRequest>({ name: 'approval', retention: 'until its receipt is erased' });
/** Enough of a request for a list, so that no list reads an operation. The first release kept none. */
export type Brief = Omit<StoredRequest, 'note' | 'reason' | 'grounds' | 'salt'>;
export const pendingTable = table<{ id: string; name: string; brief?: Brief }>({
  name: 'pending',
  retention: 'until the request is decided or expires',
});
export const askedTable = table<string>({ name: 'asked', retention: 'as long as its request' });

/** Keyed by the request whose approval or grant released a call, and that call's receipt. */
export const releasedTable = table<number>({ name: 'released', retention: 'as long as its request' });

export const lineOf = (standing: Standing | undefined): string | undefined => standing?.line ?? standing?.id;

export function usable(view: View, allowance: Allowance | undefined): allowance is Allowance {
  return allowance !== undefined && allowance.uses > 0 && view.now < allowance.expires;
}

/** How often an approval can still be used is in the sealed state, so putting an old record back gains nothing. */
export function statusOf(view: View, request: Omit<Brief, 'operation'>): ApprovalStatus {
  const { id, name, mandate, line = mandate, issue = mandate, status, expires, grant, via } = request;
  if (!isOpen(status)) return status;
  const allowance = view.state.approved?.[id] ?? view.state.grants?.[id];
  if (allowance?.uses === 0) return 'used';
  const standing = view.state.mandates[name];
  // Leave to vary a call was given in view of one issue's rules.
  if (lineOf(standing) !== line || (grant && !grant.subject.covers && standing?.id !== issue)) return 'expired';
  if (allowance || (status === 'approved' && !via)) return usable(view, allowance) ? 'approved' : 'expired';
  if (view.now >= Date.parse(expires)) return 'expired';
  return via && usable(view, view.state.grants?.[via]) ? 'approved' : 'pending';
}

/** A request keeps its secrets only while people must see them, or a resumed call must send them. */
const keepsSecrets = (view: View, { status, grant, expires }: ApprovalRequest): boolean =>
  isOpen(status) && (!grant?.subject.covers || view.now < Date.parse(expires));

const operationOf = (stored: StoredRequest): Operation => parseJson(stored.operation, Infinity) as unknown as Operation;

export async function readRequest(view: View, id: string): Promise<ApprovalRequest | undefined> {
  const stored = isRequestId(id) ? await view.get(requestTable, id) : undefined;
  if (!stored) return undefined;
  const request = { ...stored, status: statusOf(view, stored), operation: operationOf(stored) };
  return keepsSecrets(view, request) ? request : maskValues(request);
}

export function noteUnmasked(draft: Draft, id: string, held?: { mandate: string; until: number }): void {
  const { [id]: before, ...others } = draft.state.unmasked ?? {};
  if (before && !held) draft.shred();
  if (before || held) draft.state = { ...draft.state, unmasked: held ? { ...others, [id]: held } : others };
}

function shortened({ tool, args, context: { server, cwd } }: Operation): string {
  const firsts = Object.entries(args)
    .slice(0, 12)
    .map(([name, value]) => {
      const text = typeof value === 'string' ? value : stringifyJson(value);
      return [name.slice(0, 200), text.length > 200 ? `${text.slice(0, 200)}…` : value];
    });
  return stringifyJson({ tool, args: Object.fromEntries(firsts), context: { server, cwd } });
}

export function writeRequest(draft: Draft, request: ApprovalRequest): void {
  const { id, name, mandate, line = mandate, status, expires, grant, via } = request;
  const hidden = maskValues(request);
  const kept = keepsSecrets(draft, request) ? request : hidden;
  const allowance = grant?.subject.covers ? undefined : (draft.state.approved?.[id] ?? draft.state.grants?.[id]);
  noteUnmasked(
    draft,
    id,
    kept === hidden ? undefined : { mandate: line, until: allowance?.expires ?? Date.parse(expires) },
  );
  draft.put(requestTable, id, { ...kept, operation: stringifyJson(kept.operation) });
  const { note: _note, reason: _reason, grounds: _grounds, salt: _salt, operation, ...brief } = hidden;
  if (status === 'pending' || (via && isOpen(status)))
    draft.put(pendingTable, pendingKey(request), { id, name, brief: { ...brief, operation: shortened(operation) } });
  else draft.delete(pendingTable, pendingKey(request));
}

/** Masks the stored secrets of requests that ended with no write of their own: by time, or by a reissue. */
export async function maskLapsed(draft: Draft): Promise<void> {
  for (const [id, { mandate, until }] of Object.entries(draft.state.unmasked ?? {})) {
    if (draft.now < until && Object.values(draft.state.mandates).some((standing) => lineOf(standing) === mandate))
      continue;
    const request = await readRequest(draft, id);
    if (request) writeRequest(draft, request);
    else noteUnmasked(draft, id);
  }
}

/** The requests that have not expired and were pending when last written, the first to expire first. */
export async function pendingRows(view: View, name: string): Promise<{ id: string; brief?: Brief }[]> {
  const rows = await view.list(pendingTable, { after: sortable(view.now + 1) });
  return rows.flatMap(({ value }) => (isUnder(value.name, name) ? value : []));
}

export function setAllowance(draft: Draft, kind: 'approved' | 'grants', id: string, allowance: Allowance): void {
  const kept = Object.entries(draft.state[kind] ?? {}).filter(([, { keep }]) => keep > draft.now);
  draft.state = { ...draft.state, [kind]: { ...Object.fromEntries(kept), [id]: allowance } };
}

/** Ends every approval and grant, for when it is no longer known what was used or when it expires. */
export function endAllowances(draft: Draft): void {
  const spent = Object.entries(draft.state.approved ?? {}).map(([id, allowance]) => [id, { ...allowance, uses: 0 }]);
  draft.state = { ...draft.state, approved: Object.fromEntries(spent), grants: undefined };
}

export function unknownApproval(id: string): Failure {
  return new Failure(
    'approval_unknown',
    `There is no approval request ${quoted(id)}. \`mandate approvals NAME\` lists those that wait.`,
  );
}

/** The call that a request was made for, to be resolved again. */
export async function storedCall(view: View, name: string, id: string): Promise<CallRequest> {
  const request = await readRequest(view, id);
  if (request?.name !== name) throw unknownApproval(id);
  const { tool, args, context } = request.operation;
  const { paths: _paths, layers: _layers, effect: _effect, files, ...door } = context;
  return { ...door, tool, args, files: files && Object.keys(files) };
}

/** A request in any state. Give the mandate's name, when it is known, to spare a look into every log. */
export async function findApproval(home: Home, id: string, name?: string): Promise<ApprovalRequest> {
  for (const log of name === undefined ? await home.store.logs() : [name]) {
    const journal = home.journal(log);
    if (!isRequestId(id) || (await home.store.reader(journal.name).record(requestTable.name, id)) === undefined)
      continue;
    const request = await journal.read((view) => readRequest(view, id));
    if (request) return request;
  }
  throw unknownApproval(id);
}
