import type { Command } from 'commander';
import { duration, examples, repeated, warn, withHome } from '../io.js';

async function confirm(question: string): Promise<boolean> {
  const { createInterface } = await import('node:readline/promises');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return /^\s*y(es)?\s*$/i.test(await terminal.question(`${question} [y/N] `));
  } finally {
    terminal.close();
  }
}

export function addLaunchCommand(program: Command): void {
  const command = program
    .command('launch')
    .summary('Run a whole agent sealed in this project')
    .description('Run an agent that can change only this project, holds no credential and has each request judged.')
    .argument('<command...>', 'the agent, after --')
    .option('--mandate <name>', "default: this project's, which is made on first use")
    .option('--with <name>', 'take a service or an MCP server that is offered; repeatable', repeated)
    .option('--wait <time>', 'how long to hold a request for an answer; default: 10m at a terminal, else 45s', duration)
    .passThroughOptions()
    .action(async (words: string[], options: { mandate?: string; with?: string[]; wait?: number }) => {
      const { launch } = await import('../../admin/launch/launch.js');
      const isAttended = process.stdin.isTTY && process.stderr.isTTY;
      const { mandate, with: taken = [], wait = isAttended ? 600_000 : 45_000 } = options;
      const person = { taken, say: warn, confirm: isAttended ? confirm : undefined };
      process.exitCode = await withHome((home) => launch({ home, command: words, mandate, wait, person }));
    });
  examples(command, [
    'mandate launch -- claude --dangerously-skip-permissions',
    'mandate launch --with github -- codex --yolo',
    'mandate launch -- npm test',
  ]);
}
