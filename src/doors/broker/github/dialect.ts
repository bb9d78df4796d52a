import { isJsonObject, type JsonObject } from '../../../core/operation/index.js';
import type { Dialect, Incoming } from '../http/dialect.js';
import type { Link } from '../protocol.js';

/** `repositories` are those that the request is about, and `objects` what its GraphQL opens inside them. */
async function factsOf({ query, body, graphql }: JsonObject, incoming: Incoming, link: Link): Promise<JsonObject> {
  const [, search, number] = /^(?:\/api\/v3)?\/(?:(search)|repositories\/(\d+))(?:\/|$)/.exec(incoming.path) ?? [];
  if (!search && !number && !isJsonObject(graphql)) return {};
  const { objectsIn, searched, subjectsOf } = await import('./subjects.js');
  const { ownersOf } = await import('./owners.js');
  if (search) return { repositories: searched(isJsonObject(query) ? query.q : undefined) };
  // The older form of a repository's id is made from its number.
  if (number) return { repositories: await ownersOf([btoa(`010:Repository${number}`)], incoming, link) };
  const { names, ids } = subjectsOf(graphql as JsonObject);
  const repositories = [...new Set([...names, ...(await ownersOf(ids, incoming, link))])];
  return { repositories, objects: objectsIn(String(((body ?? query) as JsonObject).query)) };
}

/** The plain dialect, with the facts that pin a request to a repository. */
export const github = (plain: Dialect): Dialect => ({
  ...plain,
  async translate(incoming, link) {
    const translation = await plain.translate(incoming, link);
    const { request } = translation;
    const facts = { ...request.facts, ...(await factsOf(request.args as JsonObject, incoming, link)) };
    return { ...translation, request: { ...request, facts } };
  },
});
