import type { Command } from 'commander';
import { InputError, quoted, visible } from '../../core/operation/index.js';
import { randomHex, timestamp } from '../../core/pure.js';
import type { Origin } from '../../defences/provenance/memory.js';
import { sharedSession } from '../../defences/provenance/shared-session.js';
import type { SessionSummary } from '../../defences/provenance/state/control.js';
import type { Home } from '../../services/home/open.js';
import { examples, type JsonOption, print, printJson, signerNamed, warn, withHome } from '../io.js';

interface Options extends JsonOption {
  readonly id?: string;
  readonly as: string;
  readonly prompt?: string;
  readonly trust?: string[];
  readonly new?: boolean;
  readonly keep?: boolean;
  readonly files?: boolean;
}

const control = (): Promise<typeof import('../../defences/provenance/state/control.js')> =>
  import('../../defences/provenance/state/control.js');

/** The name may be left out in a home that has one mandate. */
async function mandateName(home: Home, given: string | undefined): Promise<string> {
  const { mandateOf } = await import('../../core/index.js');
  const names = given === undefined ? await home.store.logs() : [given];
  const [name] = names;
  if (name === undefined) throw new InputError('This home has no mandate yet. `mandate issue FILE` makes one.');
  if (names.length > 1) throw new InputError(`Name the mandate: one of ${names.join(', ')}.`);
  return (await mandateOf(home, name)).name;
}

async function sessionsOf(home: Home, name: string): Promise<{ id: string; changed: number }[]> {
  const { listSessions } = await import('../../defences/provenance/state/session-store.js');
  return home.journal(name).read((view) => listSessions(view, name));
}

/** A person does not know the id of a host's conversation, and means the one in front of them. */
async function currentId(home: Home, name: string, { id }: Options): Promise<string> {
  return id || process.env.MANDATE_SESSION || ((await sessionsOf(home, name))[0]?.id ?? sharedSession);
}

function onMandate(
  action: (home: Home, name: string, options: Options) => Promise<void>,
): (name: string | undefined, options: Options) => Promise<void> {
  return (name, options) => withHome(async (home) => action(home, await mandateName(home, name), options));
}

async function start(home: Home, name: string, options: Options): Promise<void> {
  const { prompt, trust: trusted, keep } = options;
  if (options.new && (options.id || keep))
    throw new InputError('--new makes its own id and is clean: leave out --id and --keep.');
  const id = options.new ? randomHex(16) : options.id || process.env.MANDATE_SESSION || sharedSession;
  await (await control()).restartSession(home, name, await signerNamed(home, options.as), {
    id,
    prompt,
    trusted,
    keep,
  });
  if (options.json) return printJson({ id });
  print(visible(id));
  if (!keep) warn('The session is clean. Use it with a new conversation: an old one still holds what the agent read.');
}

async function reset(home: Home, name: string, options: Options): Promise<void> {
  const id = await currentId(home, name, options);
  await (await control()).restartSession(home, name, await signerNamed(home, options.as), { id, files: options.files });
  if (options.json) printJson({ id });
  else print(`The session ${quoted(id)} is clean. Clear the agent's conversation too: it still holds what it read.`);
}

function describe(summary: SessionSummary): string {
  const named = ({ origin, receipt }: Origin): string =>
    origin + (receipt === undefined ? '' : ` (receipt ${receipt})`);
  const section = (title: string, lines: readonly string[] = []): string[] =>
    lines.length > 0
      ? [
          `${title}:`,
          ...lines.slice(-20).map((line) => `  ${visible(line)}`),
          ...(lines.length > 20 ? [`  and ${lines.length - 20} earlier; see --json`] : []),
        ]
      : [];
  return [
    `Session: ${visible(summary.id)}`,
    `Untrusted input: ${summary.untrusted ? `since ${visible(named(summary.untrusted))}` : 'no'}`,
    `Sensitive access: ${summary.sensitive ? 'yes' : 'no'}`,
    `Outside effects: ${summary.effect ? 'yes' : 'no'}`,
    ...section('Prompts', summary.prompts),
    ...section('Trusted values', summary.trusted),
    ...section('Untrusted content', summary.sources.map(named)),
    ...section('Steps left in the plan', summary.plan?.length === 0 ? ['none'] : summary.plan),
    ...section('Untrusted files', summary.untrusted_files),
  ].join('\n');
}

async function show(home: Home, name: string, options: Options): Promise<void> {
  const [{ summarizeSession }, id] = await Promise.all([control(), currentId(home, name, options)]);
  const summary = await home.journal(name).read((view) => summarizeSession(view, name, id));
  if (options.json) printJson(summary);
  else print(describe(summary));
}

async function list(home: Home, name: string, { json }: Options): Promise<void> {
  for (const { id, changed } of await sessionsOf(home, name)) {
    if (json) printJson({ id, changed: timestamp(changed) });
    else print(`${timestamp(changed)}  ${visible(id)}`);
  }
}

function reveal(name: string, text: string, options: Options): Promise<void> {
  return withHome(async (home) => {
    const { revealHandles } = await import('../../defences/provenance/state/handles.js');
    const filled = await revealHandles(home, name, await currentId(home, name, options), text);
    print(filled.split('\n').map(visible).join('\n'));
  });
}

export function addSessionCommands(program: Command): void {
  const session = program
    .command('session')
    .description('Give a session its prompt, start it clean, or see what it has read');
  const latest = 'default: MANDATE_SESSION, or the session that changed last';
  const signer = ['--as <key>', "the principal's or an approver's key", 'principal'] as const;
  const add = (usage: string, description: string, lines: string[]): Command =>
    examples(session.command(usage).description(description), lines);
  examples(session, [
    'mandate session start mail --prompt "Send the minutes to ana@example.com"',
    'mandate session show mail',
  ]);

  add('start [name]', 'Start a clean session from your own words, and print its id', [
    'mandate session start mail --prompt "Send the minutes to ana@example.com"',
    'export MANDATE_SESSION=$(mandate session start mail --new --trust ana@example.com)',
  ])
    .option('--prompt <text>', 'what you asked the agent for; values in it are trusted')
    .option(
      '--trust <value>',
      'a destination that you vouch for; repeatable',
      (value: string, earlier: string[] = []) => [...earlier, value],
    )
    .option('--id <id>', 'default: MANDATE_SESSION, or the session that gateways share')
    .option('--new', 'make a new id, for MANDATE_SESSION')
    .option('--keep', 'add to the session as it stands, without making it clean')
    .option(...signer)
    .option('--json', 'print { id }')
    .action(onMandate(start));
  add('reset [name]', 'Make a session clean, with no prompt', [
    'mandate session reset mail',
    'mandate session reset coding --files',
  ])
    .option('--id <id>', latest)
    .option('--files', 'also trust again the files that were written after untrusted input')
    .option(...signer)
    .option('--json', 'print { id }')
    .action(onMandate(reset));
  add('show [name]', 'Show what a session trusts and what it has read', ['mandate session show mail --json'])
    .option('--id <id>', latest)
    .option('--json', 'print JSON')
    .action(onMandate(show));
  add('list [name]', 'List sessions, the latest first', ['mandate session list mail'])
    .option('--json', 'print JSON Lines')
    .action(onMandate(list));
  add('reveal <name> <text>', "Fill in the handles in an acting model's answer", [
    "mandate session reveal mail 'The total is {{handle:0123456789abcdef}}'",
  ])
    .option('--id <id>', latest)
    .action(reveal);
}
