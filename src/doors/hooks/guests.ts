// Cursor, VS Code and Copilot's CLI also run the hooks in Claude Code's settings, with events of their own.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isJsonList, isJsonObject, type JsonObject } from '../../core/operation/index.js';
import { ownCode } from '../../defences/shell/places.js';
import type { Guest, HookEvent, Host } from './event.js';
import { settingsIn } from './files.js';
import { copilot, copilotFolder } from './hosts/copilot.js';
import { cursor } from './hosts/cursor.js';

const guests = { cursor, copilot };

function guestIn(event: JsonObject): Guest | undefined {
  const [root] = isJsonList(event.workspace_roots) ? event.workspace_roots : [];
  if ('conversation_id' in event || 'cursor_version' in event)
    return { host: 'cursor', project: typeof root === 'string' ? root : undefined };
  const isCopilot = 'hookEventName' in event || ('timestamp' in event && !('permission_mode' in event));
  return isCopilot ? { host: 'copilot', project: typeof event.cwd === 'string' ? event.cwd : undefined } : undefined;
}

export function withGuests(host: Host): Host {
  const senderOf = (event?: HookEvent): Host => (event?.guest ? guests[event.guest.host] : host);
  return {
    ...host,
    read(event) {
      const guest = guestIn(event);
      return guest ? { ...guests[guest.host].read(event), guest } : host.read(event);
    },
    block: (reason, event) => senderOf(event).block(reason, event),
    pass: (event) => senderOf(event).pass(event),
  };
}

/** A host runs the hooks of all its files. The second would find an approval used up, and charge the call again. */
export function hasOwnHook({ host, project }: Guest, mandate: string): boolean {
  const { settingsFile, settings } = guests[host];
  const ofUser =
    host === 'cursor' ? join(homedir(), settingsFile) : join(copilotFolder(), 'hooks/proof-of-mandate.json');
  return [ofUser, ...(project ? [join(project, settingsFile)] : [])].map(settingsIn).some((found) => {
    const hooks = isJsonObject(found.hooks) ? found.hooks : {};
    const entriesFor = (event: string) => [hooks[event]].flat().filter(isJsonObject);
    const { command, timeout } =
      Object.keys(hooks)
        .flatMap(entriesFor)
        .find((entry) =>
          [ownCode, ` hook ${host} ${mandate} `].every((part) => String(entry.command).includes(part)),
        ) ?? {};
    if (typeof command !== 'string' || found.disableAllHooks || found.version !== 1) return false;
    return Object.entries(settings(command, Number(timeout)).hooks ?? {}).every(([event, [wanted]]) =>
      entriesFor(event).some((entry) => isDeepStrictEqual({ ...entry }, wanted)),
    );
  });
}
