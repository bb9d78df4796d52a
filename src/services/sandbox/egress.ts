import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import { connect, isIP, type Socket, type TcpNetConnectOpts } from 'node:net';
import { type Duplex, duplexPair, pipeline } from 'node:stream';
import type { Chain } from '../../core/index.js';
import { deny, limit, messageOf, quoted, Refusal, type Verdict } from '../../core/operation/index.js';
import { type Endpoint, endpointOf, hostMatches, isLoopback } from '../../core/pure.js';
import { addressesOf, isPublic, mayConnect, pinnedLookup, type Resolver, unbracketed } from '../fetch/addresses.js';
import { type Actor, passExit, readTerms } from '../fetch/exits.js';
import { type Brokered, entranceAt } from './brokered.js';

export interface EgressOptions extends Actor {
  /** The receipt of the sandbox's start. */
  readonly started: number | undefined;
  readonly resolve?: Resolver;
  /** Gets the connections to its services, which are never tunnels. */
  readonly broker?: Brokered;
  /** Whether this Proxy-Authorization lets a client in. Default: there is none but the sandbox. */
  admits?(authorization: string | undefined): boolean;
  tell(message: string): void;
}

/** The root grants hosts, and a delegation that lists its own narrows them. */
export function isListed(chain: Chain, endpoint: Endpoint): boolean {
  return chain.every(
    ({ sandbox }, depth) => sandbox?.hosts?.some((pattern) => hostMatches(pattern, endpoint)) ?? depth > 0,
  );
}

const spelledOut = (pattern: string): boolean =>
  /^(localhost(:|$)|\[)/.test(pattern) || isIP(pattern.split(':')[0] ?? '') > 0;

/** Whether a host or a host's pattern is this machine, or a private address that is spelled out. */
export function isLocal(pattern: string): boolean {
  const host = unbracketed(pattern.replace(/:\d+$/, ''));
  return isLoopback(host) || (isIP(host) > 0 && !isPublic(host));
}

/** An address that the mandate spells out as a host needs no second grant. A name could point anywhere. */
function grantsOf(chain: Chain): string[][] {
  return chain.flatMap(({ sandbox, private_addresses = [] }, depth) =>
    depth > 0 && !sandbox?.hosts ? [] : [[...private_addresses, ...(sandbox?.hosts ?? []).filter(spelledOut)]],
  );
}

/** Whether `localhost` inside means the machine's loopback, through the proxy. A single port is opened inside instead. */
export function reachesLoopback(chain: Chain): boolean {
  return (
    grantsOf(chain)[0]?.some(
      (grant) => isLoopback(grant.replace(/\/\d+$/, '')) && !/(localhost|\.\d+|\]):\d+$/.test(grant),
    ) ?? false
  );
}

/** Those of an endpoint's addresses that may be connected to, or why there is none. */
export function reachableAmong(found: readonly string[], endpoint: Endpoint, chain: Chain): string[] | string {
  if (found.length === 0) return 'its name cannot be resolved';
  const usable = found.filter((address) => grantsOf(chain).every((grants) => mayConnect(address, endpoint, grants)));
  return usable.length > 0 ? usable : `the private address ${found[0]} needs a grant under private_addresses`;
}

const refusal = (place: string, cause: string): Verdict =>
  deny('egress_refused', `The connection to ${quoted(place)} is refused: ${cause}.`);

export const unlisted = (place: string): Verdict => refusal(place, 'sandbox.hosts does not list it');

/** Decides one connection and leaves its receipt. Resolves to where it may go. */
async function admit(options: EgressOptions, target: string): Promise<TcpNetConnectOpts> {
  const endpoint = endpointOf(target);
  const { chain, stopped } = await readTerms(options);
  // An unlisted name is never looked up, because the look-up would carry it out.
  const isBlind = endpoint && options.broker?.readsWeb && !isLocal(endpoint.host);
  const listed = endpoint && !stopped && !isBlind && isListed(chain, endpoint);
  const found = listed ? await addressesOf(endpoint.host, options.resolve).catch((): string[] => []) : [];
  let usable = found;
  const exit = { layer: 'runtime', event: 'connect', after: options.started } as const;
  const place = endpoint ? `${endpoint.host}:${endpoint.port}` : target;
  await passExit(options, exit, { to: place, addresses: found }, (current) => {
    if (isBlind) return refusal(place, 'a launch has tunnels only to local ports. Declare the host as a service');
    if (!endpoint || !isListed(current, endpoint)) return unlisted(place);
    const reachable = reachableAmong(found, endpoint, current);
    if (typeof reachable === 'string') return refusal(place, reachable);
    usable = reachable;
    return undefined;
  });
  return { host: unbracketed(endpoint?.host ?? ''), port: Number(endpoint?.port), lookup: pinnedLookup(usable) };
}

