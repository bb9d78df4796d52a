import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { type Command, Option } from 'commander';
import { InputError, quoted, visible } from '../../../core/operation/index.js';
import type { House } from '../../../services/gate/house.js';
import type { SourceReport } from '../../../services/gate/ingest.js';
import { duration, print, printJson, warn } from '../../io.js';
import { type HouseOptions, houseCommand, withHouse } from './house.js';

interface WatchOptions extends HouseOptions {
  readonly every: number;
  readonly cron?: string;
  readonly once?: boolean;
  readonly mandate?: string;
}

function describe(report: SourceReport, { name }: House): string {
  switch (report.status) {
    case 'read':
      return `items ${report.items}, matched ${report.matched}, new cards ${report.cards}${report.revisions ? `, revisions ${report.revisions}` : ''}`;
    case 'unchanged':
      return 'unchanged';
    case 'no_question':
      return `not read, because ${name} has no live question. \`mandate gate question\` asks one.`;
    case 'waiting':
      return `failed earlier, so it is left alone until ${report.until}. \`gate ingest --now\` tries it at once.`;
    case 'failed': {
      const grant = ` Give it with \`mandate gate house --house ${name} --allow-private ADDRESS\`.`;
      return report.error + (report.error.endsWith('private_addresses.') ? grant : '');
    }
  }
}

/** Prints each report as it comes. Resolves to whether any source failed. */
async function show(reports: AsyncIterable<SourceReport>, house: House, { json }: HouseOptions): Promise<boolean> {
  let failed = false;
  for await (const report of reports) {
    const line = visible(`${report.source}: ${describe(report, house)}`);
    if (json) printJson(report);
    if (report.status === 'failed' || report.status === 'no_question') warn(line);
    else if (!json) print(line);
    const skipped = (report.status === 'read' && report.skipped) || [];
    for (const { name, error } of skipped) warn(visible(`${report.source}: ${name} was skipped. ${error}`));
    failed ||= report.status === 'failed' || skipped.length > 0;
  }
  return failed;
}

const sourceHelp = 'a URL, a file, a folder of mail, or github:OWNER/REPO for releases';

export function addSourceCommands(gate: Command): void {
  houseCommand(gate, 'ingest', 'read sources into quarantine, once', 'feed.xml https://blog.ethereum.org/feed.xml')
    .argument('<sources...>', sourceHelp)
    .option('--now', 'do not wait out the back-off of a failing source')
    .option('--json', 'print JSON')
    .action((sources: string[], options: HouseOptions & { now?: boolean }) =>
      withHouse(options, async (house, { ingest }) => {
        if (await show(ingest(house, sources, { now: options.now }), house, options)) process.exitCode = 1;
      }),
    );

  for (const verb of ['follow', 'unfollow'] as const) {
    houseCommand(gate, verb, `${verb === 'follow' ? 'add to' : 'take from'} what the watcher reads`, 'github:wevm/viem')
      .argument('<sources...>', sourceHelp)
      .action((given: string[], options: HouseOptions) =>
        withHouse(options, async (house, { configureHouse, settingsOf, sourceNamed }) => {
          const sources = new Set((await settingsOf(house)).sources);
          for (const source of given.map(sourceNamed)) {
            if (verb === 'unfollow') {
              if (!sources.delete(source)) throw new InputError(`${house.name} does not follow ${quoted(source)}.`);
            } else if (isAbsolute(source) && !existsSync(source)) {
              throw new InputError(`There is no file ${quoted(source)}. A URL starts with https://.`);
            } else sources.add(source);
          }
          await configureHouse(house, { sources: [...sources] });
          print(`Sources followed: ${sources.size}, under the mandate ${house.watcher}.`);
        }),
      );
  }

  houseCommand(gate, 'watch', 'read the followed sources on a schedule', '--every 1h', '--cron "0 7 * * *"', '--once')
    .addOption(new Option('--every <time>', 'the pause between passes').argParser(duration).default(900_000, '15m'))
    .addOption(new Option('--cron <pattern>', 'a schedule, in local time').conflicts('every'))
    .addOption(new Option('--once', 'one pass, for a scheduler of your own').conflicts(['every', 'cron']))
    .option('--mandate <name>', 'default: watch-HOUSE')
    .option('--json', 'print JSON')
    .action((options: WatchOptions) =>
      withHouse(options, async (house, { cronSchedule, watch }) => {
        const { every, cron, once, mandate } = options;
        if (every < 1000) throw new InputError('--every takes at least 1s.');
        const schedule = cron ? cronSchedule(cron) : (now: number) => (once ? undefined : now + every);
        const stop = new AbortController();
        for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
        const failed = await show(watch(house, { schedule, mandate, signal: stop.signal }), house, options);
        if (failed && once) process.exitCode = 1;
      }),
    );
}
