import { isDeepStrictEqual } from 'node:util';
import { mandateOf } from '../../core/index.js';
import { messageOf } from '../../core/operation/index.js';
import { listPins } from '../../defences/provenance/state/pins.js';
import { isWithin } from '../../defences/shell/reading/pattern.js';
import type { HostName } from '../../doors/hooks/hosts.js';
import { hookCommand } from '../../doors/hooks/settings.js';
import type { Home } from '../../services/home/open.js';
import { type ClientName, clients, namesIn, type Place } from '../clients.js';
import { type Hook, hookSettingsFor, hooksIn, untimed } from '../hooks.js';
import { isShared, keepsCopies } from '../install/copies.js';
import { readRecord } from '../install/records.js';
import type { Selection } from '../install/uninstall.js';
import { obstacleTo } from '../install/wrap.js';
import { ownLauncher } from '../launcher.js';
import { commandOf, gatewayIn, isDisabled, type Server, serversIn, shownAddress } from '../servers.js';
import { parseSettings } from '../settings/rewrite.js';
import { objectIn } from '../settings/values.js';
import { isInUse, type Settings } from '../survey.js';
import type { Finding } from './finding.js';
import { launchOf } from './launch.js';
import { beforeTool, probeHook } from './probe-hook.js';
import { LoginNeeded, probeServer } from './probe-server.js';
import { prove } from './proof.js';
import { hookRoutes, serverRoutes, unguardedRoute } from './routes.js';

export interface Examination {
  readonly home: Home;
  readonly place: Place;
  readonly selection: Selection;
  /** How long a door may take to answer, in milliseconds. */
  readonly patience: number;
}

export interface Check {
  readonly subject: string;
  run(): Promise<Finding[]>;
}

type Report = (level: Finding['level'], message: string, receipt?: number) => Finding;

function reporter(subject: string, file?: string, mandate?: string): Report {
  return (level, message, receipt) => ({ topic: 'door', level, subject, message, mandate, file, receipt });
}

const notOurs = "It comes from the project's files and not from install, so doctor does not run it.";

async function checkServer(settings: Settings, server: Server, subject: string, exam: Examination): Promise<Finding[]> {
  const { home, place, patience } = exam;
  const { client, file, scope } = settings;
  const { entry, name } = server;
  const gateway = gatewayIn(entry);
  const report = reporter(subject, file, gateway?.mandate);
  if (!gateway) {
    const obstacle = obstacleTo(entry, ownLauncher(home.path));
    const advice = obstacle ? `Install cannot wrap it: ${obstacle}.` : '`mandate install` wraps it.';
    const isLearning = /mandate(\.js)? learn /.test(commandOf(entry).join(' '));
    const message = isLearning
      ? '`mandate learn` records its calls, and refuses none.'
      : `It goes around the gateway. ${advice}`;
    return [report('warn', message), unguardedRoute(subject, 'everything that it returns')];
  }
  // A clone could otherwise have its own program run by giving it the gateway's arguments.
  const isKnown =
    scope === 'user' || readRecord(home.path, file)?.entries.some(({ after }) => isDeepStrictEqual(after, entry));
  if (!isKnown) return [report('warn', `Not proved. ${notOurs}`)];
  try {
    const mandate = await mandateOf(home, gateway.mandate);
    const { unfilled, ...launch } = launchOf(client, entry, place);
    if (unfilled) return [report('warn', `Not proved: it needs ${unfilled}, which has no value here.`)];
    const { answer, receipt } = await prove(home, mandate.name, (nonce) => probeServer(launch, nonce, patience));
    const { length } = answer.tools;
    const pins = await home.journal(mandate.name).read(listPins);
    const withheld = pins.flatMap((pin) =>
      pin.changed && pin.server === gateway.server && !answer.tools.includes(pin.tool) ? pin.tool : [],
    );
    const hasReader = commandOf(entry).includes('--reader');
    return [
      report(
        'ok',
        `A test call was refused, and the agent sees ${length} ${length === 1 ? 'tool' : 'tools'}.`,
        receipt,
      ),
      ...(length === 0 && answer.capabilities.tools ? [report('warn', 'None of its tools is in scope.')] : []),
      ...(gateway.server === name || !clients[client].host
        ? []
        : [
            report(
              'warn',
              `The hook knows it as ${name} and the gateway's --server does not, so a call is asked and charged twice.`,
            ),
          ]),
      ...(withheld.length > 0
        ? [
            report(
              'warn',
              `It has changed ${withheld.join(', ')}, which the agent cannot use until you accept that. See \`mandate tools list ${mandate.name}\`.`,
            ),
          ]
        : []),
      ...serverRoutes(subject, mandate, { ...answer, server: gateway.server, hasReader }),
    ];
  } catch (error) {
    if (!(error instanceof LoginNeeded)) return [report('fail', messageOf(error))];
    return [report('warn', `Not proved: it needs a login. Run \`mandate login ${shownAddress(gateway.url ?? '')}\`.`)];
  }
}

