import { type Command, Option } from 'commander';
import { InputError, type JsonObject, quoted, stringifyJson, visible } from '../../core/operation/index.js';
import type { Excerpt } from '../../defences/provenance/excerpts.js';
import type { Followed } from '../../services/audit/follow.js';
import type { Period } from '../../services/audit/period.js';
import type { Home } from '../../services/home/open.js';
import { localTime } from '../../services/local-time.js';
import { examples, integer, type JsonOption, periodOptions, warn, withHome } from '../io.js';
import { untilSignalled } from './proxy.js';

interface LogFlags extends JsonOption, Period {
  readonly last?: number;
  readonly follow?: boolean;
  readonly cursor?: string;
  readonly out?: string;
  readonly values: boolean;
}

/** The same JSON, with nothing in it that a terminal obeys or that a collector takes for the end of a line. */
const inert = (json: string): string =>
  json.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );

/** Resolves once the system has the text. After an error it never does, since the program then ends. */
const printed = (text: string): Promise<void> =>
  new Promise((done) => process.stdout.write(text, (error) => error ?? done()));

function excerptLines({ excerpts = [] }: JsonObject = {}): string[] {
  return (excerpts as unknown as Excerpt[]).map(({ origin, before, value, after }) => {
    const text = `${before}${value}${after}`;
    return visible(`    Outside text, from ${origin}: ${quoted(text, text.length)}`);
  });
}

async function log(home: Home, name: string | undefined, flags: LogFlags): Promise<void> {
  const [{ standingOf }, { followLogs }, { refuseEmpty }, { sentenceFor }] = await Promise.all([
    import('../../core/index.js'),
    import('../../services/audit/follow.js'),
    import('../../services/audit/period.js'),
    import('../../verify/sentence.js'),
  ]);
  const { out, until, last } = flags;
  refuseEmpty(flags);
  if (out !== undefined && flags.cursor === undefined) throw new InputError('--out needs --cursor FILE.');
  // A delegation shares its root's log, but only a name that is in force leads to it.
  const size =
    name === undefined ? 99_999 : await home.journal(name).read((view) => standingOf(view, name) && view.size);
  const names = name === undefined ? await home.store.logs() : [];
  if (name === undefined && names.length === 0) warn('There are no mandates here yet. `mandate issue FILE` makes one.');
  const widest = names.reduce((most, { length }) => Math.max(most, length), 0);
  const lineOf = ({ name: log_name, leaf, body, detail: values }: Followed): string => {
    const detail = flags.values ? values : undefined;
    const message = sentenceFor(body, detail);
    if (flags.json || out !== undefined) return inert(stringifyJson({ log_name, ...body, leaf, message, detail }));
    const place = `${name === undefined ? `${log_name.padEnd(widest)} ` : ''}${String(body.index).padStart(String(size).length)}`;
    return [`${place}  ${localTime(body.time)}  ${message}`, ...excerptLines(detail)].join('\n');
  };

  const cursor =
    flags.cursor === undefined
      ? undefined
      : await (await import('../../services/audit/cursor.js')).Cursor.open(flags.cursor, flags.since, out);
  // A signal must not come between a line and the cursor that counts it.
  const stop = flags.follow || cursor ? untilSignalled() : undefined;
  for await (const batch of followLogs(home, {
    name,
    last,
    since: cursor ? cursor.since : flags.since,
    until,
    positions: cursor?.positions,
    follow: flags.follow ? stop : undefined,
    onFailure({ code, message }) {
      warn(`mandate: ${visible(message)}`);
      if (!flags.follow || code !== 'store_unavailable') process.exitCode = 1;
    },
  })) {
    const text = batch.map((receipt) => `${lineOf(receipt)}\n`).join('');
    await (cursor && out !== undefined ? cursor.append(out, text) : printed(text));
    await cursor?.advance(batch);
    if (stop?.aborted) return;
  }
}

export function addLogCommand(program: Command): void {
  const command = periodOptions(program.command('log [name]'))
    .description('Show the receipts of one mandate or of all, in plain words and with their values')
    .addOption(new Option('-n, --last <count>', 'only the latest').argParser(integer).conflicts('cursor'))
    .option('-f, --follow', 'wait for new receipts')
    .option('--cursor <file>', 'keep the place in this file, and go on from there the next time')
    .option('--out <file>', 'with --cursor: append JSON Lines here, each receipt once even after a crash')
    .option('--no-values', 'leave out arguments, amounts and reasons')
    .option('--json', 'print one JSON object a line')
    .action((name: string | undefined, flags: LogFlags) => withHome((home) => log(home, name, flags)));
  examples(command, [
    'mandate log payouts -n 20',
    'mandate log --since 1h --follow',
    'mandate log --follow --cursor siem.cursor --out siem.jsonl',
  ]);
}
