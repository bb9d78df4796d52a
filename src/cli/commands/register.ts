import type { Command } from 'commander';
import { quoted } from '../../core/operation/index.js';
import type { Proposal, RowChange } from '../../defences/records/change.js';
import type { Cells } from '../../defences/records/register.js';
import { localTime } from '../../services/local-time.js';
import { examples, type JsonOption, print, printJson, printStreaming, readText, signerNamed, withHome } from '../io.js';

const registers = () => import('../../defences/records/change.js');

// An approver must see all of a cell.
const cell = (text = ''): string => quoted(text, Number.POSITIVE_INFINITY);

const rowText = (cells: Cells = {}): string =>
  Object.entries(cells)
    .map(([column, text]) => `${column} ${cell(text)}`)
    .join(', ');

function changeText({ id, old, new: now }: RowChange): string {
  if (!old || !now) return `${now ? 'added  ' : 'removed'}  ${rowText(now ?? old)}`;
  const changed = Object.keys(now).filter((column) => old[column] !== now[column]);
  return [`changed  ${cell(id)}: ${changed.join(', ')}`, `    was  ${rowText(old)}`, `    new  ${rowText(now)}`].join(
    '\n',
  );
}

async function printProposal(name: string, register: string, { changes, digest, approvals }: Proposal): Promise<void> {
  for (const change of changes) await printStreaming(changeText(change));
  print(`This change is not in force, and ${approvals.length} signed it so far. To sign it:`);
  print(`  mandate register approve ${name} ${register} ${digest}`);
}

function load(name: string, register: string, file: string, options: JsonOption & { as: string }): Promise<void> {
  return withHome(async (home) => {
    const source = { text: await readText(file), file };
    const proposal = await (await registers()).proposeRegister(
      home,
      name,
      register,
      source,
      await signerNamed(home, options.as),
    );
    if (options.json) printJson(proposal ?? { changes: [] });
    else if (proposal) await printProposal(name, register, proposal);
    else print(`The file has the rows that ${register} has, so no change waits.`);
  });
}

function show(name: string, register: string, { json }: JsonOption): Promise<void> {
  return withHome(async (home) => {
    const shown = await (await registers()).showRegister(home, name, register);
    if (json) return printJson(shown);
    if (shown.rows.length === 0) print(`${register} has no rows.`);
    for (const { cells, next } of shown.rows) {
      if (cells) await printStreaming(rowText(cells));
      if (next) await printStreaming(`  from ${localTime(next.from)}: ${rowText(next.cells)}`);
    }
    if (shown.proposal) await printProposal(name, register, shown.proposal);
  });
}

function approve(
  name: string,
  register: string,
  digest: string,
  options: { as: string; reason?: string },
): Promise<void> {
  return withHome(async (home) => {
    const approver = await signerNamed(home, options.as);
    const { lacking, from } = await (await registers()).approveRegister(
      home,
      name,
      register,
      { digest, reason: options.reason },
      approver,
    );
    print(from ? `Approved. The change holds from ${localTime(from)}.` : `Signed. It needs ${lacking} more.`);
  });
}

export function addRegisterCommands(program: Command): void {
  const register = program.command('register').description('Load and change the signed tables that rules refer to');
  examples(register, ['mandate register load payables vendors vendors.csv']);
  examples(
    register
      .command('load <name> <register> <file>')
      .description('Propose that a register become this CSV file, and show what would change')
      .option('--as <key>', "the principal's or an approver's key", 'principal')
      .option('--json', 'print JSON')
      .action(load),
    ['mandate register load payables vendors vendors.csv'],
  );
  examples(
    register
      .command('show <name> <register>')
      .description('Print the rows in force, and any change that waits')
      .option('--json', 'print JSON')
      .action(show),
    ['mandate register show payables vendors'],
  );
  examples(
    register
      .command('approve <name> <register> <digest>')
      .description('Sign the change that `load` or `show` printed with this digest')
      .option('--as <key>', "an approver's key", 'principal')
      .option('--reason <text>', 'why, such as whom you called back; it is signed too')
      .action(approve),
    ['mandate register approve payables vendors 5f1c0e7ab3d94c22a1b07e6f3d8c9a41 --as carol --reason "Called Acme"'],
  );
}
