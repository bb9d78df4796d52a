import { existsSync, fstatSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { type Command, Option } from 'commander';
import { InputError, quoted, visible } from '../../core/operation/index.js';
import type { Period } from '../../services/audit/period.js';
import type { ExportTerms } from '../../services/export.js';
import type { Home } from '../../services/home/open.js';
import { reportFiles } from '../../verify/audit/document.js';
import type { ExportCheck, ExportReport } from '../../verify/export.js';
import {
  examples,
  integer,
  type JsonOption,
  periodOptions,
  print,
  printJson,
  printStreaming,
  readLineBatches,
  readNote,
  withHome,
} from '../io.js';
import { counted, withProgress } from '../progress.js';
import { addLogCommand } from './log.js';
import { addReportCommand, verifyReportIn } from './report.js';

interface VerifyOptions extends JsonOption {
  readonly key: string;
  readonly partial?: boolean;
  readonly checkpoint?: string;
  readonly checkpointKey?: string;
}

const checkNames: Readonly<Record<ExportCheck, string>> = {
  schema: 'schema',
  leaf: 'leaf hash',
  proof: 'Merkle proof',
  signature: 'signature',
  approval: 'released as approved',
  whole: 'whole and in order',
  checkpoint: 'extends the checkpoint',
};

function reportText({ ok, receipts, checks, problems, head }: ExportReport): string {
  const lines = Object.entries(checks).map(
    ([check, held]) => `  ${held ? 'ok    ' : 'FAILED'} ${checkNames[check as ExportCheck]}`,
  );
  const faults = problems.map(
    ({ line, check, reason }) => `${line ? `Line ${line}` : 'The export'}, ${checkNames[check]}: ${reason}`,
  );
  const isExcerpt = problems.length > 0 && Object.entries(checks).every(([check, held]) => held || check === 'whole');
  const advice = isExcerpt && !checks.checkpoint ? ['If it is meant to be an excerpt, check it with --partial.'] : [];
  const summary = ok
    ? `${receipts} receipt${receipts === 1 ? ' verifies' : 's verify'}, of ${head?.size} under root ${head?.root}.`
    : 'NOT VERIFIED.';
  const unchecked = checks.whole === undefined ? ['  -      not checked: whether any is missing or repeated'] : [];
  return [...lines, ...unchecked, ...faults, summary, ...advice].map(visible).join('\n');
}

async function verify(file: string, options: VerifyOptions): Promise<void> {
  const isPart = [reportFiles.json, reportFiles.page].includes(basename(file));
  if (isPart || (file !== '-' && existsSync(file) && statSync(file).isDirectory())) {
    if (options.partial || options.checkpoint !== undefined)
      throw new InputError('--partial and --checkpoint are for an export. A report is checked with --key alone.');
    return verifyReportIn(isPart ? dirname(file) : file, options);
  }
  const { verifyExport } = await import('../../verify/export.js');
  const checkpoint = options.checkpoint === undefined ? undefined : await readNote(options.checkpoint);
  const report = await withProgress((tell) =>
    verifyExport(counted(readLineBatches(file), 'Lines checked', tell), { ...options, checkpoint }),
  );
  if (options.json) printJson(report);
  else print(reportText(report));
  if (!report.ok) process.exitCode = 1;
}

/** A delegation shares its root's log, but only a name that is in force leads to it. */
async function refuseUnknown(home: Home, name: string): Promise<void> {
  const { standingOf } = await import('../../core/index.js');
  await home.journal(name).read((view) => standingOf(view, name));
}

function index(text: string): number {
  if (/^\d+$/.test(text)) return integer(text);
  throw new InputError(`${quoted(text)} is not the number of a receipt. For a date, use --since and --until.`);
}

type ExportFlags = ExportTerms & Period & { readonly signEach?: boolean };

async function printExport(home: Home, name: string, flags: ExportFlags): Promise<void> {
  const { exportLines, exportReceipts } = await import('../../services/export.js');
  const { rangeOf, refuseEmpty } = await import('../../services/audit/period.js');
  refuseEmpty(flags);
  await refuseUnknown(home, name);
  const range = (flags.since ?? flags.until) === undefined ? undefined : await rangeOf(home, name, flags);
  if (range && range.from === range.to) throw new InputError('The log has no receipt in that period.');
  const terms = { ...flags, ...range };
  const parts: AsyncIterable<object> = (flags.signEach ? exportReceipts : exportLines)(home, name, terms);
  // A terminal or a pager shows the receipts themselves.
  const isSaved = fstatSync(1).isFile();
  await withProgress(async (tell) => {
    for await (const part of counted(parts, 'Receipts exported', tell))
      await printStreaming(Array.isArray(part) ? part.join('\n') : JSON.stringify(part));
  }, isSaved);
}

export function addReceiptCommands(program: Command): void {
  addLogCommand(program);

  const exporting = periodOptions(program.command('export <name>'))
    .description('Print the receipts, proved and signed, as JSON Lines')
    .option('--disclose', 'add the values behind the commitments: arguments, amounts and reasons')
    .option('--spending', 'add what each call spent, and no other value')
    .addOption(
      new Option('--from <index>', 'the first receipt, by its number').argParser(index).conflicts(['since', 'until']),
    )
    .addOption(new Option('--to <index>', 'the receipt to stop before').argParser(index).conflicts(['since', 'until']))
    .option('--sign-each', 'prove and sign every line, so that each can be checked alone; many times slower')
    .option('--json', 'accepted for symmetry: the output is always JSON Lines')
    .action((name: string, flags: ExportFlags) => withHome((home) => printExport(home, name, flags)));
  examples(exporting, [
    'mandate export payouts > receipts.jsonl',
    'mandate export payouts --disclose --from 17 --to 18',
  ]);

  addReportCommand(program);

  const verifying = program
    .command('verify <file-or-report>')
    .description("Check an export or a report's folder offline, with the notary's public key alone")
    .requiredOption('--key <key>', "the notary's public key, as a DID or in hexadecimal")
    .option('--whole', 'demand that nothing is missing, repeated or out of order (the default)')
    .addOption(new Option('--partial', 'check an excerpt, or one receipt').conflicts(['whole', 'checkpoint']))
    .option('--checkpoint <file>', 'a signed head kept elsewhere, which the export must extend')
    .option('--checkpoint-key <key>', 'the key that signed it, when the notary has changed since')
    .option('--json', 'print the report as JSON')
    .action(verify);
  examples(verifying, [
    'mandate verify receipts.jsonl --key "$(mandate key show notary)"',
    'mandate verify excerpt.jsonl --key "$(mandate key show notary)" --partial',
    'mandate verify january --key did:key:z6Mk…',
  ]);
}
