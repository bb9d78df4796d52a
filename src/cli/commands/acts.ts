// `renew`, `freeze`, `unfreeze` and `revoke`, which the plain, `remote` and `chain` commands share.
import { type Command, Option } from 'commander';
import { visible } from '../../core/operation/index.js';
import type { Motion, Signer, Statement } from '../../core/pure.js';
import type { GuardianAction } from '../../services/guardians/account.js';
import type { Place } from '../../services/guardians/act.js';
import type { Desk, Outcome } from '../../services/guardians/desk.js';
import type { Home } from '../../services/home/open.js';
import { examples, type JsonOption, print, printJson, signerNamed, warn, withHome } from '../io.js';
import { type CopyOptions, readCopy } from './chain/copy.js';
import { copyOptions, endpointsIn, loadChain } from './chain/shared.js';

export interface ActOptions extends JsonOption, CopyOptions {
  readonly as?: string;
  readonly ballot?: boolean;
  readonly rpc?: string;
  readonly user?: string;
}

export const loadActs = () => import('../../services/guardians/act.js');

export const rpcOption = (): Option =>
  new Option('--rpc <url>', 'a node, to reach the mandate’s smart account if it has one').env('MANDATE_RPC_URL');

export const ballotOption = (): Option =>
  new Option('--ballot', 'print it unsigned, for a guardian on another machine').conflicts('copy');

export const accountOptions = (command: Command): Command => copyOptions(command.addOption(rpcOption()));

export const placeOf = (home: Home, { rpc }: ActOptions): Place => ({ home, endpoints: rpc ? { rpc } : undefined });

export async function deskFor(home: Home, name: string, options: ActOptions): Promise<Desk> {
  const { copyDesk, localDesk } = await import('../../services/guardians/desk.js');
  const copy = await readCopy(home, name, options);
  if (!copy) return localDesk(home, name);
  return copyDesk(copy, home.clock, await (await loadChain()).sightAccountOf(home, copy, endpointsIn(options)));
}

const outcomes = {
  freeze: 'is frozen',
  unfreeze: 'is thawed',
  revoke: 'is revoked',
  freeze_user: 'is frozen for that user',
  unfreeze_user: 'is thawed for that user',
  replace: 'can now be reissued with that file',
};

function guardText(name: string, { tally, leased, unchanged, account }: Outcome): string | undefined {
  if (leased) return `${name} is leased until ${leased.lease.expires}.`;
  if (!tally || (unchanged && !tally.met)) return undefined;
  const { action, voters, quorum, met } = tally;
  if (met) return unchanged ? `The guard of ${name} had nothing to ${action}.` : `${name} ${outcomes[action]}.`;
  const so = account?.done && action !== 'unfreeze' ? '' : ' Nothing has changed yet.';
  return `${voters.length} of ${quorum} guardians have voted to ${action.replace('_user', ' that user of')} ${name}.${so}`;
}

/** It fails when the guard has changed and the account has not, or when the act counted nowhere. */
export function printOutcome(name: string, signed: Statement, outcome: Outcome, { json, copy }: ActOptions): void {
  const { tally, leased, account, ballots = [], unchanged } = outcome;
  const isKept = tally && !unchanged;
  const isPartial = !tally?.met && !leased && (isKept || Boolean(account?.votes));
  const todo = account?.done === false && !(isPartial && (account.votes || ballots.length > 0)) && account.todo;
  if (todo && !isPartial) process.exitCode = 1;
  // With no guard to keep a signature that could not be sent, the guardian hands it on.
  const statement = todo && copy !== undefined && ballots.length > 0 ? signed : undefined;
  if (json) {
    const lease = leased && { lease_until: leased.lease.expires, receipt: leased.receipt };
    printJson({ name, ...tally, ...lease, account, statement });
  } else if (statement) printJson(statement);
  else {
    const until = account?.live_until ? ` until ${account.live_until}` : '';
    const lines = [guardText(name, outcome), account?.done && `Its account is ${account.state}${until}.`];
    if (isPartial && !isKept) lines.push(account?.todo);
    for (const line of lines) if (line) print(visible(line));
  }
  if (todo) warn(visible(`mandate: ${todo}`));
  if (statement) warn('Or give the vote above to anyone with gas, for `mandate submit` with the same --copy.');
}

/** With no name given, the first key here that is a guardian's. */
async function signerFor(home: Home, desk: Desk, as: string | undefined): Promise<Signer | undefined> {
  if (as !== undefined) return signerNamed(home, as);
  const { mandate } = await desk.read();
  const ofAccount = mandate.chain && (await (await loadChain()).guardianIn(home, mandate));
  const member = (await home.keys.list()).find(({ did }) => mandate.guardians.members.includes(did));
  return ofAccount ?? (member && (await home.keys.signer(member.name)));
}

export async function actAsGuardian(
  home: Home,
  name: string,
  motion: Motion | 'renew',
  options: ActOptions,
  open = deskFor,
): Promise<void> {
  const [{ act, draft }, desk] = await Promise.all([loadActs(), open(home, name, options)]);
  const place = placeOf(home, options);
  if (options.ballot) return printJson(await draft(desk, motion, place));
  const outcome = await act(place, desk, motion, await signerFor(home, desk, options.as));
  printOutcome(name, outcome.signed, outcome, options);
}

const descriptions: Readonly<Record<GuardianAction, string>> = {
  renew: 'Lease a mandate, and its account, for one more heartbeat',
  freeze: 'Vote to stop a mandate, and its account, until it is thawed',
  unfreeze: 'Vote to thaw a frozen mandate and its account',
  revoke: "Vote to end a mandate for good, for its agent's key, and its account",
};

function motionOf(action: GuardianAction, { user }: ActOptions): Motion | 'renew' {
  if (action === 'renew') return action;
  return user === undefined || action === 'revoke' ? { action } : { action: `${action}_user`, user };
}

export function addActs(
  parent: Command,
  prefix: string,
  withOptions: (command: Command) => Command,
  open = deskFor,
): void {
  for (const [action, description] of Object.entries(descriptions) as [GuardianAction, string][]) {
    const command = withOptions(parent.command(`${action} <name>`).description(description))
      .option('--json', 'print JSON')
      .action((name: string, options: ActOptions) =>
        withHome((home) => actAsGuardian(home, name, motionOf(action, options), options, open)),
      );
    if (action.endsWith('freeze'))
      command.addOption(new Option('--user <value>', 'only the calls for one end user').conflicts('copy'));
    examples(command, [`${prefix} ${action} payouts --as alice`]);
  }
}