const established = 'HTTP/1.1 200 Connection Established\r\n\r\n';
const whoIsThere =
  'HTTP/1.1 407 Proxy Authentication Required\r\nproxy-authenticate: Basic realm="mandate"\r\ncontent-length: 0\r\nconnection: close\r\n\r\n';

/** A connection within this process. */
function joinedTo(serve: (socket: Duplex) => void): Duplex {
  const [near, far] = duplexPair();
  serve(far.on('close', () => (far.writableFinished ? near.push(null) : near.destroy())));
  return near.on('close', () => far.destroy());
}

/** An HTTP proxy, not yet listening: the one way out of a sandbox. `cut` ends what is open. */
export function egressProxy(options: EgressOptions): { server: Server; cut(): void; close(): void } {
  const sockets = new Set<Duplex>();
  const track = (socket: Socket): Socket => {
    sockets.add(socket);
    return socket.on('close', () => sockets.delete(socket)).on('error', () => socket.destroy());
  };
  const told = new Set<string>();
  const explain = (error: unknown): { status: number; text: string } => {
    const text = messageOf(error);
    // Each is told once, and the memory of that is bounded.
    if (told.size >= limit('sandbox_connections')) told.clear();
    if (!told.has(text)) options.tell(text);
    told.add(text);
    return { status: error instanceof Refusal ? 403 : 502, text: `${text}\n` };
  };

  function serviceAt(target: string): ((socket: Duplex) => void) | undefined {
    const endpoint = endpointOf(target);
    const entrance = entranceAt(options.broker, endpoint);
    return endpoint && entrance && ((socket) => entrance.serve(socket, endpoint));
  }
  const isAdmitted = ({ headers }: IncomingMessage): boolean =>
    options.admits?.(headers['proxy-authorization']) ?? true;

  async function forward(incoming: IncomingMessage, answer: ServerResponse): Promise<void> {
    const target = incoming.url ?? '';
    const [, scheme = '', path = ''] = /^(https?):\/\/[^/?#]*(.*)$/i.exec(target) ?? [];
    const serve = scheme ? serviceAt(target) : undefined;
    if (!serve && !/^http$/i.test(scheme))
      throw new Error('This proxy takes CONNECT, or a request for an http:// address.');
    const place = serve ?? (await admit(options, target));
    // The Host header is the checked one, so that a shared server cannot be asked for another site.
    const ours = { host: new URL(target).host, connection: 'close' };
    const { 'proxy-authorization': _password, ...theirs } = incoming.headersDistinct;
    const headers = { ...theirs, ...ours };
    const createConnection = (): Duplex => (typeof place === 'function' ? joinedTo(place) : track(connect(place)));
    const outgoing = request({
      method: incoming.method,
      path: path.replace(/^(?!\/)/, '/'),
      headers,
      createConnection,
    });
    answer.on('close', () => outgoing.destroy());
    incoming.pipe(outgoing);
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.on('response', resolve).on('error', reject);
    });
    pipeline(reply, answer.writeHead(reply.statusCode ?? 502, reply.rawHeaders), () => undefined);
  }

  async function tunnel({ url = '' }: IncomingMessage, client: Duplex, early: Buffer): Promise<void> {
    const serve = serviceAt(url);
    if (serve) {
      client.write(established);
      client.unshift(early);
      return serve(client);
    }
    const remote = track(connect({ ...(await admit(options, url)), allowHalfOpen: true }));
    await new Promise((resolve, reject) => remote.once('connect', resolve).once('error', reject));
    client.write(established);
    remote.write(early);
    pipeline(client, remote, client, () => remote.destroy());
  }

  const server = createServer({ requestTimeout: 0 }, (incoming, answer) => {
    if (!isAdmitted(incoming)) return void incoming.socket.end(whoIsThere);
    forward(incoming, answer).catch((error) => {
      const { status, text } = explain(error);
      answer.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(text);
    });
  });
  server.on('connection', track).on('connect', (incoming, client, early) => {
    if (!isAdmitted(incoming)) return void client.end(whoIsThere, () => client.destroy());
    tunnel(incoming, client, early).catch((error) => {
      const { status, text } = explain(error);
      client.end(`HTTP/1.1 ${status} Not Connected\r\nconnection: close\r\n\r\n${text}`);
    });
  });
  server.maxConnections = limit('sandbox_connections');
  const cut = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    server,
    cut,
    close() {
      server.close();
      cut();
    },
  };
}
