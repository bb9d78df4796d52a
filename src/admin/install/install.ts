import { isDeepStrictEqual } from 'node:util';
import { InputError, isJsonList, isJsonObject, type JsonObject, masked, quoted } from '../../core/operation/index.js';
import { type ClientName, clients, isProject, type Place, settingsFiles } from '../clients.js';
import { hookSettingsFor, hooksIn, untimed, withHooks, withoutHooks } from '../hooks.js';
import type { Launcher } from '../launcher.js';
import { type Ready, readyFor } from '../ready.js';
import { commandOf, gatewayIn, type Server, serversIn, shownAddress, targetOf, urlOf } from '../servers.js';
import { rewriteSettings } from '../settings/rewrite.js';
import { objectIn, withValue } from '../settings/values.js';
import { forEachFile, isInUse, type Problem, readSettings, type Settings } from '../survey.js';
import type { FileChange, Step } from './change.js';
import { copiesFor, isShared, keepsCopies } from './copies.js';
import type { Fit } from './fit.js';
import { copyAt, readRecord } from './records.js';
import { type Selection, unguardedText } from './uninstall.js';
import { obstacleTo, repoint, unwrap, wrap } from './wrap.js';

export interface InstallOptions extends Selection {
  /** Keys of servers to leave alone. */
  readonly skip?: readonly string[];
  /** Whose settings get the hook. */
  readonly hooks: 'project' | 'user' | 'none';
}

export interface Installation {
  readonly place: Place;
  readonly launcher: Launcher;
  readonly options: InstallOptions;
  readonly fit: Fit;
}

/** A door under the mandate: a server, or else the hook in this project. */
export interface Door {
  readonly server?: string;
  readonly ready?: Ready;
  readonly isNew: boolean;
}

export interface InstallPlan {
  readonly changes: readonly FileChange[];
  readonly doors: readonly Door[];
  readonly problems: Problem[];
}

interface Outcome {
  readonly step: Step;
  readonly value?: JsonObject;
  readonly doors?: readonly Door[];
}

/** Only a mandate that the person names takes a door over from another. */
const mandateFor = (current: string, { options }: Installation): string => options.mandate ?? current;

/**
 * Tool definitions are pinned by server name, so a local and a remote server of one name, as GitHub's often are, would
 * have each other's tools withheld. Whichever is guarded later gets its client's name added.
 */
function distinctName(client: ClientName, { name, entry }: Server, all: readonly Settings[]): string {
  const isRemote = (each: JsonObject): boolean => (gatewayIn(each)?.url ?? urlOf(each)) !== undefined;
  const servers = all.flatMap((settings) => serversIn(settings, settings.value));
  const holder =
    servers.find((other) => gatewayIn(other.entry)?.server === name) ?? servers.find((other) => other.name === name);
  return !holder || isRemote(holder.entry) === isRemote(entry) ? name : `${name}-${client}`;
}

function planServer(client: ClientName, server: Server, all: readonly Settings[], installation: Installation): Outcome {
  const { place, launcher, options, fit } = installation;
  const { key, entry } = server;
  const step = (action: Step['action'], detail: string): Step => ({ server: key, action, detail });
  const gateway = gatewayIn(entry);
  if (gateway && !gateway.isInstalled) return { step: step('keep', `under ${gateway.mandate}, set up by hand`) };
  const name = gateway?.server ?? distinctName(client, server, all);
  const ready = readyFor(targetOf(entry), place);
  const doors = [...new Set([server.name, name])].map((each) => ({ server: each, ready, isNew: !gateway }));
  const isUncovered = !options.servers && !fit.coversServer(name, ready);
  if (gateway) {
    const mandate = isUncovered ? gateway.mandate : mandateFor(gateway.mandate, installation);
    const value = repoint(entry, mandate, launcher);
    const action = isDeepStrictEqual(value, entry) ? 'keep' : 'update';
    return { step: step(action, `under ${mandate}`), value, doors: mandate === fit.name ? doors : [] };
  }
  const obstacle = obstacleTo(entry, launcher);
  if (obstacle) return { step: step('leave', obstacle) };
  if (isUncovered) return { step: step('leave', `${fit.name} allows none of its tools. --server wraps it anyway`) };
  const value = wrap(client, { ...server, name }, fit.name, launcher, place);
  const target = masked(commandOf(entry)).join(' ') || shownAddress(urlOf(entry) ?? '');
  return { step: step('guard', target), value, doors };
}

