// What an agent finds inside: its program, its user's settings and history, the guard's hooks and its servers.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { realPath } from '../../core/index.js';
import { InputError, type JsonObject, quoted } from '../../core/operation/index.js';
import { needsCurl, thinSettings } from '../../doors/hooks/thin.js';
import type { Extras, Mount } from '../../services/sandbox/layout.js';
import { type Place, settingsFiles } from '../clients.js';
import { startsGuard, withoutHooks } from '../hooks.js';
import { withValue } from '../settings/values.js';
import { type Problem, readSettings, type Settings } from '../survey.js';
import type { Access, Agent } from './agents/agent.js';
import { claude } from './agents/claude.js';
import { codex } from './agents/codex.js';
import { gemini } from './agents/gemini.js';
import { hookAddress } from './desk.js';
import { PrivateFolder } from './private-folder.js';
import { findProgram, leadsInto } from './project.js';
import { type Placed, type Placing, placeServers } from './servers.js';
import { settingsText, withoutSecrets } from './settings.js';

const agents = new Map(Object.entries({ claude, codex, gemini }));

export const agentNamed = (program: string): Agent | undefined => agents.get(basename(program));

export function ownFolderOf({ client }: Agent, place: Place): string {
  return dirname(settingsFiles(place, [client]).find(({ hooks }) => hooks === 'ours')?.file ?? '');
}

/** A program is mostly a link to where it was installed, and needs the packages beside it there. */
export function mountsOfProgram(program: string, writable: readonly string[]): Mount[] {
  const real = realPath(program);
  if (leadsInto(program, writable) || real.startsWith('/usr/')) return [];
  const tree = /^(.*?\/node_modules|.*\/(?:pipx\/venvs|uv\/tools)\/[^/]+)\//.exec(real)?.[1];
  return [{ path: tree ?? real }];
}

export interface Furnishing extends Placing {
  readonly agent: Agent;
  readonly access: Access | undefined;
  /** The project's folder in the guard's home. */
  readonly kept: string;
  readonly wait: number;
}

/** An installed hook would start a guard inside, where there is no home for it, and block every call. */
function shownInside({ file, value }: Settings, servers: readonly Placed[]): JsonObject {
  return servers
    .filter((server) => server.file === file)
    .reduce(
      (sofar, { path, inside }) => withValue(sofar, path, inside),
      withoutSecrets(withoutHooks(value, startsGuard)),
    );
}

/** A file is copied, since a mount on it would stay behind in the private folder. */
function share(name: string, own: string, folder: PrivateFolder, inside: string, writable: readonly string[]): Mount[] {
  const from = join(own, name);
  if (!existsSync(from) || leadsInto(from, writable)) return [];
  if (statSync(from).isFile()) {
    folder.update(name, from);
    return [];
  }
  folder.makeFolder(name);
  return [{ path: join(inside, name), from }];
}

export async function furnish(furnishing: Furnishing): Promise<{ extras: Extras; servers: Placed[] }> {
  const { agent, access, place, writable, wait } = furnishing;
  if (needsCurl(agent.client) && !findProgram('curl', '/', process.env.PATH))
    throw new InputError("Nothing was started: this agent's hooks need curl. Install it, as with `apt install curl`.");
  const problems: Problem[] = [];
  const all = readSettings(settingsFiles(place, [agent.client]), problems);
  for (const { file, cause } of problems)
    throw new InputError(`Nothing was started: ${quoted(file, 4096)} cannot be read, since ${cause}.`);
  const servers = await placeServers(all, furnishing);

  const [own, inside] = [ownFolderOf(agent, place), join(place.user, agent.folder)];
  const folder = new PrivateFolder(join(furnishing.kept, agent.client));
  const hooks = { ...thinSettings(agent.client, { url: hookAddress(agent.client), wait }) } as JsonObject;
  const ofUser = (name: string): JsonObject => {
    const settings = all.find(({ file }) => file === join(own, name));
    return settings ? shownInside(settings, servers) : {};
  };
  const { files, env } = agent.prepare({
    ...{ place, own, folder, hooks, access, settingsIn: ofUser },
    servers: Object.fromEntries(servers.map(({ key, inside: entry }) => [key, entry])),
  });
  // Claude Code is given its servers in a file of their own, and the sandbox shows `.mcp.json` without its tokens.
  const ofProject = all.filter(({ scope, file }) => scope === 'project' && basename(file) !== '.mcp.json');
  const rewritten = ofProject.flatMap((settings) => {
    const shown = shownInside(settings, servers);
    return isDeepStrictEqual(shown, settings.value)
      ? []
      : [[realPath(settings.file), settingsText(settings.file, shown)]];
  });
  for (const name of agent.history(own, place)) folder.update(name, join(own, name));
  const skills = join(place.user, '.agents/skills');
  const mounts: Mount[] = [
    { path: inside, from: folder.path, writable: true },
    ...agent.shared.flatMap((name) => share(name, own, folder, inside, writable)),
    ...(existsSync(skills) && !leadsInto(skills, writable) ? [{ path: skills }] : []),
  ];
  return { extras: { mounts, files: { ...Object.fromEntries(rewritten), ...files }, env }, servers };
}
