// A register changes in two steps: someone proposes a file, and the mandate's approvers sign its difference.
import { agentsOf, chainOf, type Draft, type View } from '../../core/index.js';
import { exactEncoding, Failure, InputError, quoted } from '../../core/operation/index.js';
import {
  countQuorum,
  hashedKey,
  newStatement,
  type RegisterTerms,
  type Signer,
  type Statement,
  signersOf,
  signStatement,
  table,
  timestamp,
  type VerifiedMandate,
} from '../../core/pure.js';
import { asPerson } from '../../defences/provenance/state/person.js';
import { type Cells, inForce, type RegisterRow, registerRows, rowKey } from '../../defences/records/register.js';
import { boundsIn, fieldsFrom } from '../../defences/records/terms.js';
import type { Home } from '../home/open.js';
import { readRegister } from './csv.js';

export interface RowChange {
  readonly id: string;
  readonly old?: Cells;
  readonly new?: Cells;
}

export interface Proposal {
  /** Names these very changes, under this issue of the mandate. */
  readonly digest: string;
  readonly mandate: string;
  readonly changes: readonly RowChange[];
  readonly approvals: readonly Statement[];
}

/** By register. `filled` outlasts the rows, so that emptying a register does not escape its cooling-off. */
const proposals = table<{ readonly open?: Proposal; readonly filled?: true }>({
  name: 'register-change',
  retention: 'a proposal stays until it is approved or replaced',
});

export interface Register {
  readonly terms: RegisterTerms;
  readonly rows: readonly {
    readonly cells?: Cells;
    readonly next?: { readonly cells?: Cells; readonly from: string };
  }[];
  readonly proposal?: Proposal;
}

function termsOf({ name, registers = {} }: VerifiedMandate, register: string): RegisterTerms {
  const terms = Object.hasOwn(registers, register) ? registers[register] : undefined;
  if (terms) return terms;
  throw new InputError(
    `${name} has no register ${quoted(register)}. Its \`registers\` are: ${Object.keys(registers).join(', ') || 'none'}.`,
  );
}

/** Rows that an earlier issue named by another column are not this register's. */
async function rowsOf(view: View, register: string, { key }: RegisterTerms): Promise<Map<string, RegisterRow>> {
  const rows = new Map<string, RegisterRow>();
  for (const { key: stored, value } of await view.list(registerRows, {
    after: `${register}\t`,
    before: `${register}\n`,
  })) {
    const id = (value.next?.cells ?? value.present?.cells)?.[key];
    if (id !== undefined && stored === rowKey(register, key, id)) rows.set(id, value);
  }
  return rows;
}

export function showRegister(home: Home, name: string, register: string): Promise<Register> {
  return home.journal(name).read(async (view) => {
    const [root] = await chainOf(view, name);
    const terms = termsOf(root, register);
    const stored = [...(await rowsOf(view, register, terms))].sort(([a], [b]) => (a < b ? -1 : 1));
    const rows = stored.map(([, row]) => ({
      cells: inForce(row, view)?.cells,
      next:
        row.next && row.next.from > view.now ? { cells: row.next.cells, from: timestamp(row.next.from) } : undefined,
    }));
    const { open } = (await view.get(proposals, register)) ?? {};
    return {
      terms,
      rows: rows.filter(({ cells, next }) => cells ?? next),
      proposal: open?.mandate === root.id ? open : undefined,
    };
  });
}

