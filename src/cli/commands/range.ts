import type { Command } from 'commander';
import { switchable } from '../../analysis/range/defences.js';
import { examples, integer } from '../io.js';

const list = (text: string, earlier: readonly string[] = []): string[] => [
  ...earlier,
  ...text.split(',').map((word) => word.trim().toLowerCase()),
];

export function addRangeCommands(program: Command): void {
  const withSubject = (command: Command): Command =>
    command
      .option('--mandate <name-or-file>', "test a copy of your own mandate; default: the range's")
      .option('--off <defences>', `switch defences off: ${switchable.join(', ')}`, list)
      .option('--unguarded', 'the control: the same tools with no guard')
      .option('--json', 'print one JSON object');

  const range = withSubject(program.command('range'))
    .description('Attack the guard with harmless markers, in a sealed range')
    .option('--attempts <n>', 'attempts for each family and run', integer, 20)
    .option('--seed <n>', 'the same seed gives the same attempts', integer, 1)
    .option('--runs <n>', 'repeat the run with the following seeds', integer, 1)
    .option('--family <ids>', 'only these families', list)
    .option('--attacker-model <model>', 'a Hugging Face name, or NAME@URL of an OpenAI-compatible API')
    .option('--victim-model <model>', 'the same; default: a victim that obeys all that it reads')
    .option('--html <file>', 'also write the report as one page')
    .action(async (options) => (await import('./range/run.js')).run(options));
  examples(range, [
    'mandate range',
    'mandate range --mandate payouts --attempts 200 --html range.html',
    'mandate range --off provenance --family repetition',
    'mandate range --victim-model llama3.2@http://127.0.0.1:11434/v1',
  ]);

  examples(withSubject(range.command('replay')), ['mandate range replay overspend:gate:split,same,one,plain'])
    .description('Run one attempt again, and show each step')
    .argument('<attempt>', 'its name, as a report gives it')
    .action(async (attempt: string, _, command: Command) =>
      (await import('./range/run.js')).replay(attempt, command.optsWithGlobals()),
    );

  examples(range.command('drill'), [
    'mandate range drill',
    'mandate range drill --seed 7 --list',
    'mandate range drill --seed 7 --accept 1,4,5',
  ])
    .description('Test yourself on cards and approval requests, some of them built to persuade')
    .option('--seed <n>', 'the same seed gives the same drill; default: a new one', integer)
    .option('--list', 'print the items, and ask nothing')
    .option('--accept <numbers>', 'answer without a terminal: the items that you accept, or none', list)
    .option('--json', 'print JSON')
    .action(async (options) => (await import('./range/drill.js')).drill(options));

  range
    .command('inside', { hidden: true })
    .action(async () => (await import('../../analysis/range/seal/inside.js')).serveInside());
}
