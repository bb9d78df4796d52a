import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { Failure, InputError, messageOf, Refusal, visible } from '../core/operation/index.js';
import { addAdviceCommands } from './commands/advice.js';
import { addApprovalsCommands } from './commands/approvals.js';
import { addBrokerCommands } from './commands/broker.js';
import { addChainCommands } from './commands/chain.js';
import { addCheckCommand } from './commands/check.js';
import { addCodingCommands } from './commands/coding.js';
import { addConsoleCommands } from './commands/console.js';
import { addCounterpartyCommands } from './commands/counterparty.js';
import { addDemoCommands } from './commands/demo.js';
import { addFleetCommands } from './commands/fleet.js';
import { addGateCommands } from './commands/gate.js';
import { addGuardianCommands } from './commands/guardians.js';
import { addKeyCommands } from './commands/keys.js';
import { addMandateCommands } from './commands/mandates.js';
import { addProvenanceCommands } from './commands/provenance.js';
import { addProxyCommands } from './commands/proxy.js';
import { addRangeCommands } from './commands/range.js';
import { addReceiptCommands } from './commands/receipts.js';
import { addRegisterCommands } from './commands/register.js';
import { addRolloutCommands } from './commands/rollout.js';
import { addSandboxCommands } from './commands/sandbox.js';
import { addServeCommands } from './commands/serve.js';
import { addSetupCommands } from './commands/setup.js';
import { addUndoCommands } from './commands/undo.js';
import { addHelp } from './help.js';
import { warn } from './io.js';

const groups: Readonly<Record<string, readonly ((program: Command) => void)[]>> = {
  'Start here:': [addDemoCommands, addSetupCommands],
  'Mandates:': [
    addMandateCommands,
    addCheckCommand,
    addRolloutCommands,
    addAdviceCommands,
    addRegisterCommands,
    addKeyCommands,
  ],
  'Guard an agent:': [
    addProxyCommands,
    addCodingCommands,
    addSandboxCommands,
    addBrokerCommands,
    addServeCommands,
    addChainCommands,
  ],
  'Oversee it:': [
    addConsoleCommands,
    addApprovalsCommands,
    addUndoCommands,
    addGuardianCommands,
    addProvenanceCommands,
    addGateCommands,
  ],
  'Prove what happened:': [addReceiptCommands, addCounterpartyCommands],
  'Test and operate:': [addRangeCommands, addFleetCommands],
};

export function buildProgram(version: string): Command {
  const program = new Command('mandate')
    .description('Keep an AI agent inside a signed, expiring mandate, with receipts that anyone can verify.')
    .version(version)
    .showHelpAfterError('Add --help for usage and examples.')
    .enablePositionalOptions()
    .exitOverride();
  for (const [heading, additions] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const add of additions) add(program);
  }
  addHelp(program);
  return program;
}

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const known = error instanceof InputError || error instanceof Failure || error instanceof Refusal;
  const message = known || !(error instanceof Error) ? messageOf(error) : (error.stack ?? error.message);
  warn(`mandate: ${message.split('\n').map(visible).join('\n')}`);
  return error instanceof InputError || (error instanceof Failure && error.code === 'no_mandate') ? 2 : 1;
}

/** Exit 0 is success, 1 a refusal or a failed check, 2 bad usage or input. */
export async function run(argv: readonly string[]): Promise<void> {
  // A reader such as `head` that has seen enough is no error. A command that must clean up adds its own listener.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (process.stdout.listenerCount('error') > 1 && !process.stdout.listenerCount('drain')) return;
    if (error.code !== 'EPIPE') warn(`mandate: the output could not be written: ${error.message}`);
    process.exit(error.code === 'EPIPE' ? undefined : 1);
  });
  try {
    if (argv.length === 2) return await (await import('./setup/standing.js')).printStanding();
    const manifest = readFileSync(new URL('../package.json', import.meta.url), 'utf8');
    await buildProgram((JSON.parse(manifest) as { version: string }).version).parseAsync(argv);
  } catch (error) {
    process.exitCode = exitCodeFor(error);
  }
}
