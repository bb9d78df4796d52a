// GraphQL names an issue or a pull request by an opaque id. The broker asks GitHub whose it is.
import { json } from 'node:stream/consumers';
import { type Json, stringifyJson } from '../../../core/operation/index.js';
import { once } from '../../../core/pure.js';
import { bodyOf } from '../http/body.js';
import type { Incoming } from '../http/dialect.js';
import { translateRest } from '../http/rest.js';
import { authorize, Upstream } from '../http/upstream.js';
import type { Link } from '../protocol.js';
import { anyRepository } from './subjects.js';

/** GitHub's own limit for `nodes`. */
const mostIds = 100;
const mostKept = 10_000;

const held = ['RepositoryNode', 'PullRequestReviewThread', 'Milestone', 'Label', 'Ref', 'Commit', 'Release']
  .map((type) => `... on ${type} { repository { nameWithOwner } }`)
  .join(' ');
const query = `query Owners($ids: [ID!]!) { nodes(ids: $ids) { ... on Repository { nameWithOwner } ${held} } }`;

type Named = { readonly nameWithOwner?: string };
type Answer = { readonly data?: { readonly nodes?: readonly ((Named & { readonly repository?: Named }) | null)[] } };

const knownTo = once((_: Link) => new Map<Json, string>());

/** It is a call like any other, with a receipt. Its answer is not shown to the agent. */
async function lookUp(ids: readonly Json[], incoming: Incoming, link: Link): Promise<Answer> {
  const { path, signal } = incoming;
  const body = bodyOf(stringifyJson({ query, variables: { ids } }));
  const { request, outgoing } = await translateRest(
    {
      ...incoming,
      method: 'POST',
      path: path.startsWith('/api/') ? '/api/graphql' : '/graphql',
      query: '',
      headers: { 'content-type': 'application/json', 'user-agent': 'proof-of-mandate' },
      body: async () => body,
    },
    link,
  );
  const release = await link.begin(request, { signal, wait: 0 });
  const upstream = new Upstream(link.service);
  let status: 'done' | 'unknown' = 'unknown';
  try {
    const [terms, credential] = [link.service.credential, await link.credential?.value()];
    const plain = outgoing(release.operation);
    const answer = await json(
      await upstream.send(terms && credential ? authorize(plain, terms, credential) : plain, signal),
    );
    status = 'done';
    return answer as Answer;
  } finally {
    upstream.close();
    await link.settle(release, { status });
  }
}

/** The repository of each object, or `anyRepository` where that is not shown. */
export async function ownersOf(ids: readonly Json[], incoming: Incoming, link: Link): Promise<string[]> {
  const known = knownTo(link);
  if (known.size > mostKept) known.clear();
  const asked = [...new Set(ids)].filter(
    (id) => typeof id === 'string' && /^[\w+/=-]{1,256}$/.test(id) && !known.has(id),
  );
  if (asked.length > 0 && asked.length <= mostIds) {
    const nodes = (await lookUp(asked, incoming, link).catch(() => undefined))?.data?.nodes;
    for (const [at, id] of asked.entries()) {
      const name = nodes?.[at]?.nameWithOwner ?? nodes?.[at]?.repository?.nameWithOwner;
      if (typeof name === 'string') known.set(id, name);
    }
  }
  return ids.map((id) => known.get(id) ?? anyRepository);
}
