import { join } from 'node:path';
import type { Command } from 'commander';
import { InputError, parseJson, visible } from '../../core/operation/index.js';
import { timestamp } from '../../core/pure.js';
import type { Period } from '../../services/audit/period.js';
import type { Home } from '../../services/home/open.js';
import { reportFiles } from '../../verify/audit/document.js';
import {
  examples,
  type JsonOption,
  periodOptions,
  print,
  printJson,
  readLineBatches,
  readText,
  withHome,
} from '../io.js';
import { counted, withProgress } from '../progress.js';

interface ReportFlags extends JsonOption, Period {
  readonly out?: string;
  readonly disclose?: boolean;
}

const longestReport = 256 * 1024 * 1024;

async function report(home: Home, names: string[], flags: ReportFlags): Promise<void> {
  const { since, until, disclose } = flags;
  if (since === undefined)
    throw new InputError('Say when the period begins, such as --since 2030-01-01 or --since 30d.');
  const { writeReport } = await import('../../services/audit/report.js');
  const folder = flags.out ?? `report-${timestamp(since).slice(0, 10)}`;
  let count = 0;
  const made = await withProgress((tell) => {
    const onProgress = (receipts: number): void => {
      count += receipts;
      tell(`Receipts read: ${count}`);
    };
    return writeReport(home, {
      since,
      until,
      disclose,
      folder,
      onProgress,
      names: names.length > 0 ? names : undefined,
    });
  });
  if (flags.json) return printJson(made);
  const receipts = made.logs.reduce((sum, { figures }) => sum + figures.receipts, 0);
  print(
    visible(`Wrote ${join(folder, reportFiles.page)}, for ${made.since} up to ${made.until}. Receipts: ${receipts}.`),
  );
  print(`Hand over the whole folder. It is checked with \`mandate verify FOLDER --key ${made.notary}\`.`);
}

export async function verifyReportIn(folder: string, { key, json }: JsonOption & { key: string }): Promise<void> {
  const { verifyReport } = await import('../../verify/audit/check.js');
  const [text = '', page = ''] = await Promise.all(
    [reportFiles.json, reportFiles.page].map((file) => readText(join(folder, file), longestReport)),
  );
  const check = await withProgress((tell) => {
    const receipts = (file: string): AsyncIterable<string[]> =>
      counted(readLineBatches(join(folder, file)), `Lines checked in ${file}`, tell);
    return verifyReport({ report: parseJson(text, Infinity), page, receipts }, key);
  });
  const { ok, problems, period, logs = [] } = check;
  const lines = period
    ? [
        ...logs.map(
          ({ name, receipts }) => `  ok     ${name}: ${receipts} receipts, and none of the period is missing`,
        ),
        `The figures and the page are what the receipts give, for ${period.since} up to ${period.until}.`,
      ]
    : [...problems, 'NOT VERIFIED.'];
  if (json) printJson(check);
  else print(lines.map(visible).join('\n'));
  if (!ok) process.exitCode = 1;
}

export function addReportCommand(program: Command): void {
  const command = periodOptions(program.command('report [names...]'))
    .description("Write an auditor's report of a period, with the receipts that prove it")
    .option('--out <folder>', 'a new folder (default: report- and the first day)')
    .option('--disclose', 'add arguments and reasons to the receipts, beside what each call spent')
    .option('--json', 'also print the report as JSON')
    .action((names: string[], flags: ReportFlags) => withHome((home) => report(home, names, flags)));
  examples(command, [
    'mandate report --since 2030-01-01 --until 2030-02-01 --out january',
    'mandate report payouts --since 30d',
  ]);
}
