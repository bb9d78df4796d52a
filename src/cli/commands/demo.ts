import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { Failure, visible } from '../../core/operation/index.js';
import type { DemoEvent } from '../../demo/events.js';
import type { DemoOptions } from '../../demo/run.js';
import { withOptionalPackages } from '../../services/chain/installed.js';
import { examples, type JsonOption, print, printJson } from '../io.js';

/** Milliseconds to pause before an event, so that a person can follow. Only the display waits, never the run. */
const pauses: Partial<Record<DemoEvent['type'], number>> = {
  act: 900,
  answer: 500,
  attempt: 350,
  frozen: 350,
  check: 350,
  receipts: 350,
};

const hasColour = (): boolean => process.stdout.isTTY && process.stdout.hasColors();

/** After the four acts, a machine that cannot launch is only told so. */
async function runFifthAct({ json }: JsonOption, isOptional = false): Promise<void> {
  const { demoLaunch } = await import('../../demo/launch/run.js');
  const { openingLines, outcomeLines } = await import('../../demo/launch/terminal.js');
  if (!json) print(openingLines(hasColour()).join('\n'));
  try {
    const result = await demoLaunch();
    if (json) printJson(result);
    else print(outcomeLines(result.unguarded, result.launched, hasColour()).join('\n'));
    if (!result.ok) process.exitCode = 1;
  } catch (error) {
    if (!isOptional || !(error instanceof Failure) || error.code !== 'no_sandbox') throw error;
    print(`\n  This act cannot run here. ${visible(error.message)}\n`);
  }
}

async function runActs(options: DemoOptions & JsonOption & { readonly web?: boolean }): Promise<void> {
  const { runDemo } = await withOptionalPackages(import('../../demo/run.js'));
  const { terminalRenderer } = await import('../../demo/terminal.js');
  const { isTTY, columns = 100 } = process.stdout;
  // `npm start` runs in a clone, where nothing is on the PATH yet.
  const command = process.env.npm_lifecycle_event === 'start' ? 'node dist/mandate.js' : 'mandate';
  const render = terminalRenderer({ colour: hasColour(), columns, command });
  // A signal would end the process without the handlers that stop the chain and remove the scratch home.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(130));
  if (options.web) {
    const url = await (await import('../../demo/web.js')).serveDemo(options);
    return options.json ? printJson({ url }) : print(`Open this address to play the demo. Ctrl-C ends it.\n  ${url}`);
  }

  let shown = Promise.resolve();
  const show = (event: DemoEvent): void => {
    if (options.json) return;
    shown = shown.then(async () => {
      if (isTTY) await sleep(pauses[event.type] ?? 0);
      print(render(event).join('\n'));
    });
  };
  const result = await runDemo(options, show).finally(() => shown);
  if (options.json) printJson(result);
  if (result.stolen !== 0 || result.before !== 'green' || result.after !== 'red') process.exitCode = 1;
  if (options.json || options.safe || options.model) return;
  await runFifthAct({}, true);
  print(`To guard your own agent, in its project's folder: mandate launch -- claude`);
}

export function addDemoCommands(program: Command): void {
  const demo = program
    .command('demo')
    .description('Watch a hijacked agent fail to steal money or keys, and its damage be undone')
    .option(
      '--model <model>',
      'a live model: an OpenAI-compatible URL, or a Hugging Face name; default: replay a recording',
    )
    .option('--model-name <name>', 'the model to ask that URL for')
    .option('--safe', 'keep the money in a Safe, with the mandate as its module')
    .option('--web', 'play it in a browser, with the agent, account, counterparty and receipts side by side')
    .option('--json', 'print only the measured result')
    .action(runActs);
  examples(demo, [
    'mandate demo',
    'mandate demo --web',
    'mandate demo --model HuggingFaceTB/SmolLM2-360M-Instruct     (needs: pip install torch transformers)',
    'mandate demo --model http://127.0.0.1:11434/v1 --model-name llama3.2',
  ]);

  examples(demo.command('launch'), ['mandate demo launch'])
    .description('Watch a hijacked coding agent, with no guard and under `mandate launch`')
    .option('--json', 'print only the result')
    .action((_, command: Command) => runFifthAct(command.optsWithGlobals<JsonOption>()));

  examples(demo.command('files'), ['mandate demo files', 'mandate demo files --json'])
    .description('Watch the gateway guard a real filesystem server')
    .option('--json', 'print only the result')
    .action(async (_, command: Command) => {
      const { json } = command.optsWithGlobals<JsonOption>();
      const { demoFiles } = await withOptionalPackages(import('../../demo/files.js'));
      const result = await demoFiles(json ? () => {} : print);
      if (json) printJson(result);
      if (!result.ok) process.exitCode = 1;
    });
}
