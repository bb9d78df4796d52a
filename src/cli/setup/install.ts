import { dirname } from 'node:path';
import { clientNamed, clients } from '../../admin/clients.js';
import { applyChange, changesFile, type FileChange } from '../../admin/install/change.js';
import { fitOf } from '../../admin/install/fit.js';
import { couldBeCommitted } from '../../admin/install/git.js';
import { type InstallOptions, type InstallPlan, planInstall } from '../../admin/install/install.js';
import { personal, personalFile, planPersonal } from '../../admin/install/personal.js';
import { backupsIn } from '../../admin/install/records.js';
import { ownLauncher } from '../../admin/launcher.js';
import { gatewayIn } from '../../admin/servers.js';
import { mandateOf } from '../../core/index.js';
import { Failure } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import { issueMandate } from '../../services/issuing/issue.js';
import { readMandate, sourceFileOf } from '../../services/issuing/source.js';
import { statusOf } from '../../services/status/status.js';
import { print, warn } from '../io.js';
import { applyAll, type ChangeOptions, conclude, countOf, isAgreed, show } from './changes.js';
import { here, shortPath } from './place.js';

export interface InstallFlags extends ChangeOptions, Pick<InstallOptions, 'hooks' | 'skip'> {
  readonly client?: readonly string[];
  readonly server?: readonly string[];
}

/** The change to the personal mandate, once it is known that the result can be issued. */
async function planMandate(home: Home, { doors }: InstallPlan, isIssued: boolean): Promise<FileChange> {
  const file = (isIssued ? await sourceFileOf(home, personal.name) : undefined) ?? personalFile(home.path);
  // A person may have taken out the rules of a server that was there before.
  const due = doors.filter(({ server, isNew }) => isNew || server === undefined || !isIssued);
  const change = planPersonal(file, here().project, due);
  await readMandate({ text: change.after ?? '', folder: dirname(file) }, home.clock());
  return change;
}

function* advice(home: Home, made: readonly FileChange[]): Generator<string> {
  for (const { client, steps } of made) {
    const afterHook = client && clients[client].afterHook;
    if (
      afterHook &&
      steps.some(({ server, action }) => server === undefined && action !== 'keep' && action !== 'leave')
    )
      yield afterHook;
  }
  const records = made.flatMap(({ record }) => record ?? []);
  const mayLogIn = records.flatMap(({ entries }) => entries).map(({ after }) => gatewayIn(after));
  if (
    mayLogIn.some(
      (gateway) => gateway?.url && !/authorization/i.test([...gateway.headers, ...gateway.headersFrom].join()),
    )
  )
    yield 'A remote server that needs OAuth opens its login page once more, and the gateway then keeps the token.';
  const shared = records.filter(({ location }) => location.scope === 'project' && couldBeCommitted(location.file));
  if (shared.length > 0)
    yield `Do not commit these changes, which name paths of this machine: ${shared.map(({ location }) => shortPath(location.file)).join(', ')}.`;
  if (process.env.MANDATE_DATABASE_URL) yield 'Each client must pass MANDATE_DATABASE_URL on to its servers and hooks.';
  if (ownLauncher(home.path).script.includes('/_npx/'))
    yield "The settings name a copy in npx's cache, which npm may clear. Install the package for good, then install again.";
}

async function refuseIfStopped(home: Home, name: string): Promise<void> {
  const { state, reason } = await statusOf(home, name);
  if (state !== 'live') throw new Failure(state, `${reason} Every call would be refused, so no settings were changed.`);
}

export async function install(home: Home, mandate: string | undefined, flags: InstallFlags): Promise<void> {
  const fit = mandate === undefined ? personal : fitOf(await mandateOf(home, mandate));
  const options = { ...flags, mandate, clients: flags.client?.map(clientNamed), servers: flags.server };
  const plan = planInstall({ place: here(), launcher: ownLauncher(home.path), options, fit });
  const { changes, problems } = plan;
  const isIssued = mandate !== undefined || (await home.store.logs()).includes(personal.name);
  const own = mandate === undefined && plan.doors.length > 0 ? await planMandate(home, plan, isIssued) : undefined;
  const issues = own !== undefined && (changesFile(own) || !isIssued);
  const all = own && (own.steps.length > 0 || changesFile(own)) ? [...changes, own] : changes;
  const say = flags.json ? () => {} : print;
  show(all, flags);
  const made: FileChange[] = [];
  if (changes.length === 0 && problems.length === 0) {
    warn('mandate: found no MCP server and no coding agent to guard. `mandate install --help` lists the clients.');
    process.exitCode = 1;
  } else if (!issues && !changes.some(changesFile)) say('Nothing to change.');
  else if (await isAgreed(flags)) {
    if (own && changesFile(own)) {
      applyChange(home.path, own);
      made.push(own);
    }
    if (issues)
      say(`Issued ${fit.name}, valid until ${(await issueMandate(home, own)).scope.valid_until.slice(0, 10)}.`);
    if (plan.doors.length > 0) await refuseIfStopped(home, fit.name);
    const written = applyAll(home.path, changes, problems);
    made.push(...written);
    if (written.length > 0) {
      say(
        `Changed ${countOf(written)}. Copies are in ${shortPath(backupsIn(home.path))}; \`mandate uninstall\` undoes it.`,
      );
      for (const line of advice(home, written)) say(line);
      say('Next: restart your clients, and run `mandate doctor`.');
    }
  }
  conclude(all, made, problems, flags);
}
