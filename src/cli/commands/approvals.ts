import type { Command } from 'commander';
import type { DecisionOptions } from '../approvals/decide.js';
import type { ListOptions } from '../approvals/list.js';
import { duration, examples, integer, withHome } from '../io.js';

const decisions = () => import('../approvals/decide.js');

function addArguments(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((name) => name.trim())];
}

function decisionCommand(program: Command, decision: 'approve' | 'reject' | 'grant', description: string): Command {
  return program
    .command(decision === 'approve' ? 'approve [id]' : `${decision} <id>`)
    .description(description)
    .option('--as <key>', "the approver's key", 'principal')
    .option('--digest <digest>', 'the digest of the operation that you reviewed; nothing is asked')
    .option(
      '--reason <text>',
      decision === 'reject' ? 'what the agent is told' : 'why; it is signed, and stays in the log',
    )
    .option('--json', 'print the request as JSON afterwards')
    .action((id: string | undefined, options: DecisionOptions) =>
      withHome(async (home) =>
        id === undefined
          ? (await import('../approvals/watch.js')).decideWaiting(home, options)
          : (await decisions()).decideById(home, decision, id, options),
      ),
    );
}

export function addApprovalsCommands(program: Command): void {
  const listing = program
    .command('approvals [name]')
    .description('Show the calls that wait for a person, under one mandate or all; or one request, by its id')
    .option('--watch', 'keep showing new ones; in a terminal, decide each as it comes')
    .option('--as <key>', "the approver's key, for --watch", 'principal')
    .option('--given', 'list the approvals and grants that can still be used instead')
    .option('--json', 'print one line of JSON for each')
    .action((name: string | undefined, options: ListOptions) =>
      withHome(async (home) => (await import('../approvals/list.js')).showApprovals(home, name, options)),
    );
  examples(listing, ['mandate approvals payouts', 'mandate approvals --watch', 'mandate approvals payouts --given']);

  const approving = decisionCommand(program, 'approve', 'review a call and sign for it; with no id, each that waits')
    .option(
      '--always',
      'also allow its folder, file, host, tool or command in later tasks, or its recipient in this one',
    )
    .option('--uses <count>', 'how often it may run (default: 1; with --always, no limit)', integer)
    .option('--for <duration>', 'how long the approval lasts (default: 15m; with --always, 90d)', duration);
  examples(approving, [
    'mandate approve',
    'mandate approve 3f9c2a7be1d04c58 --always',
    'mandate approve "$ID" --as carol --digest "$DIGEST"',
  ]);

  const rejecting = decisionCommand(program, 'reject', 'refuse a call, or withdraw an approval or a grant');
  examples(rejecting, ['mandate reject 3f9c2a7be1d04c58 --reason "That invoice was paid on Monday."']);

  const granting = decisionCommand(program, 'grant', 'allow calls like this one for a while')
    .option(
      '--vary <arguments>',
      'the arguments that may differ, within bounds that are shown (default: none)',
      addArguments,
    )
    .option('--freely <arguments>', 'those that may name any path, address or recipient at all', addArguments)
    .option('--uses <count>', 'how many calls (default: 20)', integer)
    .option('--for <duration>', 'how long the grant lasts (default: 1h)', duration);
  examples(granting, [
    'mandate grant 3f9c2a7be1d04c58',
    'mandate grant 3f9c2a7be1d04c58 --vary amount,memo --for 30m --uses 5',
  ]);

  const notifying = program
    .command('notify')
    .description("Share the home's notify.yaml with every node, and send a trial to each channel")
    .action(() => withHome(async (home) => (await import('../approvals/notify.js')).tryNotifications(home)));
  examples(notifying, ['echo "desktop: true" > "$MANDATE_HOME/notify.yaml"', 'mandate notify']);
}
