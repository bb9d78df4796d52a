import { compile, type Service } from '../../../core/pure.js';
import type { Dialect } from '../http/dialect.js';
import type { Link } from '../protocol.js';
import { refusalOf } from './answers.js';
import { endpointOf, mightBeGit, notSmart } from './endpoint.js';
import { translateGit } from './translate.js';

/** Has git use HTTPS for SSH remotes. git takes one list of settings, so each service gives those of every forge. */
function remotesOverHttps({ chain }: Link): Record<string, string> {
  const [root] = chain();
  const isForge = (server: string, { protocol }: Service): boolean =>
    protocol === 'github' || (protocol === 'http' && compile(root).rulesMet('git fetch', { server }).allow.length > 0);
  const hosts = Object.entries(root.services ?? {})
    .filter(([server, service]) => isForge(server, service))
    .flatMap(([, { host }]) => host.filter((pattern) => !pattern.includes('*')));
  const settings = hosts.flatMap((host) => {
    const name = host.replace(/:\d+$/, '');
    const remotes = [`git@${name}:`, `git@${name}:/`, `ssh://git@${name}/`, `ssh://git@${name}:22/`, `ssh://${name}/`];
    return remotes.map((remote) => [`url.https://${host}/.insteadOf`, remote]);
  });
  const variables = settings.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${at}`, key],
    [`GIT_CONFIG_VALUE_${at}`, value],
  ]);
  return hosts.length > 0 ? { GIT_CONFIG_COUNT: `${settings.length}`, ...Object.fromEntries(variables) } : {};
}

/** Judges git's requests as git's, and leaves the others to the dialect. */
export const withGit = (other: Dialect): Dialect => ({
  async translate(incoming, link) {
    if (!mightBeGit(incoming)) return other.translate(incoming, link);
    const endpoint = endpointOf(incoming);
    if (!endpoint) throw notSmart();
    return translateGit({ ...endpoint, incoming, link });
  },
  refusal: (verdict, incoming) =>
    mightBeGit(incoming) ? refusalOf(verdict, endpointOf(incoming)) : other.refusal?.(verdict, incoming),
  environment: (link) => ({ ...other.environment?.(link), ...remotesOverHttps(link) }),
});
