import { lookup } from 'node:dns';
import { type ClientRequest, Agent as HttpAgent, type IncomingMessage, request } from 'node:http';
import { type AgentOptions, Agent as HttpsAgent } from 'node:https';
import { isIP, type LookupFunction } from 'node:net';
import { pipeline } from 'node:stream';
import { limit, messageOf, NotDispatched } from '../../../core/operation/index.js';
import type { Service, ServiceCredential } from '../../../core/pure.js';
import { isPublic, unbracketed } from '../../../services/fetch/addresses.js';
import type { Outgoing } from './dialect.js';

const usualHeader = 'Authorization: Bearer {}';
const inClear = 'it is on the public internet, where only https:// keeps the credential safe';

/** The name of the header that holds the credential. */
export const credentialHeader = ({ header = usualHeader }: ServiceCredential): string =>
  header.slice(0, header.indexOf(':')).toLowerCase();

export function authorize(outgoing: Outgoing, terms: ServiceCredential, credential: string): Outgoing {
  const { header = usualHeader, basic, query } = terms;
  const filled = (template: string): string => template.split('{}').join(credential);
  if (query !== undefined) {
    const { target } = outgoing;
    return {
      ...outgoing,
      target: `${target}${target.includes('?') ? '&' : '?'}${query}=${encodeURIComponent(credential)}`,
    };
  }
  const value = basic ? `Basic ${btoa(filled(basic))}` : filled(header.slice(header.indexOf(':') + 1).trim());
  return { ...outgoing, headers: { ...outgoing.headers, [credentialHeader(terms)]: value } };
}

const privateLookup: LookupFunction = (host, options, answer) =>
  lookup(host, { ...options, all: true }, (error, found) => {
    if (error || found.some(({ address }) => isPublic(address))) return answer(error ?? new Error(inClear), []);
    return options.all ? answer(null, found) : answer(null, found[0]?.address ?? '', found[0]?.family);
  });

/** The connections to one service. It follows no redirect, so a credential goes nowhere else. */
export class Upstream {
  readonly #base: URL | undefined;
  readonly #agent: HttpAgent;

  constructor(
    { upstream }: Pick<Service, 'upstream'>,
    tls: Pick<AgentOptions, 'ca' | 'cert' | 'key' | 'servername'> = {},
  ) {
    this.#base = upstream === undefined ? undefined : new URL(upstream);
    // An idle connection is given up before most servers would close it under a request.
    const kept = { keepAlive: true, timeout: 4000 };
    // Verification is spelled out, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
    this.#agent =
      this.#base?.protocol === 'http:'
        ? new HttpAgent({ ...kept, lookup: privateLookup })
        : new HttpsAgent({ ...kept, ...tls, rejectUnauthorized: true });
  }

  /** Resolves with the head of the answer. Rejects with `NotDispatched` only when no byte was written. */
  send({ method, host, target, headers, body }: Outgoing, signal: AbortSignal): Promise<IncomingMessage> {
    const { protocol, hostname, port, pathname } = this.#base ?? new URL(`https://${host}`);
    const address = unbracketed(hostname);
    const length = body || /^(POST|PUT|PATCH)$/.test(method) ? { 'content-length': body?.size ?? 0 } : {};
    return new Promise((resolve, reject) => {
      let sent = false;
      const fail = (error: unknown): void => {
        const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
        reject(
          sent
            ? new Error(`The service gave no answer (${cause}), so the request may have run.`)
            : new NotDispatched(`Nothing was sent, since the service cannot be reached: ${cause}.`),
        );
      };
      let outgoing: ClientRequest;
      try {
        signal.throwIfAborted();
        if (protocol === 'http:' && isIP(address) && isPublic(address)) throw new Error(inClear);
        outgoing = request({
          ...{ protocol, host: address, port, defaultPort: protocol === 'http:' ? 80 : 443, agent: this.#agent },
          ...{ method, path: pathname.replace(/\/$/, '') + target, signal },
          // An answer is searched for credentials, which costs least when it is not compressed.
          headers: { ...headers, ...length, 'accept-encoding': 'identity' },
        });
      } catch (error) {
        return fail(error);
      }
      const write = (): void => {
        sent = true;
        if (!body) outgoing.end();
        else if (body.size <= 1 << 16) body.bytes().then((bytes) => outgoing.end(bytes), fail);
        else pipeline(body.stream(), outgoing, () => undefined);
      };
      outgoing.on('response', resolve).on('error', fail);
      if (headers.upgrade) {
        outgoing.on('upgrade', (answer, socket, early) => {
          socket.on('error', () => socket.destroy()).unshift(early);
          resolve(answer);
        });
      }
      outgoing.on('socket', (socket) => {
        if (outgoing.reusedSocket) return write();
        const timer = setTimeout(() => outgoing.destroy(new Error('connecting took too long')), limit('fetch_ms'));
        socket.once('close', () => clearTimeout(timer));
        socket.once(protocol === 'http:' ? 'connect' : 'secureConnect', () => {
          clearTimeout(timer);
          write();
        });
      });
    });
  }

  /** An address of the upstream, as the client must ask for it. */
  asSeenAt(host: string, address: string): string {
    const base = this.#base?.href.replace(/\/$/, '');
    return base && address.includes(`${base}/`) ? address.replaceAll(`${base}/`, `https://${host}/`) : address;
  }

  close(): void {
    this.#agent.destroy();
  }
}
