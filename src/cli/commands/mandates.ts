import type { Command } from 'commander';
import type { ReissuePreview } from '../../analysis/drafting/reissue.js';
import { InputError, messageOf, visible } from '../../core/operation/index.js';
import type { VerifiedMandate } from '../../core/pure.js';
import type { Home } from '../../services/home/open.js';
import type { ParsedMandate } from '../../services/issuing/parse.js';
import { localTime } from '../../services/local-time.js';
import { examples, integer, type JsonOption, print, printJson, signerNamed, warn, withHome } from '../io.js';
import { stateWord, statusText } from '../status-text.js';

const statusModule = () => import('../../services/status/status.js');

async function printIssued(
  home: Home,
  mandate: VerifiedMandate,
  { json }: JsonOption,
  changes?: ReissuePreview,
): Promise<void> {
  const { name, id, predecessor, scope } = mandate;
  const status = await (await statusModule()).statusOf(home, name);
  if (json) printJson({ ...status, changes });
  else if (status.observing) print(`${name}: ${status.observing}\nSee what they would do: mandate log ${name}`);
  else
    print(
      `${predecessor ? 'Reissued' : 'Issued'} ${name} (${id.slice(0, 12)}), valid until ${localTime(scope.valid_until)}.`,
    );
  for (const surprise of (await import('../../analysis/drafting/surprises.js')).surprisesIn(mandate)) warn(surprise);
  const usual = mandate.coding ? `install ${name}` : `proxy ${name} -- SERVER COMMAND`;
  const door = mandate.services ? `run ${name} -- COMMAND` : usual;
  if (status.reason) warn(status.reason);
  else if (!json && !predecessor)
    print(mandate.baseline ? `Next: issue each team's file, with \`extends: ${name}\`.` : `Next: mandate ${door}`);
}

interface IssueFlags extends JsonOption {
  readonly dryRun?: boolean;
  readonly observe?: boolean;
  readonly past: number;
  readonly resetClock?: boolean;
  readonly recover?: string;
}

async function showChanges(
  home: Home,
  parsed: ParsedMandate,
  { past, json }: IssueFlags,
): Promise<ReissuePreview | undefined> {
  if (!(await home.store.logs(parsed.terms.name)).includes(parsed.terms.name)) return undefined;
  const changes = await (await import('../../analysis/drafting/reissue.js')).previewReissue(home, parsed, past);
  if (!json) print((await import('../../analysis/drafting/text.js')).previewText(changes));
  return changes;
}

async function dryRun(home: Home, file: string, options: IssueFlags): Promise<void> {
  const parsed = await (await import('../../services/issuing/source.js')).readMandate({ file }, home.clock());
  const { name, extends: baseline } = parsed.terms;
  if (baseline !== undefined) {
    const [{ chainOf }, { fitUnder }] = [
      await import('../../core/index.js'),
      await import('../../services/issuing/delegate.js'),
    ];
    fitUnder(await home.journal(baseline).read((view) => chainOf(view, baseline)), parsed, home.clock());
    if (options.json) return printJson({ name: `${baseline}/${name}` });
    return print(`The file is valid, and stays within ${baseline}. Nothing was signed.`);
  }
  const changes = await showChanges(home, parsed, options);
  if (options.json) printJson({ name, changes });
  else print(`${changes ? '' : `The file is valid, and ${name} would be new. `}Nothing was signed.`);
}

async function issueFile(home: Home, file: string, options: IssueFlags): Promise<void> {
  const { issueMandate } = await import('../../services/issuing/issue.js');
  const recover = options.recover === undefined ? undefined : await signerNamed(home, options.recover);
  let changes: ReissuePreview | undefined;
  const preview = async (parsed: ParsedMandate): Promise<void> => {
    // Advice that fails must not keep a principal from narrowing a mandate.
    changes = await showChanges(home, parsed, options).catch((error) => {
      warn(`What changes could not be worked out: ${visible(messageOf(error))}`);
      return undefined;
    });
  };
  const mandate = await issueMandate(home, { file }, { ...options, recover, preview });
  await printIssued(home, mandate, options, changes);
}

type StatusFlags = JsonOption & { readonly user?: string };

async function status(home: Home, name: string | undefined, { json, user }: StatusFlags): Promise<void> {
  const { statusOf } = await statusModule();
  if (user !== undefined && name === undefined) throw new InputError('With --user, name the mandate.');
  const names = name === undefined ? await home.store.logs() : [name];
  if (names.length === 0) warn('There are no mandates here yet. `mandate issue FILE` makes one.');
  for (let each = names.shift(); each !== undefined; each = names.shift()) {
    const found = await statusOf(home, each, { user });
    if (name === undefined && !each.includes('/')) names.unshift(...found.delegations.toSorted());
    if (json) printJson(found);
    else
      print(
        name === undefined
          ? `${stateWord(found).padEnd(10)} until ${localTime(found.valid_until)}  ${each}`
          : statusText(found),
      );
  }
}

export function addMandateCommands(program: Command): void {
  const issue = program
    .command('issue <file>')
    .description('Sign a mandate and put it in force')
    .option('--dry-run', 'sign nothing: show what would become wider, and what would have changed in past calls')
    .option('--observe', 'block nothing more: only say on each receipt what the file would have decided')
    .option('--past <count>', 'how many of the latest calls a reissue is tried on', integer, 200)
    .option('--reset-clock', "take this machine's time for true, after a wrong clock ran the log ahead")
    .option('--recover <key>', "the mandate's recovery key, when the principal's key is lost")
    .option('--json', 'print its status as JSON')
    .action((file: string, options: IssueFlags) =>
      withHome((home) => (options.dryRun ? dryRun : issueFile)(home, file, options)),
    );
  examples(issue, ['mandate issue payouts.yaml', 'mandate issue payouts.yaml --dry-run']);

  const delegate = program
    .command('delegate <parent> <file>')
    .description('Give a sub-agent a narrower mandate, named PARENT/NAME')
    .option('--json', 'print its status as JSON')
    .action((parent: string, file: string, options: JsonOption) =>
      withHome(async (home) => {
        const { delegate } = await import('../../services/issuing/delegate.js');
        await printIssued(home, await delegate(home, parent, { file }), options);
      }),
    );
  examples(delegate, ['mandate delegate payouts refunds.yaml', 'mandate proxy payouts/refunds -- node bank.js']);

  const show = program
    .command('status [name]')
    .description("Show a mandate's state, budgets and unsettled calls, or list all")
    .option('--user <value>', 'show what is left for one value of `by`, and whether that user is frozen')
    .option('--json', 'print JSON, one mandate a line')
    .action((name: string | undefined, options: StatusFlags) => withHome((home) => status(home, name, options)));
  examples(show, ['mandate status', 'mandate status payouts --json']);

  const credit = program
    .command('credit')
    .argument('<name>')
    .argument('<receipt>', 'the index of the receipt that released the call', integer)
    .description('Give back what a call was charged, on the record')
    .option('--reason <text>', 'why; it is kept beside the log', '')
    .option('--as <key>', "the principal's key", 'principal')
    .option('--json', 'print JSON')
    .action((name: string, cited: number, options: JsonOption & { reason: string; as: string }) =>
      withHome(async (home) => {
        const { credit } = await import('../../services/issuing/credit.js');
        const receipt = await credit(home, name, cited, options.reason, await signerNamed(home, options.as));
        if (options.json) printJson({ credited: cited, receipt });
        else print(`Credited receipt ${cited}. The credit is receipt ${receipt}.`);
      }),
    );
  examples(credit, ['mandate credit payouts 17 --reason "The bank confirms that nothing was sent"']);
}
