import { InputError, limit, messageOf, Refusal } from '../../../core/operation/index.js';
import type { Incoming, Outgoing } from '../http/dialect.js';
import { authorize, Upstream } from '../http/upstream.js';
import type { Link } from '../protocol.js';
import type { Push } from './commands.js';
import type { Endpoint } from './endpoint.js';
import { type Ask, Forge } from './forge.js';
import { assumeWorst, type Findings, History } from './history.js';
import { Objects } from './objects.js';
import { Unpacker } from './pack.js';
import type { Reader } from './packets.js';

export interface Visit extends Endpoint {
  readonly incoming: Incoming;
  readonly link: Link;
}

export const fetchOf = ({ repository, incoming }: Visit) => ({
  tool: 'git fetch',
  args: { repository },
  facts: { host: incoming.host },
});

/** GitHub, GitLab and Gitea all take a token as git's password, and GitHub takes it in no other way. */
export function authorizeGit({ service, withholder }: Link, outgoing: Outgoing, credential: string): Outgoing {
  const { variable = '', ...form } = service.credential ?? {};
  if (Object.values(form).some(Boolean)) return authorize(outgoing, { variable, ...form }, credential);
  withholder.add(btoa(`x-access-token:${credential}`));
  return authorize(outgoing, { variable, basic: 'x-access-token:{}' }, credential);
}

function asking({ base, incoming, link }: Visit, upstream: Upstream, signal: AbortSignal): Ask {
  return async ({ target, headers, ...rest }) => {
    // Some forges speak git only to a client that gives its name.
    const named = { ...headers, 'user-agent': 'git/2.0 (proof-of-mandate)' };
    const outgoing = { ...rest, host: incoming.host, target: base + target, headers: named };
    const credential = await link.credential?.value();
    const answer = await upstream.send(credential ? authorizeGit(link, outgoing, credential) : outgoing, signal);
    if (answer.statusCode === 200) return answer;
    answer.destroy();
    throw new Error(`the forge answered a fetch with ${answer.statusCode}`);
  };
}

async function examineNow(visit: Visit, { commands, hash }: Push, pack: Reader): Promise<Findings> {
  const objects = new Objects(hash);
  const pushed = new Unpacker(objects);
  await pushed.read(pack, visit.incoming.signal);
  const upstream = new Upstream(visit.link.service);
  const signal = AbortSignal.any([visit.incoming.signal, AbortSignal.timeout(4 * limit('fetch_ms'))]);
  const history = new History(objects, pushed, new Forge(asking(visit, upstream, signal), objects, signal));
  return history
    .examine(commands)
    .catch((error) => assumeWorst(commands, messageOf(error)))
    .finally(() => upstream.close());
}

/** Pushes are examined one at a time, so that many take no more memory than one. */
let turn: Promise<unknown> = Promise.resolve();

/** The look at the forge uses the credential, so it is a fetch like any other, which the mandate must allow. */
export async function examine(visit: Visit, push: Push, pack: Reader): Promise<Findings> {
  const { link, incoming } = visit;
  if (!push.commands.some(({ to }) => to)) return assumeWorst(push.commands);
  if ((await pack.peek(1)).length === 0) throw new InputError('The push has no pack.');
  const release = await link.begin(fetchOf(visit), { signal: incoming.signal }).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
  });
  if (!release) return assumeWorst(push.commands, 'a fetch of the repository was refused');
  const examining = turn.then(() => examineNow(visit, push, pack));
  turn = examining.catch(() => undefined);
  try {
    const findings = await examining;
    return { ...findings, unproved: findings.unproved && link.withholder.text(findings.unproved) };
  } finally {
    await link.settle(release, { status: await examining.then(() => 'done' as const).catch(() => 'failed' as const) });
  }
}
