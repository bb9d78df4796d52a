// Every host that is no service, for reading only. It takes the place of tunnels, whose contents nobody sees.
import { Agent as HttpAgent, type IncomingMessage, request } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { pipeline } from 'node:stream';
import { Failure, messageOf, NotDispatched, quoted } from '../../core/operation/index.js';
import { type Endpoint, endpointOf, type Session } from '../../core/pure.js';
import { addressesOf, pinnedLookup, unbracketed } from '../../services/fetch/addresses.js';
import { type Actor, passExit } from '../../services/fetch/exits.js';
import { isListed, reachableAmong, unlisted } from '../../services/sandbox/egress.js';
import type { Dialect, Incoming, Outgoing, Translation } from './http/dialect.js';
import { sortHeaders } from './http/headers.js';
import { overHttp } from './http/serve.js';
import type { Link, Speaker } from './protocol.js';

export interface WebOptions extends Actor {
  readonly session: Session;
  readonly wait: number;
}

const listedRead = 'read';
const mostAskedOfGit = 1 << 20;

/** A module proxy asks the module's own host for what it lacks, and so would carry the path to a stranger. */
function moduleIn({ path }: Incoming): string | undefined {
  if (!/\/@(v\/|latest$)|\/lookup\/.+@/.test(path)) return undefined;
  return /\/([^/@]+\.[^/@]+[/@].*)$/.exec(path.replace(/^.*\/lookup(?=\/)/, ''))?.[1];
}

/** Git's fetch is a POST. */
const isReading = ({ method, path }: Incoming): boolean =>
  method === 'GET' || method === 'HEAD' || (method === 'POST' && path.endsWith('/git-upload-pack'));

async function translate(incoming: Incoming, link: Link): Promise<Translation> {
  const { method, host, path, query, isSecure } = incoming;
  const target = query ? `${path}?${query}` : path;
  const url = `${isSecure ? 'https' : 'http'}://${host}${target}`;
  const lists = (address: string): boolean => {
    const endpoint = endpointOf(address);
    return endpoint !== undefined && isListed(link.chain(), endpoint);
  };
  if (!isReading(incoming) || (method === 'POST' && !lists(url))) {
    const advice = `To send data there, declare ${quoted(host)} as a service of the mandate.`;
    throw new Failure('egress_refused', `A host that is no service can only be read. ${advice}`);
  }
  const module = moduleIn(incoming);
  const outgoing = { method, host, target, isSecure };
  if (lists(url) && (module === undefined || lists(module.replace('@', '/')))) {
    const body = method === 'POST' ? await incoming.body(mostAskedOfGit) : undefined;
    const { passed } = sortHeaders(incoming.headers, ['git-protocol']);
    const ofBody = Object.entries(incoming.headers).filter(([name]) => body && name.startsWith('content-'));
    const headers = { ...passed, ...Object.fromEntries(ofBody) };
    return { request: { tool: listedRead, args: { url } }, outgoing: () => ({ ...outgoing, headers, body }) };
  }
  const asked = lists(url) ? { args: { url: `https://${module}` }, facts: { through: url } } : { args: { url } };
  // Only the address is judged, so nothing else of the client's goes along.
  const headers = { accept: '*/*', 'user-agent': 'proof-of-mandate' };
  return { request: { tool: 'WebFetch', builtin: true, ...asked }, outgoing: () => ({ ...outgoing, headers }) };
}

/** A name is looked up only once its request is released, and the connection goes to an address that was checked. */
function upstreamFor(link: Link): ReturnType<NonNullable<Dialect['upstream']>> {
  const kept = { keepAlive: true, timeout: 4000 };
  const agents = { 'http:': new HttpAgent(kept), 'https:': new HttpsAgent({ ...kept, rejectUnauthorized: true }) };
  return {
    async send({ method, host, target, headers, body, isSecure }: Outgoing, signal): Promise<IncomingMessage> {
      const protocol = isSecure ? 'https:' : 'http:';
      const endpoint = endpointOf(`${protocol}//${host}`) as Endpoint;
      const found = await addressesOf(endpoint.host).catch((): string[] => []);
      const usable = reachableAmong(found, endpoint, link.chain());
      if (typeof usable === 'string') throw new NotDispatched(`Nothing was sent to ${quoted(host)}: ${usable}.`);
      return new Promise((resolve, reject) => {
        const sending = request({
          ...{ protocol, host: unbracketed(endpoint.host), port: endpoint.port, agent: agents[protocol] },
          ...{ method, path: target, signal, lookup: pinnedLookup(usable) },
          headers: { ...headers, host, ...(body && { 'content-length': body.size }), 'accept-encoding': 'identity' },
        });
        sending.on('response', resolve).on('error', (error) => reject(new Error(`No answer: ${messageOf(error)}.`)));
        if (body) pipeline(body.stream(), sending, () => undefined);
        else sending.end();
      });
    },
    asSeenAt: (_, address) => address,
    close() {
      for (const agent of Object.values(agents)) agent.destroy();
    },
  };
}

/** What `sandbox.hosts` lists is read with a receipt and no rule. Any other address is a call of the tool WebFetch. */
export async function openWeb(link: Link, options: WebOptions): Promise<Speaker> {
  const { session, wait } = options;
  return overHttp({ translate, upstream: upstreamFor }).open({
    ...link,
    async begin(call, more) {
      if (call.tool !== listedRead)
        return session.begin(call, { wait, onPending: (v) => link.tell(v.reason), ...more });
      const { url } = call.args as { url: string };
      const endpoint = endpointOf(url) as Endpoint;
      const detail = { to: `${endpoint.host}:${endpoint.port}`, url };
      const receipt = await passExit(options, { layer: 'runtime', event: 'connect' }, detail, (chain) =>
        isListed(chain, endpoint) ? undefined : unlisted(detail.to),
      );
      const verdict = { decision: 'allow', code: 'allowed', reason: '', receipt: receipt as number } as const;
      return { operation: { tool: listedRead, args: { url }, context: {} }, verdict };
    },
    async settle(release, outcome) {
      if (release.operation.tool !== listedRead) await link.settle(release, outcome);
    },
  });
}
