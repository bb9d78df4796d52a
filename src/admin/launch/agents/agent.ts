import { existsSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Json, JsonObject } from '../../../core/operation/index.js';
import type { HostName } from '../../../doors/hooks/hosts.js';
import type { ClientName, Place } from '../../clients.js';
import type { Login } from '../login.js';
import type { PrivateFolder } from '../private-folder.js';

/** One way in which an agent may reach its model. */
export interface Access {
  /** The name of the service, and of the ready service that it is. */
  readonly service: string;
  readonly variable: string;
  readonly header?: string;
  readonly upstream?: string;
  /** Where the credential is when neither the environment nor the guard's home has it. */
  readonly key?: string;
  readonly login?: Login;
}

export interface Setting {
  readonly place: Place;
  /** The agent's folder outside. */
  readonly own: string;
  readonly folder: PrivateFolder;
  /** A file of the user's settings, with no secret and with the servers as they are reached inside. */
  settingsIn(name: string): JsonObject;
  readonly hooks: JsonObject;
  /** Every server's entry for inside, by its key. */
  readonly servers: JsonObject;
  readonly access: Access | undefined;
}

/** What it takes to run one agent sealed, as its user has set it up. */
export interface Agent {
  readonly client: ClientName & HostName;
  /** Its folder's name in the home folder. */
  readonly folder: string;
  /** The user's instructions, skills and the like in that folder, which are shown inside. */
  readonly shared: readonly string[];
  /** Hosts to which it reports by itself. */
  readonly dropped: readonly string[];
  /** Whether it reads pages by requests of its own, which the broker then judges. */
  readonly fetchesItself?: true;
  /** In the order in which the agent itself would choose. */
  accesses(own: string, place: Place): Access[];
  /** The files of this project's conversations, relative to the agent's folder. */
  history(own: string, place: Place): string[];
  /** Fills the private folder, and gives the further files and variables that the sandbox needs. */
  prepare(setting: Setting): { files?: Record<string, string>; env: Record<string, string> };
}

export const textOf = (value: Json | undefined): string | undefined =>
  typeof value === 'string' && value.trim() !== '' ? value.trim() : undefined;

export const picked = (object: Readonly<Record<string, unknown>>, names: RegExp): JsonObject =>
  Object.fromEntries(Object.entries(object).filter(([name]) => names.test(name))) as JsonObject;

/** The regular files below a folder, relative to `own`. */
export function filesBelow(own: string, name: string): string[] {
  if (!existsSync(join(own, name))) return [];
  const entries = readdirSync(join(own, name), { recursive: true, withFileTypes: true });
  return entries.flatMap((entry) => (entry.isFile() ? relative(own, join(entry.parentPath, entry.name)) : []));
}
