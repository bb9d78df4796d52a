// The guard's hook within a coding agent's settings.

import { isJsonList, isJsonObject, type Json, type JsonObject } from '../core/operation/index.js';
import { type HostName, hostNames } from '../doors/hooks/hosts.js';
import { hookSettings } from '../doors/hooks/settings.js';
import type { Launcher } from './launcher.js';
import { listIn, objectIn, withFilled } from './settings/values.js';

export interface Hook {
  readonly event: string;
  readonly command: string;
  readonly mandate: string;
  /** Limits the hook to some tools. */
  readonly matcher?: Json;
  /** Whether install wrote it, and not a person. */
  readonly isInstalled: boolean;
}

const hookPattern = new RegExp(`mandate(?:\\.js)?["']? hook (?:${hostNames.join('|')}) ["']?([\\w./-]+)`);

function hookIn(handler: Json): Omit<Hook, 'event'> | undefined {
  const { command } = objectIn(handler);
  const mandate = typeof command === 'string' ? hookPattern.exec(command)?.[1] : undefined;
  if (typeof command !== 'string' || mandate === undefined) return undefined;
  return { command, mandate, isInstalled: command.startsWith('MANDATE_HOME=') };
}

/** Cursor and Copilot list their handlers directly, and a plugin of OpenCode is a list. Other hosts have groups. */
const handlersOf = (group: Json): readonly Json[] =>
  isJsonList(group) ? group : objectIn(group).hooks ? listIn(objectIn(group).hooks) : [group];

export function hooksIn(settings: JsonObject): Hook[] {
  return Object.entries({ ...objectIn(settings, 'hooks'), plugin: listIn(settings.plugin) }).flatMap(
    ([event, groups]) =>
      listIn(groups).flatMap((group) =>
        handlersOf(group).flatMap((handler) => {
          const hook = hookIn(handler);
          return hook ? { ...hook, event, matcher: objectIn(group).matcher } : [];
        }),
      ),
  );
}

/** A person may change how long calls are held. */
export const untimed = (command: string): string => command.replace(/ --(wait|hold) \w+/g, '');

export function hookSettingsFor(host: HostName, mandate: string, { node, script, home }: Launcher): JsonObject {
  return { ...hookSettings(host, mandate, { command: [node, script], home }).settings } as JsonObject;
}

/** Ours go last, because Codex knows the hooks that a person has trusted by their position. */
export function withHooks(settings: JsonObject, added: JsonObject): JsonObject {
  if (added.plugin) return { ...settings, plugin: [...listIn(settings.plugin), ...listIn(added.plugin)] };
  const events = Object.entries(objectIn(added, 'hooks')).map(([event, groups]) => [
    event,
    [...listIn(objectIn(settings, 'hooks')[event]), ...listIn(groups)],
  ]);
  return { ...added, ...settings, hooks: { ...objectIn(settings, 'hooks'), ...Object.fromEntries(events) } };
}

const wasInstalled = (handler: Json): boolean => hookIn(handler)?.isInstalled === true;

/** Whether a handler starts the guard, whoever wrote it. */
export const startsGuard = (handler: Json): boolean =>
  hookIn(handler) !== undefined || /hook\.cjs["']? hook /.test(String(objectIn(handler).command));

/** Takes out the hooks that install wrote, or others of ours, and the lists that held nothing else. */
export function withoutHooks(settings: JsonObject, isOurs = wasInstalled): JsonObject {
  const plugin = listIn(settings.plugin).filter((one) => !handlersOf(one).some(isOurs));
  if (plugin.length < listIn(settings.plugin).length) return withFilled(settings, { plugin });
  const hooks = objectIn(settings, 'hooks');
  const events = Object.keys(hooks).filter((event) => listIn(hooks[event]).flatMap(handlersOf).some(isOurs));
  if (events.length === 0) return settings;
  const othersIn = (group: Json): Json[] => {
    const others = handlersOf(group).filter((handler) => !isOurs(handler));
    if (others.length === handlersOf(group).length) return [group];
    return others.length > 0 && isJsonObject(group) ? [{ ...group, hooks: others }] : [];
  };
  const left = events.map((event) => [event, listIn(hooks[event]).flatMap(othersIn)]);
  return withFilled(settings, { hooks: withFilled(hooks, Object.fromEntries(left)) });
}
