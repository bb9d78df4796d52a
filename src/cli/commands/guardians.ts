import type { Command } from 'commander';
import type { Home } from '../../core/journal/home.js';
import { type Statement, signStatement } from '../../core/keys/statement.js';
import { whyNotBallot } from '../../core/mandate/statements.js';
import { InputError } from '../../core/operation/errors.js';
import { parseJson, stringifyJson } from '../../core/operation/json.js';
import { quoted, visible } from '../../core/operation/text.js';
import type { Motion, StateAction, Tally } from '../../core/standing/votes.js';
import { examples, type JsonOption, print, printJson, readText, signerNamed, warn, withHome } from '../io.js';

interface GuardianOptions extends JsonOption {
  readonly as: string;
  readonly ballot?: boolean;
}

const chainModule = () => import('../../core/standing/chain.js');
const leaseModule = () => import('../../core/standing/lease.js');
const votesModule = () => import('../../core/standing/votes.js');

const outcomes = {
  freeze: 'is frozen',
  unfreeze: 'is thawed',
  revoke: 'is revoked',
  replace: 'can now be reissued with that file',
};

export function printTally(name: string, tally: Tally, { json }: JsonOption): void {
  const { action, voters, quorum, met } = tally;
  if (json) printJson({ name, ...tally });
  else
    print(
      met
        ? `${name} ${outcomes[action]}.`
        : `${voters.length} of ${quorum} guardians have voted to ${action} ${name}. Nothing has changed yet.`,
    );
}

export function printLease(
  name: string,
  { lease, receipt }: { lease: Statement; receipt: number },
  { json }: JsonOption,
): void {
  if (json) printJson({ name, lease_until: lease.expires, receipt });
  else print(`${name} is leased until ${lease.expires}.`);
}

async function vote(home: Home, name: string, motion: Motion, options: GuardianOptions): Promise<void> {
  const [{ castVote, newVote }, { standingOf }] = await Promise.all([votesModule(), chainModule()]);
  if (options.ballot)
    printJson(await home.journal(name).read((view) => newVote(standingOf(view, name), motion, view.now)));
  else printTally(name, await castVote(home, name, motion, await signerNamed(home, options.as)), options);
}

async function renew(home: Home, name: string, options: GuardianOptions): Promise<void> {
  const [{ newLease, renew }, { mandateOf }] = await Promise.all([leaseModule(), chainModule()]);
  if (options.ballot) printJson(newLease(await mandateOf(home, name), home.clock()));
  else printLease(name, await renew(home, name, await signerNamed(home, options.as)), options);
}

export async function readBallot(file: string): Promise<Statement> {
  const statement = parseJson(await readText(file));
  const fault = whyNotBallot(statement);
  if (fault === undefined) return statement as unknown as Statement;
  throw new InputError(
    `${quoted(file, 4096)} is not a vote or a lease: ${fault}. \`mandate freeze NAME --ballot\` prints one.`,
  );
}

function guardianCommand(program: Command, usage: string, description: string): Command {
  return program
    .command(usage)
    .description(description)
    .option('--as <key>', "the guardian's key", 'principal')
    .option('--ballot', 'print it unsigned, for a guardian on another machine')
    .option('--json', 'print JSON');
}

const actions: Readonly<Record<StateAction, string>> = {
  freeze: 'Vote to stop a mandate until it is thawed',
  unfreeze: 'Vote to thaw a frozen mandate',
  revoke: "Vote to end a mandate for good, for its agent's key",
};

export function addGuardianCommands(program: Command): void {
  const renewal = guardianCommand(program, 'renew <name>', 'Lease a mandate for one more heartbeat');
  renewal.action((name: string, options: GuardianOptions) => withHome((home) => renew(home, name, options)));
  examples(renewal, ['mandate renew payouts --as alice']);

  for (const [action, description] of Object.entries(actions) as [StateAction, string][]) {
    const command = guardianCommand(program, `${action} <name>`, description);
    command.action((name: string, options: GuardianOptions) =>
      withHome((home) => vote(home, name, { action }, options)),
    );
    examples(command, [`mandate ${action} payouts --as alice`, `mandate ${action} payouts --ballot > ballot.json`]);
  }

  const consent = guardianCommand(
    program,
    'consent <file>',
    "Vote to give a stopped mandate a file's agent and guardians",
  );
  consent.action((file: string, options: GuardianOptions) =>
    withHome(async (home) => {
      const { name, motion } = await (await import('../../services/issuing/issue.js')).replacementIn(home, { file });
      await vote(home, name, motion, options);
    }),
  );
  examples(consent, ['mandate consent payouts.yaml --as alice']);

  const sign = program
    .command('sign <ballot>')
    .description("Sign a ballot on a guardian's own machine, which needs no store")
    .option('--as <key>', "the guardian's key", 'principal')
    .action((file: string, options: GuardianOptions) =>
      withHome(async (home) => {
        const ballot = await readBallot(file);
        printJson(await signStatement(ballot, await signerNamed(home, options.as)));
        warn(
          visible(
            `Signed a ${ballot.type}, ${stringifyJson(ballot.subject)}, for mandate ${ballot.mandate}, good until ${ballot.expires}.`,
          ),
        );
      }),
    );
  examples(sign, ['mandate sign ballot.json --as alice > vote.json']);

  const submit = program
    .command('submit <name> <file>')
    .description('Hand in a vote or a lease that was signed elsewhere')
    .option('--json', 'print JSON')
    .action((name: string, file: string, options: JsonOption) =>
      withHome(async (home) => {
        const signed = await readBallot(file);
        if (signed.type === 'lease')
          printLease(name, await (await leaseModule()).submitLease(home, name, signed), options);
        else printTally(name, await (await votesModule()).submitVote(home, name, signed), options);
      }),
    );
  examples(submit, ['mandate submit payouts vote.json']);
}