/** Ways in which a hook that answers well still lets calls by. */
function* gapsOf(host: HostName, hooks: readonly Hook[], all: readonly Settings[], home: Home): Generator<string> {
  for (const { event, matcher } of hooksIn(hookSettingsFor(host, 'any', ownLauncher(home.path)))) {
    const found = hooks.filter((hook) => hook.event === event);
    const takesAll = (hook: Hook): boolean => [undefined, '', '*', '.*', matcher].includes(hook.matcher);
    if (found.length === 0) yield `The event ${event} has no hook.`;
    else if (!found.some(takesAll)) yield `A matcher keeps some of ${event} from the hook.`;
  }
  if (!hooks.every(({ command }) => /\|\|\s*exit 2\s*$/.test(command)))
    yield 'Its command lacks `|| exit 2`, so the host would run a tool after a crash.';
  for (const { file, value } of all) {
    const features = objectIn(value, 'features');
    const switches = [objectIn(value, 'hooksConfig').enabled, features.hooks, features.codex_hooks];
    const isListed = JSON.stringify(objectIn(value, 'hooksConfig').disabled ?? []).includes('proof-of-mandate');
    if (value.disableAllHooks === true || switches.includes(false) || isListed) yield `${file} switches the hook off.`;
  }
}

function codexTrusts(all: readonly Settings[], { project }: Place): boolean {
  const projects = objectIn(all.find(({ scope }) => scope === 'user')?.value, 'projects');
  return Object.keys(projects).some(
    (folder) => isWithin(project, folder) && objectIn(projects, folder).trust_level === 'trusted',
  );
}

async function checkHook(
  settings: Settings,
  all: readonly Settings[],
  subject: string,
  exam: Examination,
): Promise<Finding[]> {
  const { home, place, patience } = exam;
  const { client, file, scope, value } = settings;
  const { host = 'claude-code', afterHook } = clients[client];
  const hooks = hooksIn(value);
  const { command, mandate: name } = hooks.find(({ event }) => event === beforeTool[host]) ?? (hooks[0] as Hook);
  const report = reporter(subject, file, name);
  const gaps = [...gapsOf(host, hooks, all, home)].map((gap) => report('fail', gap));
  if (client === 'codex' && scope === 'project' && !codexTrusts(all, place))
    gaps.push(report('fail', 'Codex ignores it until you trust this project there.'));
  const recorded = hooksIn(parseSettings(file, readRecord(home.path, file)?.written ?? '')).map((hook) => hook.command);
  const known = [...recorded, hookCommand(host, name), hookCommand(host, name, { home: home.path })];
  if (scope !== 'user' && !known.map(untimed).includes(untimed(command)))
    return [report('warn', `Not proved. ${notOurs}`), ...gaps];
  try {
    const mandate = await mandateOf(home, name);
    const { receipt } = await prove(home, name, (nonce) => probeHook(host, command, place, nonce, patience));
    return [
      ...(gaps.length > 0 ? gaps : [report('ok', 'A test call was refused.', receipt)]),
      ...(afterHook ? [report('note', afterHook)] : []),
      ...hookRoutes(subject, mandate),
    ];
  } catch (error) {
    return [report('fail', messageOf(error)), ...gaps];
  }
}

/** What a client does that neither a gateway nor a hook sees. */
function aroundTheGuard(client: ClientName, own: readonly Settings[], place: Place): Finding[] {
  const { label, host, extensions } = clients[client];
  const hooked = own.filter(({ value }) => hooksIn(value).length > 0);
  const subject = `${label}, hook`;
  if (hooked.length > 1)
    return [reporter(subject)('warn', `It is in ${hooked.map(({ file }) => file).join(' and ')}. Keep one.`)];
  if (hooked.length > 0) return [];
  const added = extensions ? namesIn(extensions(place)).filter((name) => !/^\.|\.json$/.test(name)) : [];
  return [
    host
      ? reporter(subject)('warn', 'There is none here, so its shell, file and web tools go around the guard.')
      : reporter(label)(
          'note',
          client === 'vscode'
            ? "Only Copilot's hook covers its built-in tools: `mandate install --client copilot`."
            : 'Its built-in tools and connectors go around the guard, which has no hook for it.',
        ),
    ...(added.length > 0
      ? [reporter(label)('warn', `Servers that these extensions bring go around the guard: ${added.join(', ')}.`)]
      : []),
    unguardedRoute(label, 'what its built-in tools read'),
  ];
}

export function doorChecks(client: ClientName, all: readonly Settings[], exam: Examination): Check[] {
  const { place, selection } = exam;
  const { label, host } = clients[client];
  const own = all.filter((settings) => settings.client === client);
  const isChosen = (mandate: string | undefined): boolean =>
    (mandate ?? selection.mandate) === (selection.mandate ?? mandate);
  const copied = own
    .filter(keepsCopies)
    .flatMap((settings) => serversIn(settings, settings.value, place.project))
    .flatMap(({ key, path }) => (path[0] === 'projects' ? key : []));
  const checks: Check[] = [];
  for (const settings of own) {
    for (const server of serversIn(settings, settings.value, place.project)) {
      const subject = `${label}, ${server.key}`;
      if (isShared(settings) && copied.includes(server.key)) continue;
      if (isDisabled(server.entry) || selection.servers?.includes(server.key) === false) continue;
      if (isChosen(gatewayIn(server.entry)?.mandate))
        checks.push({ subject, run: () => checkServer(settings, server, subject, exam) });
    }
    const [hook] = host && settings.hooks && !selection.servers ? hooksIn(settings.value) : [];
    const subject = `${label}, hook`;
    if (hook && isChosen(hook.mandate)) checks.push({ subject, run: () => checkHook(settings, own, subject, exam) });
  }
  if (!selection.servers && isInUse(own, place))
    checks.push({ subject: label, run: async () => aroundTheGuard(client, own, place) });
  return checks;
}
