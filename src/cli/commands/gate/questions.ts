import type { Command } from 'commander';
import { visible } from '../../../core/operation/index.js';
import type { Settings } from '../../../services/gate/house.js';
import type { Asking } from '../../../services/gate/questions.js';
import { parseMoment } from '../../../services/issuing/file/time.js';
import { duration, print, printJson, signerNamed } from '../../io.js';
import { commaList, type HouseOptions, houseCommand, withHouse } from './house.js';

interface SettingsOptions extends HouseOptions {
  readonly reviewers?: string[];
  readonly allowPrivate?: string[];
  readonly hosts?: string[];
  readonly lease?: string;
}

function describeSettings({ reviewers, private_addresses, sources, hosts, lease }: Settings): string {
  const list = (values: readonly string[] | undefined, none: string): string => visible(values?.join(', ') || none);
  return [
    `Reviewers: ${list(reviewers, 'the principal')}`,
    `Private addresses: ${list(private_addresses, 'none')}`,
    `Followed: ${list(sources, 'nothing')}`,
    `Further hosts: ${list(hosts, 'none')}`,
    `Lease: ${visible(lease)}`,
  ].join('\n');
}

export function addQuestionCommands(gate: Command): void {
  const sample = '--decision "Upgrade?" --terms ERC-4337,bundler --signal "A breaking change" --expires 90d';
  houseCommand(gate, 'question', 'record what is worth a look, before anything is read', sample)
    .requiredOption('--decision <text>', 'the decision that it informs')
    .requiredOption('--terms <a,b>', 'whole words or phrases', commaList)
    .requiredOption('--signal <text>', 'what a real signal would change')
    .option('--expires <time>', 'a duration or a timestamp', (text) => parseMoment(text, Date.now()))
    .option('--json', 'print JSON')
    .action((options: HouseOptions & Asking) =>
      withHouse(options, async (house, { askQuestion }) => {
        const question = await askQuestion(house, options);
        if (options.json) printJson(question);
        else print(`Question ${question.id} is live in ${house.name}.`);
      }),
    );

  houseCommand(gate, 'questions', 'list the questions', '')
    .option('--json', 'print JSON')
    .action((options: HouseOptions) =>
      withHouse(options, async (house, { listQuestions }) => {
        for (const question of await listQuestions(house)) {
          const { id, state, decision, terms } = question;
          if (options.json) printJson(question);
          else print(visible(`${id}  ${state.padEnd(8)}  ${decision}  [${terms.join(', ')}]`));
        }
      }),
    );

  houseCommand(gate, 'close', 'close a question; its cards stay', 'q3f9a1c07b2')
    .argument('<question>', "the question's id")
    .action((id: string, options: HouseOptions) =>
      withHouse(options, async (house, { closeQuestion }) => {
        await closeQuestion(house, id);
        print(`Question ${id} is closed.`);
      }),
    );

  houseCommand(gate, 'house', "show or change a house's settings", '', '--reviewers principal,alice --lease 30d')
    .option('--reviewers <keys>', 'who may promote and dismiss: key names or DIDs', commaList)
    .option('--allow-private <addresses>', 'private addresses that sources may be at', commaList)
    .option('--hosts <hosts>', 'further hosts that followed sources redirect to', commaList)
    .option('--lease <time>', 'how long the watcher goes on without a renewal', (text) => duration(text) && text)
    .option('--json', 'print JSON')
    .action((options: SettingsOptions) =>
      withHouse(options, async (house, { configureHouse, settingsOf }) => {
        const didOf = async (key: string): Promise<string> =>
          key.startsWith('did:') ? key : (await signerNamed(house.home, key)).did;
        const reviewers = options.reviewers && (await Promise.all(options.reviewers.map(didOf)));
        const given = {
          reviewers,
          private_addresses: options.allowPrivate,
          hosts: options.hosts,
          lease: options.lease,
        };
        const changes = Object.entries(given).filter(([, value]) => value !== undefined);
        const settings = await (changes.length > 0
          ? configureHouse(house, Object.fromEntries(changes))
          : settingsOf(house));
        if (options.json) printJson(settings);
        else print(describeSettings(settings));
      }),
    );
}