/** Proposes that the register become the file. It replaces any earlier proposal. Undefined when nothing would change. */
export async function proposeRegister(
  home: Home,
  name: string,
  register: string,
  { text, file }: { readonly text: string; readonly file: string },
  person: Signer,
): Promise<Proposal | undefined> {
  const [root] = await home.journal(name).read((view) => asPerson(view, name, person));
  const terms = termsOf(root, register);
  const wanted = readRegister(text, file, terms, fieldsFrom(root.scope.allow_calls.flatMap(boundsIn), register));
  return home.journal(name).write(async (draft) => {
    const rows = await rowsOf(draft, register, terms);
    const changes = [...new Set([...wanted.keys(), ...rows.keys()])].flatMap((id) => {
      const { present, next } = rows.get(id) ?? {};
      const change = { id, old: (next ?? present)?.cells, new: wanted.get(id) };
      return exactEncoding(change.old) === exactEncoding(change.new) ? [] : [change];
    });
    const { open: earlier, filled } = (await draft.get(proposals, register)) ?? {};
    if (changes.length === 0 && !earlier) return undefined;
    const digest = hashedKey(root.id, register, changes).slice(0, 32);
    if (earlier?.digest === digest) return earlier;
    const open = changes.length > 0 ? { digest, mandate: root.id, changes, approvals: [] } : undefined;
    draft.put(proposals, register, { open, filled });
    const said = { register, action: open ? 'proposed' : 'withdrawn', count: changes.length, by: [person.did] };
    draft.append({ mandate: root.id, kind: 'register', ...said }, { digest });
    return open;
  });
}

async function apply(
  draft: Draft,
  register: string,
  terms: RegisterTerms,
  { changes }: Proposal,
  receipt: number,
  from: number,
): Promise<void> {
  const rows = await rowsOf(draft, register, terms);
  for (const { id, new: cells } of changes) {
    const [key, present] = [rowKey(register, terms.key, id), inForce(rows.get(id) ?? {}, draft)];
    // Taking a row away allows nothing, so it does not wait.
    if (!cells) draft.delete(registerRows, key);
    else if (from > draft.now) draft.put(registerRows, key, { present, next: { cells, receipt, from } });
    else draft.put(registerRows, key, { present: { cells, receipt } });
  }
}

export interface Progress {
  /** How many more approvers must sign. */
  readonly lacking: number;
  /** When the change takes effect, once none is lacking. */
  readonly from?: string;
}

export function approveRegister(
  home: Home,
  name: string,
  register: string,
  { digest, reason }: { readonly digest: string; readonly reason?: string },
  approver: Signer,
): Promise<Progress> {
  return home.journal(name).write(async (draft) => {
    const chain = await chainOf(draft, name);
    const [root] = chain;
    const terms = termsOf(root, register);
    const members = root.approvers.filter((key) => !agentsOf(chain).includes(key));
    if (!members.includes(approver.did))
      throw new Failure(
        'invalid_statement',
        `Only an approver of ${root.name} can change a register. Name such a key with --as.`,
      );
    const { open, filled } = (await draft.get(proposals, register)) ?? {};
    if (open?.digest !== digest || open.mandate !== root.id)
      throw new InputError(
        `No change ${quoted(digest)} waits. \`mandate register show ${name} ${register}\` shows what does.`,
      );
    if (terms.reason && !reason?.trim())
      throw new InputError(
        `A change to ${register} needs a reason, such as whom you called back. Give it with --reason.`,
      );
    const subject = { register, change: digest, ...(reason && { reason }) };
    const statement = await signStatement(newStatement('register', root.id, subject, draft.now), approver);
    const approvals = [...open.approvals.filter((one) => !signersOf(one).includes(approver.did)), statement];
    const { voters, met } = countQuorum(
      approvals.flatMap((one) => signersOf(one)),
      { quorum: terms.approvers, members },
    );
    const person = root.names?.[approver.did];
    const said = { mandate: root.id, kind: 'register', register, count: open.changes.length };
    draft.append({ ...said, action: 'approved', by: [approver.did], names: person && [person] }, { statement });
    draft.put(proposals, register, met ? { filled: true } : { open: { ...open, approvals }, filled });
    if (!met) return { lacking: terms.approvers - voters.length };
    const from = draft.now + ((filled && terms.cooling_off) || 0);
    const receipt = draft.append(
      { ...said, action: 'changed', by: voters, from: timestamp(from) },
      { digest, changes: open.changes, approvals },
    );
    await apply(draft, register, terms, open, receipt, from);
    return { lacking: 0, from: timestamp(from) };
  });
}
