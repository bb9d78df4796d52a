// Loopback in both directions: a granted port of the machine's appears inside, and a server inside appears outside.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type Server as HttpServer, request } from 'node:http';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { type Duplex, duplexPair, pipeline } from 'node:stream';
import type { Chain } from '../../core/index.js';
import { limit } from '../../core/operation/index.js';
import type { Port } from './engine.js';

const pollInterval = 500;
/** From here on, ports are those that the system hands out, as to the servers of a test. */
const firstEphemeral = 32768;
const mostServers = 32;

function splice(one: Duplex, other: Duplex): void {
  Object.assign(one, { allowHalfOpen: true });
  Object.assign(other, { allowHalfOpen: true });
  pipeline(one, other, one, () => {
    one.destroy();
    other.destroy();
  });
}

/** Each connection goes through the proxy, which decides it and leaves its receipt. */
export function grantedPorts(chain: Chain, proxy: HttpServer): Port[] {
  const granted = (chain[0].sandbox?.hosts ?? []).flatMap((host) => {
    const [, name, port] = /^(localhost|127\.0\.0\.1|\[::1\]):(\d+)$/.exec(host) ?? [];
    return name ? [{ host, port: Number(port) }] : [];
  });
  return granted.map(({ host, port }) => ({
    address: '127.0.0.1',
    port,
    take(handle) {
      (handle as Server).maxConnections = limit('sandbox_connections');
      handle.on('connection', (inner: Socket) => {
        const [near, far] = duplexPair();
        near.on('close', () => far.destroy());
        far.on('close', () => (far.writableFinished ? near.push(null) : near.destroy()));
        Object.assign(inner, { allowHalfOpen: true })
          .setNoDelay()
          .on('error', () => near.destroy());
        proxy.emit('connection', far);
        request({ method: 'CONNECT', path: host, createConnection: () => near })
          .on('error', () => inner.destroy())
          .on('connect', ({ statusCode }, _, early) => {
            if (statusCode !== 200) return void [inner.destroy(), near.destroy()];
            inner.write(early);
            splice(inner, near);
          })
          .end();
      });
    },
  }));
}

/** The ports on which a process's network listens, each with the loopback address that reaches it. */
export function listeningPorts(process: number | 'self'): Map<number, string> {
  const ports = new Map<number, string>();
  for (const [table, address] of Object.entries({ tcp6: '::1', tcp: '127.0.0.1' })) {
    try {
      const text = readFileSync(`/proc/${process}/net/${table}`, 'latin1');
      for (const [, port = ''] of text.matchAll(/: \w+:(\w{4}) 0+:0000 0A /g))
        ports.set(Number.parseInt(port, 16), address);
    } catch {
      // The process has ended, or there is no IPv6.
    }
  }
  return ports;
}

export interface Publishing {
  /** A process inside. */
  readonly inside: number;
  /** Ports that this process serves there. */
  readonly ours: readonly number[];
  /** Ports of the machine that the command must not have, even while their own servers are down. */
  readonly reserved: readonly number[];
  connect(address: string, port: number): Promise<Socket | undefined>;
  tell(message: string): void;
}

/** Has each server inside answer on the machine's loopback too, until the function that it answers with is called. */
export function publishServers({ inside, ours, reserved, connect, tell }: Publishing): () => void {
  const servers = new Map<number, Server>();
  const sockets = new Set<Socket>();
  const told = new Set<string>();
  async function publish(port: number, address: string): Promise<void> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, async (outer) => {
      sockets.add(outer.on('error', () => outer.destroy()).on('close', () => sockets.delete(outer)));
      const inner = await connect(address, port);
      if (inner) splice(outer, inner);
      else outer.destroy();
    });
    server.maxConnections = limit('sandbox_connections');
    servers.set(port, server);
    const listen = (at: number) => once(server.listen(at, '127.0.0.1'), 'listening');
    // A browser tries both loopback addresses, so a port that is taken on either is not the command's to have.
    const isTaken = reserved.includes(port) || listeningPorts('self').has(port);
    await (isTaken ? listen(0) : listen(port).catch(() => listen(0)));
    const message = `The server on port ${port} is at http://localhost:${(server.address() as AddressInfo).port}`;
    if (told.size < mostServers && !told.has(message)) tell(message);
    told.add(message);
  }
  const timer = setInterval(() => {
    const found = listeningPorts(inside);
    for (const [port, server] of servers) if (!found.has(port) && servers.delete(port)) server.close();
    for (const [port, address] of found) {
      const isNew = port < firstEphemeral && !ours.includes(port) && !servers.has(port);
      if (isNew && servers.size < mostServers) publish(port, address).catch(() => undefined);
    }
  }, pollInterval);
  return () => {
    clearInterval(timer);
    for (const server of servers.values()) server.close();
    for (const socket of sockets) socket.destroy();
  };
}
