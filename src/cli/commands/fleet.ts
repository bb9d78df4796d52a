import type { Command } from 'commander';
import type { RestoredLog } from '../../admin/upkeep/backup.js';
import { Failure, InputError, visible } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import {
  duration,
  examples,
  integer,
  type JsonOption,
  print,
  printJson,
  readLines,
  readText,
  withHome,
} from '../io.js';
import { withProgress } from '../progress.js';

interface RestoreOptions extends JsonOption {
  readonly checkpoint?: string[];
  readonly acceptLoss?: boolean;
}

const losses: Readonly<Record<RestoredLog['loss'], string>> = {
  none: 'Nothing was lost.',
  unknown:
    'No checkpoint shows this backup to be the latest, so later spending or a revocation may be missing. It is frozen until its guardians thaw it.',
  accepted: 'Later receipts may be lost, so it is frozen until its guardians thaw it.',
};

async function backUpTo(home: Home, file: string, report: (text: string) => void): Promise<string[]> {
  const [{ backUp }, { writeWhole }] = await Promise.all([
    import('../../admin/upkeep/backup.js'),
    import('../../services/files/write-whole.js'),
  ]);
  let written = 0;
  return writeWhole(file, (write, earlier) => {
    const writeLine = (line: string): Promise<void> => {
      written += line.length;
      report(`Written: ${Math.round(written / 1e6)} MB`);
      return write(`${line}\n`);
    };
    return backUp(home, writeLine, earlier === undefined ? undefined : readLines(earlier, Infinity));
  });
}

async function restoreFrom(home: Home, file: string | undefined, options: RestoreOptions): Promise<void> {
  if (file === undefined && !options.acceptLoss) throw new InputError('Name the backup to restore.');
  const { acceptLosses, restore } = await import('../../admin/upkeep/backup.js');
  const checkpoints = await Promise.all(
    (options.checkpoint ?? []).map(async (held) => `${(await readText(held)).trim()}\n`),
  );
  for await (const log of file === undefined
    ? acceptLosses(home)
    : restore(home, readLines(file, Infinity), { ...options, checkpoints })) {
    if (options.json) printJson(log);
    else print(`${visible(log.name)}: ${log.receipts} receipts. ${losses[log.loss]}`);
  }
}

export function addFleetCommands(program: Command): void {
  const migrate = program
    .command('migrate')
    .description("Move this home's logs into the PostgreSQL database at MANDATE_DATABASE_URL")
    .option('--json', 'print one JSON object a log')
    .action(({ json }: JsonOption) =>
      withHome(async (home) => {
        for await (const log of (await import('../../admin/upkeep/migrate.js')).migrate(home)) {
          if (json) printJson(log);
          else print(`Moved ${log.name}: ${log.receipts} receipts.`);
        }
        if (!json)
          print('Next: restart every gateway with MANDATE_DATABASE_URL set. The old store refuses all calls now.');
      }),
    );
  examples(migrate, ['MANDATE_DATABASE_URL=postgres://mandate@db.example/mandate mandate migrate']);

  const backup = program
    .command('backup <file>')
    .description('Copy every log, with its values, while calls go on; `key backup` saves the keys')
    .option('--json', 'print JSON')
    .action((file: string, { json }: JsonOption) =>
      withHome(async (home) => {
        const logs = await withProgress((report) => backUpTo(home, file, report));
        if (json) printJson({ file, logs });
        else
          print(
            `Wrote ${logs.length} log${logs.length === 1 ? '' : 's'} to ${visible(file)}. Restoring it needs the notary's key.`,
          );
      }),
    );
  examples(backup, ['mandate backup store.jsonl']);

  const restore = program
    .command('restore [file]')
    .description('Load a backup; one that would roll back spending or the log is refused')
    .option('--checkpoint <file...>', 'the latest signed heads, kept elsewhere; a mandate with none is restored frozen')
    .option('--accept-loss', 'go on even so, frozen; without FILE, for a store that was put back by other means')
    .option('--json', 'print one JSON object a log')
    .action((file: string | undefined, options: RestoreOptions) =>
      withHome((home) => restoreFrom(home, file, options)),
    );
  examples(restore, ['mandate restore store.jsonl --checkpoint payouts.checkpoint']);

  const erase = program
    .command('erase <name>')
    .description('Erase the values behind receipts, and what sessions remember; the receipts stay and still verify')
    .option('--older-than <duration>', 'all that are older; 0 for all', duration)
    .option('--receipt <index...>', 'these receipts')
    .option('--json', 'print JSON')
    .action((name: string, { olderThan, receipt, json }: JsonOption & { olderThan?: number; receipt?: string[] }) =>
      withHome(async (home) => {
        if ((olderThan === undefined) === (receipt === undefined))
          throw new InputError('Give either --older-than or --receipt.');
        const erasure = olderThan === undefined ? { receipts: (receipt ?? []).map(integer) } : { olderThan };
        const { erased, left } = await (await import('../../services/retention/erase.js')).eraseFromDisk(
          home,
          name,
          erasure,
        );
        const count = `${erased} receipt${erased === 1 ? '' : 's'}`;
        if (json) printJson(left.length > 0 ? { erased, left } : { erased });
        if (left.length > 0)
          throw new Failure(
            'store_unavailable',
            `The values of ${count} were removed, but not all is gone. ${left.join(' ')}`,
          );
        if (json) return;
        print(`Erased the values of ${count}.`);
        if (process.env.MANDATE_DATABASE_URL)
          print("PostgreSQL's write-ahead log, with its archives, keeps older copies until the server recycles it.");
      }),
    );
  examples(erase, ['mandate erase payouts --older-than 90d', 'mandate erase payouts --receipt 17 18']);
}
