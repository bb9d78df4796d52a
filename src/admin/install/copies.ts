// A `.mcp.json` under version control stays as it is. Claude Code prefers a server of the same name among the user's
// own settings for that project, so install guards a copy there.
import type { JsonObject } from '../../core/operation/index.js';
import type { Place } from '../clients.js';
import { gatewayIn, isDisabled, type Server, serversIn } from '../servers.js';
import { listIn, objectIn, without, withValue } from '../settings/values.js';
import type { Settings } from '../survey.js';
import { isTracked, repositoryOf } from './git.js';

export const keepsCopies = ({ client, scope, servers }: Settings): boolean =>
  client === 'claude-code' && scope === 'user' && servers !== undefined;

export const isShared = ({ client, scope, servers, text, file }: Settings): boolean =>
  client === 'claude-code' && scope === 'project' && servers !== undefined && text !== undefined && isTracked(file);

/** The servers of the shared file, each at the path of its copy. One that the user has turned down gets none. */
export function copiesFor(all: readonly Settings[], { project }: Place): Server[] {
  const shared = all.find(isShared);
  if (!shared) return [];
  const root = repositoryOf(project) ?? project;
  const declined = all
    .flatMap(({ value }) => [value, objectIn(value, 'projects', root)])
    .flatMap(({ disabledMcpjsonServers }) => listIn(disabledMcpjsonServers));
  return serversIn(shared, shared.value)
    .filter(({ key, entry }) => !declined.includes(key) && !isDisabled(entry) && !gatewayIn(entry))
    .map((server) => ({ ...server, path: ['projects', root, 'mcpServers', server.key] }));
}

export function withoutCopy(settings: JsonObject, path: readonly string[]): JsonObject {
  const parent = path.slice(0, -1);
  return withValue(settings, parent, without(objectIn(settings, ...parent), path.slice(-1)));
}
