// One request: read, decided, sent, answered.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import {
  deny,
  InputError,
  limit,
  messageOf,
  NotDispatched,
  quoted,
  Refusal,
  type Verdict,
} from '../../../core/operation/index.js';
import { endpointOf, hostMatches, verdictFor } from '../../../core/pure.js';
import type { Arrival } from '../../../services/sandbox/brokered.js';
import type { Link } from '../protocol.js';
import { type Relaying, refusalAsJson, relay, statusFor } from './answer.js';
import { type Body, Spool, tooLarge } from './body.js';
import type { Dialect, Incoming, Reply, Translation } from './dialect.js';
import { headersOf } from './headers.js';
import { canonicalPath } from './path.js';
import { tunnel } from './tunnel.js';
import { authorize, credentialHeader, type Upstream } from './upstream.js';

export interface Counter {
  readonly link: Link;
  readonly dialect: Dialect;
  readonly upstream: Pick<Upstream, 'send' | 'asSeenAt'>;
}

/** The connection, its TLS and the request must all name one host, which is the service's. */
function hostOf({ headers, socket }: IncomingMessage, arrival: Arrival, { service }: Link): string {
  const { host: written = arrival.host ?? '' } = headers;
  const host = /[/?#]/.test(written) ? undefined : endpointOf(written)?.host;
  const { port } = arrival;
  const { servername } = socket as TLSSocket & { servername?: string | false };
  const others = [arrival.host, servername ? endpointOf(servername)?.host : undefined];
  const isServed = host !== undefined && service.host.some((pattern) => hostMatches(pattern, { host, port }));
  if (!isServed || others.some((other) => (other ?? host) !== host) || (/:(\d+)$/.exec(written)?.[1] ?? port) !== port)
    throw new InputError(`The request is for the host ${quoted(written)}, and its connection is to another.`);
  return port === '80' || port === '443' ? host : `${host}:${port}`;
}

/** Extensions are left out, since what is compressed cannot be searched for credentials. */
function upgradeOf({ headers }: IncomingMessage): Record<string, string> | undefined {
  const kept = Object.entries(headers).filter(([name]) =>
    /^(upgrade|sec-websocket-(key|version|protocol))$/.test(name),
  );
  return headers.upgrade
    ? { ...(Object.fromEntries(kept) as Record<string, string>), connection: 'Upgrade' }
    : undefined;
}

function read(
  request: IncomingMessage,
  arrival: Arrival,
  { link, dialect }: Counter,
  spool: Spool,
  signal: AbortSignal,
): Incoming {
  const { url = '', method = '' } = request;
  const { credential } = link.service;
  if (link.withholder.reveals(url)) throw new InputError('The address holds a credential. Leave it out.');
  const upgrade = dialect.switchesProtocols && upgradeOf(request);
  if (!upgrade && /websocket/i.test(request.headers.upgrade ?? ''))
    throw new InputError('A WebSocket cannot be judged. Use plain requests.');
  if (!/^(chunked)?$/i.test(request.headers['transfer-encoding'] ?? ''))
    throw new InputError('The only transfer encoding that is read is chunked.');
  const [, path = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
  if (/[^!"$-~]/.test(query)) throw new InputError('The query must be ASCII with no #. Percent-encode the rest.');
  let body: Promise<Body> | undefined;
  return {
    method,
    host: hostOf(request, arrival, link),
    isSecure: 'encrypted' in request.socket || arrival.port === '443',
    path: canonicalPath(path),
    query,
    upgrade,
    headers: headersOf(request, credential && credentialHeader(credential)),
    async body(most = limit('upload_bytes')) {
      if (Number(request.headers['content-length']) > most) throw tooLarge(most);
      body ??= spool.fill(request.iterator({ destroyOnReturn: false }), most);
      return body;
    },
    signal,
  };
}

/** A client that is told 426 gives up its WebSocket at once, where after a 400 it may keep trying. */
function statusOf(verdict: Verdict, { headers }: IncomingMessage): number {
  return verdict.code === 'invalid_operation' && /websocket/i.test(headers.upgrade ?? '') ? 426 : statusFor(verdict);
}

async function dispatch(
  { link, upstream }: Counter,
  translation: Translation,
  incoming: Incoming,
  response: ServerResponse,
) {
  const { signal, host } = incoming;
  const { credential, service, withholder } = link;
  const release = await link.begin(translation.request, { signal });
  let answer: IncomingMessage;
  let isSending = false;
  try {
    let outgoing = translation.outgoing(release.operation);
    if (credential && service.credential) {
      const value = await credential.value();
      outgoing = translation.authorize?.(outgoing, value) ?? authorize(outgoing, service.credential, value);
    }
    isSending = true;
    answer = await upstream.send(outgoing, signal);
  } catch (error) {
    await link.settle(release, { status: !isSending || error instanceof NotDispatched ? 'not_dispatched' : 'unknown' });
    throw error;
  }
  if (answer.statusCode === 401) credential?.refused();
  const relaying: Relaying = {
    withholder,
    hasCredential: credential !== undefined,
    watcher: translation.watch?.(answer.statusCode ?? 502, answer.headers),
    signal,
    readdress: (value) => upstream.asSeenAt(host, value),
    settle: (outcome) => link.settle(release, outcome),
  };
  await (answer.statusCode === 101 ? tunnel(answer, response.req.socket, relaying) : relay(answer, response, relaying));
}

/** Never rejects. */
export async function exchange(counter: Counter, arrival: Arrival, request: IncomingMessage, response: ServerResponse) {
  const { link, dialect } = counter;
  if (dialect.declinesUpgrade && request.headers.upgrade?.toLowerCase() === 'websocket')
    return void response.writeHead(426, { 'content-length': 0 }).end();
  const gone = new AbortController();
  const { socket } = request;
  const leave = (): void => gone.abort();
  socket.once('close', leave);
  const spool = new Spool(link.scratch);
  const [path = ''] = link.withholder.text(request.url ?? '').split('?', 1);
  const tool = `${request.method} ${path}`;
  const refuse = (verdict: Verdict, { status, headers, body }: Reply): void => {
    if (!gone.signal.aborted) link.tell(`${link.name}: ${quoted(tool)}: ${verdict.reason}`);
    if (response.headersSent) return void response.destroy();
    const bytes = link.withholder.text(Buffer.from(body).toString('latin1'), 'latin1');
    response.writeHead(status, { ...headers, 'content-length': bytes.length }).write(bytes, 'latin1');
    // The rest of a refused upload is read and dropped: closing on a client that still sends could lose it the answer.
    finished(request.resume(), () => response.end());
  };
  let incoming: Incoming | undefined;
  let translation: Translation | undefined;
  try {
    incoming = read(request, arrival, counter, spool, gone.signal);
    translation = await dialect.translate(incoming, link);
    await dispatch(counter, translation, incoming, response);
  } catch (error) {
    if (translation && !(error instanceof Refusal)) {
      const verdict = deny('server_unreachable', messageOf(error));
      refuse(verdict, translation.refusal?.(verdict) ?? refusalAsJson(verdict, 502));
    } else {
      const fault = gone.signal.aborted ? new InputError('The request broke off before its end.') : error;
      const verdict = error instanceof Refusal ? verdictFor(error) : await link.refuse(tool, fault);
      const worded = translation?.refusal?.(verdict) ?? (incoming && dialect.refusal?.(verdict, incoming));
      const head = { host: request.headers.host ?? '', path, headers: request.headers };
      refuse(
        verdict,
        worded ?? dialect.unreadable?.(verdict, head) ?? refusalAsJson(verdict, statusOf(verdict, request)),
      );
    }
  } finally {
    socket.off('close', leave);
    await spool.close().catch(() => undefined);
  }
}
