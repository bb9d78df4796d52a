import { once } from 'node:events';
import { createServer, type IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { InputError } from '../../../core/operation/index.js';
import { isDistinct } from '../../../defences/provenance/secrets.js';
import type { Arrival } from '../../../services/sandbox/brokered.js';
import type { Link, Protocol, Speaker } from '../protocol.js';
import { refusalAsJson } from './answer.js';
import type { Dialect } from './dialect.js';
import { exchange } from './exchange.js';
import { Upstream } from './upstream.js';

const tlsHandshake = 0x16;
const mostPipelined = 64;
const shortestCredential = 8;

async function open(dialect: Dialect, link: Link): Promise<Speaker> {
  const credential = await link.credential?.value();
  if (credential !== undefined && (credential.length < shortestCredential || !isDistinct(credential))) {
    const cause = 'is too short or too common to be told from other text, so it could not be kept out of answers';
    throw new InputError(`Nothing was started. ${link.service.credential?.variable} ${cause}.`);
  }
  const { basic } = link.service.credential ?? {};
  if (credential && basic) link.withholder.add(btoa(basic.split('{}').join(credential)));
  const counter = { link, dialect, upstream: dialect.upstream?.(link) ?? new Upstream(link.service) };
  const arrivals = new WeakMap<Duplex, Arrival>();
  const latest = new WeakMap<Duplex, IncomingMessage>();
  const unfinished = new Set<Promise<unknown>>();
  const keep = (work: Promise<unknown>): void => {
    unfinished.add(work);
    void work.then(() => unfinished.delete(work));
  };
  const queues = new WeakMap<Duplex, Promise<unknown>[]>();
  /** The requests of one connection take effect in their order. */
  const inTurn = (socket: Duplex, work: () => Promise<void>): void => {
    const queue = queues.get(socket) ?? [];
    if (queue.length >= mostPipelined) return void socket.destroy();
    const turn = Promise.resolve(queue.at(-1))
      .then(() => (socket.destroyed ? undefined : work()))
      .catch(() => socket.destroy())
      .finally(() => void queue.shift());
    keep(turn);
    queue.push(turn);
    queues.set(socket, queue);
  };

  const settings = { requestTimeout: 0, keepAliveTimeout: 0, requireHostHeader: false, insecureHTTPParser: false };
  const server = createServer(settings, (request, response) => {
    const { socket } = request;
    latest.set(socket, request);
    inTurn(socket, () => exchange(counter, arrivals.get(socket) as Arrival, request, response));
  });
  if (dialect.switchesProtocols) {
    server.on('upgrade', (request: IncomingMessage, socket: Socket, early: Buffer) => {
      socket.unshift(early);
      inTurn(socket, () => {
        const response = new ServerResponse(request).on('finish', () => socket.destroySoon());
        response.shouldKeepAlive = false;
        response.assignSocket(socket);
        return exchange(counter, arrivals.get(socket) as Arrival, request, response);
      });
    });
  }
  // Node would otherwise drop the headers past its count in silence. Their size is bounded all the same.
  server.maxHeadersCount = 0;

  async function refuseUnparsed(socket: Duplex, code: string): Promise<void> {
    const verdict = await link.refuse('unreadable', new InputError(`The request is not valid HTTP/1.1 (${code}).`));
    // An earlier request may have run, and must not seem to be the one that was refused.
    await queues.get(socket)?.at(latest.get(socket)?.complete ? -1 : -2);
    const { body } = refusalAsJson(verdict);
    const head = `content-type: application/json\r\ncontent-length: ${Buffer.byteLength(body)}\r\nconnection: close`;
    socket.end(`HTTP/1.1 400 Bad Request\r\n${head}\r\n\r\n${body}`, () => socket.destroy());
  }
  const refused = new WeakSet<Duplex>();
  server.on('clientError', ({ code = '' }: NodeJS.ErrnoException, socket) => {
    if (refused.has(socket)) return;
    refused.add(socket);
    // A request that waits for the rest of its body would never give up its turn, so this does not wait for one.
    if (code.startsWith('HPE_')) return keep(refuseUnparsed(socket, code).catch(() => socket.destroy()));
    if (/UNKNOWN_CA|BAD_CERT/.test(code))
      link.tell(`A client of ${link.name} does not trust the broker. Have it read the certificates in $SSL_CERT_FILE.`);
    socket.destroy();
  });

  async function greet(socket: Duplex, arrival: Arrival): Promise<void> {
    await once(socket, 'readable');
    const first: Buffer | null = socket.read();
    if (!first) return void socket.destroy();
    socket.unshift(first);
    const plain = first[0] === tlsHandshake ? await link.secure(socket, arrival.host) : socket;
    arrivals.set(plain, arrival);
    server.emit('connection', plain);
  }

  return {
    environment: dialect.environment?.(link),
    serve: (socket, arrival) => void greet(socket, arrival).catch(() => socket.destroy()),
    async close() {
      counter.upstream.close();
      await Promise.all(unfinished);
    },
  };
}

/** The protocol of a dialect. A client may speak it with TLS or without; the service is reached as its terms say. */
export function overHttp(dialect: Dialect): Protocol {
  return { ports: ['443', '80'], open: (link) => open(dialect, link) };
}
