// A register changes in two steps: someone proposes a file, and the mandate's approvers sign its difference.
import { agentsOf, amend, chainOf, type Home, type View } from '../../core/index.js';
import { exactEncoding, Failure, InputError, quoted } from '../../core/operation/index.js';
import {
  countQuorum,
  deleteRow,
  hashedKey,
  type Mandate,
  newStatement,
  putRow,
  type RegisterTerms,
  rootName,
  type Signer,
  type Statement,
  signersOf,
  signStatement,
  table,
  timestamp,
  type Write,
} from '../../core/pure.js';
import { asPerson } from '../provenance/state/person.js';
import { readRegister } from './csv.js';
import { type Cells, inForce, type RegisterRow, registerRows, rowKey } from './register.js';
import { boundsIn, fieldsFrom } from './terms.js';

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

/** Terms that are observed can have a register that those in force lack. Its rows are there once they are enforced. */
const ownerOf = (root: Mandate, register: string): Mandate =>
  [root, root.observes].find((one) => Object.hasOwn(one?.registers ?? {}, register)) ?? root;

const termsOf = (root: Mandate, register: string): RegisterTerms => termsIn(ownerOf(root, register), register);

function termsIn({ name, registers = {} }: Pick<Mandate, 'name' | 'registers'>, register: string): RegisterTerms {
  const terms = Object.hasOwn(registers, register) ? registers[register] : undefined;
  if (terms) return terms;
  throw new InputError(
    `${name} has no register ${quoted(register)}. Its \`registers\` are: ${Object.keys(registers).join(', ') || 'none'}.`,
  );
}

interface CsvFile {
  readonly text: string;
  readonly file: string;
}

/** The rows that a file gives one of the mandate's registers. */
export function rowsFor(
  mandate: Pick<Mandate, 'name' | 'scope' | 'registers'>,
  register: string,
  { text, file }: CsvFile,
): Map<string, Cells> {
  const amounts = fieldsFrom(mandate.scope.allow_calls.flatMap(boundsIn), register);
  return readRegister(text, file, termsIn(mandate, register), amounts);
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
  source: CsvFile,
  person: Signer,
): Promise<Proposal | undefined> {
  const [root] = await home.journal(name).read((view) => asPerson(view, name, person));
  const terms = termsOf(root, register);
  const wanted = rowsFor(ownerOf(root, register), register, source);
  return amend<Proposal | undefined>(home, root.name, async (view) => {
    const rows = await rowsOf(view, register, terms);
    const changes = [...new Set([...wanted.keys(), ...rows.keys()])].flatMap((id) => {
      const { present, next } = rows.get(id) ?? {};
      const change = { id, old: (next ?? present)?.cells, new: wanted.get(id) };
      return exactEncoding(change.old) === exactEncoding(change.new) ? [] : [change];
    });
    const { open: earlier, filled } = (await view.get(proposals, register)) ?? {};
    const digest = hashedKey(root.id, register, changes).slice(0, 32);
    const open = changes.length > 0 ? { digest, mandate: root.id, changes, approvals: [] } : undefined;
    if (earlier?.digest === open?.digest) return { writes: [], result: earlier };
    const action = open ? 'proposed' : 'withdrawn';
    const fields = { kind: 'register', register, action, count: changes.length, by: person.did } as const;
    return {
      writes: [putRow(proposals, register, { open, filled })],
      receipt: { fields, detail: { digest } },
      result: open,
    };
  });
}

async function writesOf(
  view: View,
  register: string,
  terms: RegisterTerms,
  { changes }: Proposal,
  from: number,
): Promise<Write[]> {
  const rows = await rowsOf(view, register, terms);
  return changes.map(({ id, new: cells }) => {
    const key = rowKey(register, terms.key, id);
    // Taking a row away allows nothing, so it does not wait.
    if (!cells) return deleteRow(registerRows, key);
    const version = { cells, receipt: view.size };
    const waiting = { present: inForce(rows.get(id) ?? {}, view), next: { ...version, from } };
    return putRow(registerRows, key, from > view.now ? waiting : { present: version });
  });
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
  return amend<Progress>(home, rootName(name), async (view) => {
    const chain = await chainOf(view, name);
    const [root] = chain;
    const terms = termsOf(root, register);
    const members = ownerOf(root, register).approvers.filter((key) => !agentsOf(chain).includes(key));
    if (!members.includes(approver.did))
      throw new Failure(
        'invalid_statement',
        `Only an approver of ${root.name} can change a register. Name such a key with --as.`,
      );
    const { open, filled } = (await view.get(proposals, register)) ?? {};
    if (open?.digest !== digest || open.mandate !== root.id)
      throw new InputError(
        `No change ${quoted(digest)} waits. \`mandate register show ${name} ${register}\` shows what does.`,
      );
    if (terms.reason && !reason?.trim())
      throw new InputError(
        `A change to ${register} needs a reason, such as whom you called back. Give it with --reason.`,
      );
    const subject = { register, change: digest, ...(reason && { reason }) };
    const statement = await signStatement(newStatement('register', root.id, subject, view.now), approver);
    const approvals = [...open.approvals.filter((one) => !signersOf(one).includes(approver.did)), statement];
    const { voters, met } = countQuorum(
      approvals.flatMap((one) => signersOf(one)),
      { quorum: terms.approvers, members },
    );
    const person = root.names?.[approver.did];
    const said = {
      kind: 'register',
      action: 'approved',
      register,
      count: open.changes.length,
      by: approver.did,
      names: person && [person],
    } as const;
    if (!met) {
      const writes = [putRow(proposals, register, { open: { ...open, approvals }, filled })];
      return {
        writes,
        receipt: { fields: said, detail: { statement } },
        result: { lacking: terms.approvers - voters.length },
      };
    }
    const from = view.now + ((filled && terms.cooling_off) || 0);
    return {
      writes: [putRow(proposals, register, { filled: true }), ...(await writesOf(view, register, terms, open, from))],
      receipt: {
        fields: { ...said, action: 'changed', from: timestamp(from) },
        detail: { statement, approvals, changes: open.changes },
      },
      result: { lacking: 0, from: timestamp(from) },
    };
  });
}
