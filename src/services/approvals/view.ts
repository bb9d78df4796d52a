import { exactEncoding, type Json, type Operation, quoted, visible } from '../../core/operation/index.js';
import { type ApprovalRequest, type ApprovalStatus, leavesOf, partsOf } from '../../core/pure.js';
import { hostsIn, spell, warningsAbout } from './view-spelling.js';

// What an approver is shown, in a terminal or on a page. Every string in a view is one line with nothing unseen
// in it. A page must still insert it as text, and keep its spaces (`white-space: pre-wrap`).

export interface Row {
  /** Where the value is within its section, such as `items[0].to`. Empty when the section is one value. */
  readonly label: string;
  /** The whole value as JSON, so that `20` and `"20"` differ. It is broken after each `\n`; nothing is left out. */
  readonly lines: readonly string[];
  readonly warnings: readonly string[];
}

export interface Section {
  readonly title: string;
  readonly rows: readonly Row[];
}

export interface OperationView {
  /** A shortened line for lists. Nobody should be asked to approve on this alone. */
  readonly summary: string;
  /** The hosts of the URLs in the arguments, in ASCII. */
  readonly hosts: readonly string[];
  /** All of the operation. Operations that differ have sections that differ. */
  readonly sections: readonly Section[];
}

/** A row that was added (no `before`), removed (no `after`) or changed. */
export interface Change {
  readonly section: string;
  readonly label: string;
  readonly before?: readonly string[];
  readonly after?: readonly string[];
}

export interface RequestView {
  readonly id: string;
  readonly mandate: string;
  readonly status: ApprovalStatus;
  readonly digest: string;
  readonly requester: string;
  /** Why the guard asks. */
  readonly reason: string;
  readonly expires: string;
  readonly signed: number;
  readonly needed: number;
  readonly operation: OperationView;
  /** The agent's own words, line by line. Show them apart from the operation, as a quotation. */
  readonly quotation?: readonly string[];
  readonly difference?: { readonly from: string; readonly changes: readonly Change[] };
}

function rowOf([label, value]: [string, Json]): Row {
  const lines = spell(exactEncoding(value))
    .replace(/\\./g, (pair) => (pair === '\\n' ? '\\n\n' : pair))
    .replace(/\n"$/, '"')
    .split('\n');
  return { label: spell(label), lines, warnings: typeof value === 'string' ? warningsAbout(value) : [] };
}

export function viewOperation(operation: Operation): OperationView {
  const leaves = [...leavesOf(operation.args)];
  const hosts = leaves.flatMap(([, value]) => (typeof value === 'string' ? hostsIn(value) : []));
  const args = exactEncoding(operation.args);
  const tool = /^[\w.:/-]{1,80}$/.test(operation.tool) ? operation.tool : quoted(operation.tool, 80);
  return {
    summary: `${tool} ${spell(args.slice(0, 100))}${args.length > 100 ? `… (${args.length - 100} more characters)` : ''}`,
    hosts: [...new Set(hosts)].map(visible),
    sections: partsOf(operation).map(([{ title, depth }, value]) => ({
      title,
      rows: Array.from(leavesOf(value, depth), rowOf),
    })),
  };
}

export function differenceBetween(earlier: Operation, later: Operation): Change[] {
  const changes = new Map<string, Change>();
  for (const [side, operation] of [['after', later] as const, ['before', earlier] as const]) {
    for (const { title: section, rows } of viewOperation(operation).sections) {
      for (const { label, lines } of rows) {
        const place = `${section}\n${label}`;
        changes.set(place, { section, label, ...changes.get(place), [side]: lines });
      }
    }
  }
  return [...changes.values()].filter(({ before, after }) => before?.join('') !== after?.join(''));
}

/** `previous` is the request that `request.previous` names, when it is still at hand. */
export function viewRequest(request: ApprovalRequest, previous?: ApprovalRequest): RequestView {
  return {
    id: visible(request.id),
    mandate: visible(request.name),
    status: request.status,
    digest: visible(request.digest),
    requester: visible(request.requester),
    reason: visible(request.reason),
    expires: visible(request.expires),
    signed: request.approvals.length,
    needed: request.needed,
    operation: viewOperation(request.operation),
    ...(request.note ? { quotation: request.note.split(/\r?\n/).map(visible) } : {}),
    ...(previous && {
      difference: { from: visible(previous.id), changes: differenceBetween(previous.operation, request.operation) },
    }),
  };
}
