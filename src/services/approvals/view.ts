import { exactEncoding, isRequest, type Json, type Operation, quoted, visible } from '../../core/operation/index.js';
import { type ApprovalRequest, type ApprovalStatus, leavesOf, partsOf, type Sum } from '../../core/pure.js';
import { deedIn } from '../../verify/calls.js';
import type { Block } from './view-blocks.js';
import { callTitle, formOf } from './view-forms.js';
import { hostsIn, spell, warningsAbout } from './view-spelling.js';
import { paymentTitle, reasonsIn, type Undoing, undoingOf } from './view-stakes.js';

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
  /** The same, arranged for reading: what will happen, its command, diff or query, the rest of it, and the findings. */
  readonly title: string;
  readonly blocks: readonly Block[];
  readonly rest: readonly Section[];
  readonly details: readonly Section[];
  readonly undoing: Undoing;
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
  readonly reasons: readonly string[];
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

/** What the guard worked out, as opposed to what the agent or the door gave. */
const findings = /^(The host's own tool|Files|Facts|Resolved|Tool definition|Effect|Kind of effect)/;

const isLong = ({ lines }: Row): boolean => lines.length > 1 || (lines[0] ?? '').length > 200;

function sectionsOf(operation: Operation): Section[] {
  return partsOf(operation).map(([{ title, depth }, value]) => ({
    title,
    rows: Array.from(leavesOf(value, depth), rowOf),
  }));
}

/** Whether a link takes some path elsewhere than it reads. */
function leadsElsewhere({ context: { paths = {}, cwd } }: Operation): boolean {
  return Object.entries(paths).some(([named, places]) =>
    [places].flat().some((place) => place !== named && place !== `${cwd}/${named}`),
  );
}

export function summaryOf(operation: Operation): string {
  const deed = deedIn(operation.tool, operation.args, operation.context.server);
  if (deed) return spell(deed.replace(/^./, (first) => first.toUpperCase()));
  const args = exactEncoding(operation.args);
  const tool = /^[\w.:/-]{1,80}$/.test(operation.tool) ? operation.tool : quoted(operation.tool, 80);
  return `${tool} ${spell(args.slice(0, 100))}${args.length > 100 ? `… (${args.length - 100} more characters)` : ''}`;
}

export function viewOperation(operation: Operation, spends?: readonly Sum[]): OperationView {
  const leaves = new Map(leavesOf(operation.args));
  const hosts = [...leaves.values()].flatMap((value) => (typeof value === 'string' ? hostsIn(value) : []));
  const form = formOf(operation, leaves);
  const sections = sectionsOf(operation);
  const drawn = new Set(form?.drawn.map(spell));
  const [tool, args, ...context] = sections as [Section, Section, ...Section[]];
  const others = args.rows.filter(({ label }) => !drawn.has(label) && !(form && label === ''));
  // Short values go first, so that a long one cannot push them off the screen.
  const rows = [...others.filter((row) => !isLong(row)), ...others.filter(isLong)];
  const isFinding = ({ title }: Section): boolean =>
    title === 'Real paths' ? !leadsElsewhere(operation) : findings.test(title);
  const sizes = form?.drawn.map((place) => [place, String(leaves.get(place)).length] as [string, Json]) ?? [];
  const sum = spends?.length ? paymentTitle(spends, leaves) : undefined;
  return {
    summary: summaryOf(operation),
    hosts: [...new Set(hosts)].map(visible),
    sections,
    title: [sum, form?.title].filter(Boolean).join('. ') || callTitle(operation.tool),
    blocks: form?.blocks ?? [],
    rest: [
      { title: drawn.size > 0 ? 'Other arguments' : args.title, rows },
      ...((form || sum) && !isRequest(operation.tool) ? [tool] : []),
      ...context.filter((section) => !isFinding(section)),
    ].filter((section) => section.rows.length > 0),
    details: [
      ...(sizes.length > 0 ? [{ title: 'Arguments drawn above, with their lengths', rows: sizes.map(rowOf) }] : []),
      ...context.filter(isFinding),
    ],
    undoing: undoingOf(operation, form, spends),
  };
}

export function differenceBetween(earlier: Operation, later: Operation): Change[] {
  const changes = new Map<string, Change>();
  for (const [side, operation] of [['after', later] as const, ['before', earlier] as const]) {
    for (const { title: section, rows } of sectionsOf(operation)) {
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
    reasons: reasonsIn(request.reason),
    expires: visible(request.expires),
    signed: request.approvals.length,
    needed: request.needed,
    operation: viewOperation(request.operation, request.spends),
    ...(request.note ? { quotation: request.note.split(/\r?\n/).map(visible) } : {}),
    ...(previous && {
      difference: { from: visible(previous.id), changes: differenceBetween(previous.operation, request.operation) },
    }),
  };
}
