import { existsSync, rmSync } from 'node:fs';
import type { Command } from 'commander';
import type { Observation } from '../../analysis/drafting/recording.js';
import type { StarterOptions } from '../../analysis/drafting/starter.js';
import { InputError } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import { examples, integer, type JsonOption, print, printJson, readLines, warn, withHome } from '../io.js';
import { addTargetOptions, untilSignalled } from './proxy.js';

const texts = () => import('../../analysis/drafting/text.js');
const recordings = () => import('../../analysis/drafting/recording.js');

interface LearnOptions extends Omit<StarterOptions, 'command'> {
  readonly from?: string;
  readonly fromLog?: boolean;
  readonly forget?: boolean;
}

async function* observationsFor(
  home: Home,
  name: string,
  { from, fromLog }: LearnOptions,
): AsyncGenerator<Observation> {
  const { readObservations, recordingFile } = await recordings();
  if (fromLog) return yield* (await import('../../analysis/drafting/history.js')).observationsInLog(home, name);
  const file = from ?? recordingFile(home.path, name);
  if (from !== undefined || existsSync(file)) yield* readObservations(file, readLines(file));
}

async function printLearned(home: Home, name: string, options: LearnOptions): Promise<void> {
  const observations: Observation[] = [];
  for await (const observation of observationsFor(home, name, options)) observations.push(observation);
  if (observations.length === 0) {
    const next =
      options.from === undefined && !options.fromLog
        ? ` Have your client start \`mandate learn ${name} -- SERVER COMMAND\`, and use it.`
        : '';
    throw new InputError(`There is no call to learn ${name} from.${next}`);
  }
  const { learnMandate } = await import('../../analysis/drafting/learned.js');
  const { mandateOf } = await import('../../core/index.js');
  const root = options.fromLog ? await mandateOf(home, name.replace(/\/.*/, '')) : undefined;
  process.stdout.write(await learnMandate(name, observations, root?.services));
  warn(
    `This is a draft, and nothing enforces it. Read it, \`mandate issue\` it, and put \`proxy\` in place of \`learn\`.`,
  );
}

async function learn(name: string, command: string[], options: LearnOptions): Promise<void> {
  const { checkName, recordingFile } = await recordings();
  checkName(name);
  const watches = command.length > 0 || options.url !== undefined;
  if ([watches, options.from, options.fromLog, options.forget].filter(Boolean).length > 1) {
    throw new InputError('Give only one of a server, --from, --from-log and --forget.');
  }
  await withHome(async (home) => {
    if (watches) {
      const { watch } = await import('../../analysis/drafting/watch.js');
      await watch(home.path, { ...options, name, command }, untilSignalled());
    } else if (options.forget) {
      rmSync(recordingFile(home.path, name), { force: true });
      print(`Nothing is recorded for ${name} now.`);
    } else await printLearned(home, name, options);
  });
}

function draft(command: string[], options: Omit<StarterOptions, 'command'>): Promise<void> {
  return withHome(async (home) => {
    const { draftMandate } = await import('../../analysis/drafting/starter.js');
    process.stdout.write(await draftMandate(home.path, { ...options, command }));
  });
}

function explainReceipt(name: string, receipt: number | undefined, { json }: JsonOption): Promise<void> {
  return withHome(async (home) => {
    const explanation = await (await import('../../analysis/drafting/explain.js')).explain(home, name, receipt);
    if (json) printJson(explanation);
    else print((await texts()).explanationText(explanation));
  });
}

function showWorstCase(name: string, { json }: JsonOption): Promise<void> {
  return withHome(async (home) => {
    const report = await (await import('../../analysis/drafting/worst-case.js')).worstCaseOf(home, name);
    if (json) printJson(report);
    else print((await texts()).worstCaseText(report));
  });
}

export function addAdviceCommands(program: Command): void {
  const drafting = addTargetOptions(
    program
      .command('draft')
      .summary("Print a first mandate from an MCP server's list of tools")
      .description(
        'Start the server, list its tools and print a mandate in which reading runs and changing asks. No tool is called.',
      )
      .option('--name <name>', "the mandate's name; by default, the server's"),
  ).action(draft);
  examples(drafting, [
    'mandate draft -- npx -y @modelcontextprotocol/server-filesystem ~/notes > notes.yaml',
    'mandate draft --name triage --url https://mcp.example.com/mcp > triage.yaml',
  ]);

  const learning = addTargetOptions(
    program
      .command('learn')
      .summary('Watch real use WITHOUT ENFORCING, and draft the tightest mandate that covers it')
      .description(
        'With a server: relay MCP and record the calls. NOTHING IS ENFORCED. Without one: print the draft of a mandate that covers what was recorded.',
      )
      .argument('<name>', 'the name of the mandate to be'),
  )
    .option('--from <file>', 'draft from JSON Lines of operations, or - for standard input')
    .option('--from-log', 'draft from the calls that ran under the issued mandate of this name')
    .option('--forget', 'delete the recording')
    .action(learn);
  examples(learning, [
    'mandate learn notes -- npx -y @modelcontextprotocol/server-filesystem ~/notes',
    'mandate learn notes > notes.yaml',
    'mandate learn payouts --from-log > tighter.yaml',
  ]);

  const explaining = program
    .command('explain')
    .description('Say which rule decided a call, and the smallest change that would allow it')
    .argument('<name>', 'the mandate')
    .argument('[receipt]', "the receipt's index; by default, the latest call that was refused or is held", integer)
    .option('--json', 'print JSON')
    .action(explainReceipt);
  examples(explaining, ['mandate explain payouts', 'mandate explain payouts 17 --json']);

  const worst = program
    .command('worst-case <name>')
    .description('Show what a fully hijacked agent could spend, send and destroy with no person')
    .option('--json', 'print JSON')
    .action(showWorstCase);
  examples(worst, [
    'mandate worst-case payouts',
    "mandate worst-case payouts --json | jq -c '.findings[].operation' | mandate check payouts",
  ]);
}
