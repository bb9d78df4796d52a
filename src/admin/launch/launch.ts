import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { realPath } from '../../core/index.js';
import { type CallRequest, Failure, InputError, quoted, Refusal } from '../../core/operation/index.js';
import { randomHex } from '../../core/pure.js';
import { defencesOf } from '../../defences/index.js';
import { isUnnamed } from '../../doors/hooks/relayed.js';
import { readTerms } from '../../services/fetch/exits.js';
import { openLocalGuard } from '../../services/guard.js';
import type { Home } from '../../services/home/open.js';
import { sourceFileOf } from '../../services/issuing/source.js';
import { isLocal } from '../../services/sandbox/egress.js';
import { loadEngine } from '../../services/sandbox/engine.js';
import { runInForeground } from '../../services/sandbox/run.js';
import { beginLaunch } from '../../services/snapshots/launch.js';
import { clients, type Place } from '../clients.js';
import { ownLauncher } from '../launcher.js';
import { deskPort, openDesk } from './desk.js';
import { agentNamed, furnish, mountsOfProgram, ownFolderOf } from './furnish.js';
import { ensureMandate, keepMemo, readMemo } from './mandate.js';
import { Offers, type Person } from './offers.js';
import { findProgram, leadsInto, leaveProject, projectAt, refuseGuardWithin } from './project.js';
import { describeReach } from './reach.js';
import { chooseAccess, refuseCommandsWithin, servicesFor } from './services.js';

export interface LaunchOptions {
  readonly home: Home;
  readonly command: readonly string[];
  /** Default: the project's own. */
  readonly mandate?: string;
  /** How long to hold a request while a person decides, in milliseconds. */
  readonly wait: number;
  readonly person: Person;
}

/** Runs a whole agent sealed, and resolves to its exit status. It changes this process's folder and environment. */
export async function launch({ home, command: given, mandate: named, wait, person }: LaunchOptions): Promise<number> {
  if (process.platform !== 'linux')
    throw new Failure(
      'no_sandbox',
      'Nothing was started: a launch needs Linux or WSL 2. `mandate install` works here.',
    );
  const cwd = realPath('.');
  const project = projectAt(cwd, home.path);
  const [name = '', ...words] = given;
  const program = findProgram(name, cwd, process.env.PATH);
  if (!program) throw new InputError(`There is no program ${quoted(name)} to run.`);
  await loadEngine('bubblewrap');
  refuseGuardWithin([project.folder]);

  const place: Place = {
    user: realPath(homedir()),
    project: project.folder,
    env: { ...process.env },
    platform: 'linux',
  };
  const empty = join(project.kept, 'empty');
  mkdirSync(empty, { recursive: true, mode: 0o700 });
  process.chdir(empty);
  let taken = leaveProject([project.folder]);
  let tell = (message: string): void => person.say(`mandate: ${message}`);

  const memo = readMemo(project);
  const offers = new Offers(person, memo);
  const agent = agentNamed(name);
  const mandate = named ?? project.name;
  const declared = named && Object.values((await readTerms({ home, mandate })).chain[0].services ?? {});
  const accesses = (agent?.accesses(ownFolderOf(agent, place), place) ?? []).filter(
    ({ variable }) => !declared || declared.some(({ credential }) => credential?.variable === variable),
  );
  const access = chooseAccess(accesses, home.path, (message) => tell(message));
  if (!named) await ensureMandate(home, project, await servicesFor(home.path, project.folder, access, offers), memo);
  const { chain, stopped } = await readTerms({ home, mandate });
  if (stopped) throw new Refusal(stopped);
  const { write = [], hosts = [], env: passed = [] } = chain[0].sandbox ?? {};
  const writable = [...new Set([project.folder, ...write])];
  refuseGuardWithin(writable);
  taken = { ...leaveProject(writable), ...taken };
  refuseCommandsWithin(chain, home.path, writable);

  const placing = { place, launcher: ownLauncher(home.path), mandate, writable, port: deskPort };
  const { extras = {}, servers = [] } = agent
    ? await furnish({ ...placing, agent, access, wait, kept: project.kept, accepts: offers.accepts.bind(offers) })
    : {};
  offers.refuseUnknown();
  keepMemo(project, memo);
  if (agent && !access) {
    const remedy = named
      ? `give ${named} a service for its model`
      : 'log in with it outside a launch, or set its API key';
    tell(`${clients[agent.client].label} has no credential for a model here. If it needs one, ${remedy}.`);
  }

  const guard = await openLocalGuard(
    { home, mandate },
    defencesOf({ seal: hosts.some(isLocal) ? 'with-local-ports' : 'whole' }),
  );
  // Only the command line is known to be the user's. The session is never clean, as nothing inside need report what it reads.
  const session = guard.session({ id: `launch-${randomHex(8)}`, prompt: words.join(' '), untrusted: '' });
  await session.open();
  const passes = (request: CallRequest): boolean =>
    isUnnamed(chain, request) ||
    (request.tool === 'WebFetch' && request.builtin === true && agent?.fetchesItself === true) ||
    servers.some(({ name: server, outside }) => outside && server === request.server);
  const desk = openDesk({ home, mandate, session, wait, folders: writable, passes }, servers, empty);
  const restored = Object.entries(taken).filter(([one]) => ['PATH', 'VIRTUAL_ENV', ...passed].includes(one));
  const logins = access?.credential ? { [access.variable]: access.credential } : {};
  const file = await sourceFileOf(home, chain[0].name);
  const task = await beginLaunch({
    home,
    mandate,
    project: project.folder,
    command: given,
    tell: (message) => tell(message),
  });
  try {
    return await runInForeground({
      ...{ home, mandate, cwd, wait, tell, engine: 'bubblewrap' },
      command: [leadsInto(program, writable) ? program : name, ...words],
      extras: {
        ...extras,
        mounts: [...mountsOfProgram(program, writable), ...(extras.mounts ?? [])],
        env: { ...Object.fromEntries(restored), ...extras.env },
        readOnly: task.unheld,
        ports: [{ port: deskPort, serve: desk.serve }],
      },
      async openBroker(options) {
        const { openBroker } = await import('../../doors/broker/broker.js');
        const broker = await openBroker({
          ...options,
          launch: { session: session.id, logins, dropped: agent?.dropped ?? [] },
        });
        const reach = { chain, environment: broker.environment, servers, left: offers.left, file };
        for (const line of describeReach(reach)) person.say(line);
        tell = options.tell ?? tell;
        return broker;
      },
    });
  } finally {
    await desk.close();
    for (const line of await task.end()) person.say(line);
  }
}