function planHook(settings: Settings, all: readonly Settings[], installation: Installation): Outcome | undefined {
  const { place, launcher, options, fit } = installation;
  const { client, value, scope } = settings;
  const { host } = clients[client];
  if (!host || !settings.hooks || options.hooks === 'none' || options.servers) return undefined;
  const present = hooksIn(value);
  const [first] = present;
  if (first) {
    const mandate = fit.coversHooks ? mandateFor(first.mandate, installation) : first.mandate;
    if (!first.isInstalled) return { step: { action: 'keep', detail: `under ${first.mandate}, set up by hand` } };
    const wanted = hookSettingsFor(host, mandate, launcher);
    const isCurrent = hooksIn(wanted).every(({ event, command }) =>
      present.some(
        (hook) =>
          hook.event === event && hook.command !== untimed(hook.command) && untimed(hook.command) === untimed(command),
      ),
    );
    const doors = mandate === fit.name && isProject(place) ? [{ isNew: false }] : [];
    if (isCurrent) return { step: { action: 'keep', detail: `under ${mandate}` }, doors };
    return {
      step: { action: 'update', detail: `under ${mandate}` },
      value: withHooks(withoutHooks(value), wanted),
      doors,
    };
  }
  const isTarget = settings.hooks === 'ours' && scope === (isProject(place) ? options.hooks : 'user');
  const own = all.filter((each) => each.client === client);
  if (!isTarget || !(options.clients || isInUse(own, place))) return undefined;
  // A host runs the hooks of all its files, so a second one would ask and charge twice.
  const other = own.find((each) => hooksIn(each.value).length > 0);
  if (other && scope === 'project') return undefined;
  const leave = (detail: string): Outcome => ({ step: { action: 'leave', detail } });
  if (other) return leave(`${other.file} has it already. Uninstall that first`);
  if (!fit.coversHooks) return leave(`${fit.name} has no rules for a coding agent's own tools`);
  if (scope !== options.hooks) return leave('this folder is no project. Run install in one, or add --hooks user');
  const wanted = hookSettingsFor(host, fit.name, launcher);
  const events = hooksIn(wanted).map(({ event }) => event);
  if (!isJsonList(value.plugin ?? [])) throw new InputError('its "plugin" is not a list, as the client expects');
  if (!isJsonObject(value.hooks ?? {}) || events.some((event) => !isJsonList(objectIn(value, 'hooks')[event] ?? [])))
    throw new InputError('its "hooks" are not lists by event, as the client expects');
  return {
    step: { action: 'guard', detail: events.join(', ') },
    value: withHooks(value, wanted),
    doors: [{ isNew: true }],
  };
}

function planFile(settings: Settings, all: readonly Settings[], installation: Installation, doors: Door[]): FileChange {
  const { launcher, options, place } = installation;
  const { text: before, value: found, ...location } = settings;
  const { file, client } = location;
  const earlier = readRecord(launcher.home, file);
  const entries = [...(earlier?.entries ?? [])];
  const outcomes: Outcome[] = [];
  let value = found;
  const copies = (keepsCopies(settings) ? copiesFor(all, place) : []).filter(({ path, entry }) => {
    const made = copyAt(earlier, path);
    return Object.keys(objectIn(found, ...path)).length === 0 || (made && !isDeepStrictEqual(made.before, entry));
  });
  const isLeft = isShared(settings) && all.some(keepsCopies);
  const own = serversIn(settings, found, place.project).filter(
    ({ path, entry }) => !copies.some((copy) => isDeepStrictEqual(copy.path, path)) && (!isLeft || gatewayIn(entry)),
  );
  for (const server of [...own, ...copies]) {
    if (options.servers?.includes(server.key) === false || options.skip?.includes(server.key)) continue;
    const outcome = planServer(client, server, all, installation);
    outcomes.push(outcome);
    const after = outcome.value;
    if (!after || outcome.step.action === 'keep') continue;
    value = withValue(value, server.path, after);
    const gateway = gatewayIn(server.entry);
    const known = entries.find((entry) => isDeepStrictEqual(entry.after, server.entry))?.before;
    const copy = copies.includes(server) || copyAt(earlier, server.path) ? server.path : undefined;
    entries.push({ before: known ?? (gateway ? unwrap(client, server.entry, gateway) : server.entry), after, copy });
  }
  const hook = planHook({ ...settings, value }, all, installation);
  if (hook) outcomes.push(hook);
  value = hook?.value ?? value;
  const steps = outcomes.map(({ step }) => step);
  const after = value === found ? before : rewriteSettings(file, before ?? '', value);
  doors.push(...outcomes.flatMap((outcome) => outcome.doors ?? []));
  if (after === undefined || after === before) return { file, client, before, after, steps };
  const record = { location, original: unguardedText(settings, earlier), written: after, entries };
  return { file, client, before, after, steps, record };
}

/** Reads the settings and works out every change. It writes nothing. */
export function planInstall(installation: Installation): InstallPlan {
  const { place, options } = installation;
  const problems: Problem[] = [];
  const all = readSettings(settingsFiles(place, options.clients), problems);
  const keys = new Set(all.flatMap((each) => serversIn(each, each.value, place.project).map(({ key }) => key)));
  const unknown = [...(options.servers ?? []), ...(options.skip ?? [])].find((key) => !keys.has(key));
  if (unknown !== undefined && problems.length === 0)
    throw new InputError(
      `There is no server ${quoted(unknown)}. The settings have: ${[...keys].join(', ') || 'none'}.`,
    );
  const doors: Door[] = [];
  const changes = forEachFile(all, problems, (settings) => planFile(settings, all, installation, doors));
  return { changes: changes.filter(({ steps }) => steps.length > 0), doors, problems };
}
