import type { Command } from 'commander';
import { InputError, parseJson, quoted, stringifyJson, visible } from '../../core/operation/index.js';
import type { Statement } from '../../core/pure.js';
import { whyNotBallot } from '../../services/guardians/ballot.js';
import type { Home } from '../../services/home/open.js';
import { examples, printJson, readText, signerNamed, warn, withHome } from '../io.js';
import {
  type ActOptions,
  accountOptions,
  actAsGuardian,
  addActs,
  ballotOption,
  deskFor,
  loadActs,
  placeOf,
  printOutcome,
} from './acts.js';

export async function readBallot(file: string): Promise<Statement> {
  const statement = parseJson(await readText(file));
  const fault = whyNotBallot(statement);
  if (fault === undefined) return statement as unknown as Statement;
  throw new InputError(
    `${quoted(file, 4096)} is not a vote or a lease: ${fault}. \`mandate freeze NAME --ballot\` prints one.`,
  );
}

const withKey = (command: Command): Command => command.option('--as <key>', "the guardian's key", 'principal');

async function sign(home: Home, file: string, as: string): Promise<void> {
  const ballot = await readBallot(file);
  const signed = await (await loadActs()).signBoth(ballot, await signerNamed(home, as));
  printJson(signed);
  const what = `${ballot.type}, ${stringifyJson(ballot.subject)}, for mandate ${ballot.mandate}`;
  warn(visible(`Signed a ${what}, good until ${ballot.expires}.`));
  if (signed.signatures.length < ballot.signatures.length + 2) return;
  for (const { signer, value } of ballot.signatures) {
    if (signer === '')
      warn(visible(`Signed the same for its account, whose session key is the "agent" here: ${value}`));
  }
}

export function addGuardianCommands(program: Command): void {
  addActs(program, 'mandate', (command) => accountOptions(withKey(command)).addOption(ballotOption()));

  const consent = withKey(program.command('consent <file>'))
    .description("Vote to give a stopped mandate a file's agent and guardians")
    .addOption(ballotOption())
    .option('--json', 'print JSON')
    .action((file: string, options: ActOptions) =>
      withHome(async (home) => {
        const { name, motion } = await (await import('../../services/issuing/issue.js')).replacementIn(home, { file });
        await actAsGuardian(home, name, motion, options);
      }),
    );
  examples(consent, ['mandate consent payouts.yaml --as alice']);

  const signing = withKey(program.command('sign <ballot>'))
    .description("Sign a ballot on a guardian's own machine, which needs no store")
    .action((file: string, { as }: { as: string }) => withHome((home) => sign(home, file, as)));
  examples(signing, ['mandate sign ballot.json --as alice > vote.json']);

  const submit = accountOptions(program.command('submit <name> <file>'))
    .description('Hand in a vote or a lease that was signed elsewhere')
    .option('--json', 'print JSON')
    .action((name: string, file: string, options: ActOptions) =>
      withHome(async (home) => {
        const signed = await readBallot(file);
        const outcome = await (await loadActs()).submit(
          placeOf(home, options),
          await deskFor(home, name, options),
          signed,
        );
        printOutcome(name, signed, outcome, options);
      }),
    );
  examples(submit, ['mandate submit payouts vote.json']);
}
