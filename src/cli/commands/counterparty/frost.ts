import { join } from 'node:path';
import type { Command } from 'commander';
import { Failure, InputError, parseJson, quoted, stringifyJson, visible } from '../../../core/operation/index.js';
import type { Did, Statement } from '../../../core/pure.js';
import { filesIn, saveFile } from '../../../services/guardians/files.js';
import type { GroupKey } from '../../../services/guardians/frost/keygen.js';
import type { GroupMember } from '../../../services/guardians/group-keys.js';
import type { Home } from '../../../services/home/open.js';
import {
  examples,
  integer,
  type JsonOption,
  print,
  printJson,
  readText,
  signerNamed,
  warn,
  withHome,
} from '../../io.js';
import { readBallot } from '../guardians.js';
import { keys } from './options.js';

interface Exchange extends JsonOption {
  readonly dir: string;
}

interface StartFlags extends Exchange {
  readonly as: string;
  readonly threshold: number;
  readonly members: Did[];
}

function asMember(group: string, task: (member: GroupMember, home: Home) => Promise<void>): Promise<void> {
  return withHome(async (home) => {
    const { GroupMember } = await import('../../../services/guardians/group-keys.js');
    await task(new GroupMember(home, group), home);
  });
}

async function messagesIn({ dir }: Exchange): Promise<unknown[]> {
  const messages: unknown[] = [];
  for (const name of await filesIn(dir)) {
    try {
      messages.push(parseJson(await readText(join(dir, name))));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      warn(visible(`Ignored ${quoted(name)}. ${error.message}`));
    }
  }
  return messages;
}

/** Named for its step, its ceremony and its sender, so that one folder can serve many ceremonies. */
async function post(message: Statement, { dir, json }: Exchange, next: string): Promise<void> {
  const file = join(
    dir,
    `${message.type}-${message.mandate.slice(0, 8)}-${message.signatures[0]?.signer.slice(-8)}.json`,
  );
  await saveFile(file, message, 'public');
  if (json) printJson({ file });
  else print(`Wrote ${visible(file)}. ${next}`);
}

/** A member signs what it is shown here, never what a coordinator says that the ballot holds. */
async function shownBallot(file: string, home: Home): Promise<Statement> {
  const ballot = await readBallot(file);
  const { type, subject, mandate, expires } = ballot;
  if (home.clock() >= Date.parse(expires))
    throw new Failure('invalid_statement', 'The ballot has expired. Make a new one.');
  warn(visible(`This is a ${type}, ${stringifyJson(subject)}, for mandate ${mandate}, good until ${expires}.`));
  return ballot;
}

function printGroup({ did, roster }: GroupKey, { json }: JsonOption): void {
  if (json) printJson({ did, ...roster });
  else print(did);
}

export function addFrostCommands(program: Command): void {
  const frost = program
    .command('frost')
    .helpGroup('Oversee it:')
    .description('Let several guardians share one key that no machine ever holds');
  const usage: string[] = [];
  const step = (name: string, description: string, example: string): Command => {
    usage.push(`mandate frost ${example}`);
    const command = frost.command(name).description(description).option('--json', 'print JSON');
    return examples(command, [`mandate frost ${example}`]);
  };
  const exchange = (name: string, description: string, example: string): Command =>
    step(name, description, example).requiredOption(
      '--dir <folder>',
      'the files that the members exchange; none is secret',
    );

  exchange(
    'start <group>',
    'Make a key, step 1 of 3: every member runs it',
    'start board --as alice --threshold 2 --members DID,DID,DID --dir exchange',
  )
    .requiredOption('--as <key>', 'your own key, which signs your files')
    .requiredOption('--threshold <count>', 'how many members it takes to sign', integer)
    .requiredOption('--members <keys>', "every member's DID, yours too", keys)
    .action((group: string, flags: StartFlags) =>
      asMember(group, async (member, home) => {
        const { newRoster } = await import('../../../services/guardians/frost/roster.js');
        const message = await member.start(
          newRoster(group, flags.threshold, flags.members),
          await signerNamed(home, flags.as),
        );
        await post(message, flags, "With every member's file, run `frost deal`.");
      }),
    );
  exchange('deal <group>', 'Make a key, step 2: seal a share to each other member', 'deal board --dir exchange').action(
    (group: string, flags: Exchange) =>
      asMember(group, async (member) =>
        post(await member.deal(await messagesIn(flags)), flags, "With every member's file, run `frost finish`."),
      ),
  );
  exchange(
    'finish <group>',
    "Make a key, step 3: keep your share, and print the group's DID",
    'finish board --dir exchange',
  ).action((group: string, flags: Exchange) =>
    asMember(group, async (member) => printGroup(await member.finish(await messagesIn(flags)), flags)),
  );
  step('show <group>', "Print the group's DID", 'show board').action((group: string, flags: JsonOption) =>
    asMember(group, async (member) => printGroup(await member.key(), flags)),
  );

  exchange(
    'commit <group> <ballot>',
    'Sign a ballot, step 1 of 3: each signer runs it',
    'commit board ballot.json --dir exchange',
  ).action((group: string, file: string, flags: Exchange) =>
    asMember(group, async (member, home) =>
      post(await member.commit(await shownBallot(file, home)), flags, "With every signer's file, run `frost sign`."),
    ),
  );
  exchange(
    'sign <group> <ballot>',
    'Sign a ballot, step 2: make your share of the signature',
    'sign board ballot.json --dir exchange',
  ).action((group: string, file: string, flags: Exchange) =>
    asMember(group, async (member, home) => {
      const share = await member.sign(await shownBallot(file, home), await messagesIn(flags));
      await post(share, flags, "With every signer's file, any member runs `frost combine`.");
    }),
  );
  exchange(
    'combine <group> <ballot>',
    'Sign a ballot, step 3: print it signed, for `mandate submit`',
    'combine board ballot.json --dir exchange > vote.json',
  ).action((group: string, file: string, flags: Exchange) =>
    asMember(group, async (member) => printJson(await member.combine(await readBallot(file), await messagesIn(flags)))),
  );
  examples(frost, usage);
}
