import { fstatSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { type JsonObject, quoted, stringifyJson, visible } from '../../core/operation/index.js';
import type { Excerpt } from '../../defences/provenance/excerpts.js';
import type { Home } from '../../services/home/open.js';
import type { ExportCheck, ExportReport } from '../../verify/export.js';
import {
  examples,
  integer,
  type JsonOption,
  print,
  printJson,
  printStreaming,
  readLines,
  readNote,
  withHome,
} from '../io.js';
import { counted, withProgress } from '../progress.js';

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
  const { verifyExport } = await import('../../verify/export.js');
  const checkpoint = options.checkpoint === undefined ? undefined : await readNote(options.checkpoint);
  const report = await withProgress((tell) =>
    verifyExport(counted(readLines(file), 'Lines checked', tell), { ...options, checkpoint }),
  );
  if (options.json) printJson(report);
  else print(reportText(report));
  if (!report.ok) process.exitCode = 1;
}

/** A delegation shares its root's log, but only a name that is in force leads to it. */
async function sizeOfLog(home: Home, name: string): Promise<number> {
  const { standingOf } = await import('../../core/index.js');
  return home.journal(name).read((view) => standingOf(view, name) && view.size);
}

function excerptLines({ excerpts = [] }: JsonObject = {}): string[] {
  return (excerpts as unknown as Excerpt[]).map(({ origin, before, value, after }) => {
    const text = `${before}${value}${after}`;
    return visible(`    Outside text, from ${origin}: ${quoted(text, text.length)}`);
  });
}

async function log(home: Home, name: string, { last, json }: JsonOption & { last?: number }): Promise<void> {
  const [{ readReceipts }, { sentenceFor }] = await Promise.all([
    import('../../services/export.js'),
    import('../../verify/sentence.js'),
  ]);
  const to = await sizeOfLog(home, name);
  for await (const { body, detail } of readReceipts(home, name, { from: to - (last ?? to), to })) {
    const line = `${String(body.index).padStart(String(to).length)}  ${body.time.slice(0, 19)}Z  ${sentenceFor(body, detail)}`;
    await printStreaming(json ? stringifyJson({ ...body, detail }) : [line, ...excerptLines(detail)].join('\n'));
  }
}

export function addReceiptCommands(program: Command): void {
  const show = program
    .command('log <name>')
    .description("Show a mandate's receipts in plain words, with their values")
    .option('-n, --last <count>', 'only the latest', integer)
    .option('--json', 'print one JSON object a line')
    .action((name: string, options: JsonOption & { last?: number }) => withHome((home) => log(home, name, options)));
  examples(show, ['mandate log payouts -n 20']);

  const exporting = program
    .command('export <name>')
    .description('Print the receipts, proved and signed, as JSON Lines')
    .option('--disclose', 'add the values behind the commitments: arguments, amounts and reasons')
    .option('--spending', 'add what each call spent, and no other value')
    .option('--from <index>', 'the first receipt', integer)
    .option('--to <index>', 'the receipt to stop before', integer)
    .option('--json', 'accepted for symmetry: the output is always JSON Lines')
    .action((name: string, options: { disclose?: boolean; spending?: boolean; from?: number; to?: number }) =>
      withHome(async (home) => {
        const { exportReceipts } = await import('../../services/export.js');
        await sizeOfLog(home, name);
        // A terminal or a pager shows the receipts themselves.
        const isSaved = fstatSync(1).isFile();
        await withProgress(async (tell) => {
          for await (const receipt of counted(exportReceipts(home, name, options), 'Receipts exported', tell))
            await printStreaming(JSON.stringify(receipt));
        }, isSaved);
      }),
    );
  examples(exporting, [
    'mandate export payouts > receipts.jsonl',
    'mandate export payouts --disclose --from 17 --to 18',
  ]);

  const verifying = program
    .command('verify <file>')
    .description("Check exported receipts offline, with the notary's public key alone")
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
  ]);
}
