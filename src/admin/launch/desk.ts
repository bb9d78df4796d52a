// All that the guard offers inside: a route for hook events and one for each MCP server. Neither can approve anything.
import { createServer } from 'node:http';
import type { Duplex } from 'node:stream';
import { limit, messageOf } from '../../core/operation/index.js';
import { answerRelayed, type Relay } from '../../doors/hooks/relayed.js';
import { joinGateway, type Placed } from './servers.js';

export const deskPort = 63129;

/** Sub-agents connect again, but each connection is a process outside. */
const mostGatewaysEach = 8;

export const hookAddress = (host: string): string => `http://127.0.0.1:${deskPort}/hooks/${host}`;

export interface Desk {
  serve(socket: Duplex): void;
  /** Resolves once every event is answered. */
  close(): Promise<void>;
}

/** `folder` is where servers start: an empty one, so that nothing is found relative to it. */
export function openDesk(relay: Relay, servers: readonly Placed[], folder: string): Desk {
  const sockets = new Set<Duplex>();
  const joined = new Map<Duplex, Placed>();
  const answering = new Set<Promise<unknown>>();
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    const [, host] = /^POST \/hooks\/([\w-]+)$/.exec(`${request.method} ${request.url}`) ?? [];
    if (!host) return void response.writeHead(404).end();
    if (answering.size >= limit('sandbox_connections')) return void response.writeHead(503).end();
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const answer = answerRelayed(host, request, { ...relay, signal: gone.signal }).then(
      (output) => response.setHeader('content-type', 'application/json').end(JSON.stringify(output)),
      (error) => response.writeHead(400).end(messageOf(error)),
    );
    answering.add(answer);
    void answer.then(() => answering.delete(answer));
  });
  server.on('upgrade', ({ url = '' }, socket) => {
    const placed = servers[Number(/^\/mcp\/(\d+)$/.exec(url)?.[1])];
    const running = [...joined.values()].filter((one) => one === placed).length;
    if (!placed?.outside || running >= mostGatewaysEach) return void socket.destroy();
    joined.set(socket, placed);
    socket.on('close', () => joined.delete(socket));
    joinGateway(placed.outside, socket, folder, relay.session.id);
  });
  return {
    serve(socket) {
      if (sockets.size >= limit('sandbox_connections')) return void socket.destroy();
      sockets.add(socket);
      socket.on('close', () => sockets.delete(socket)).on('error', () => socket.destroy());
      server.emit('connection', socket);
    },
    async close() {
      for (const socket of sockets) socket.destroy();
      await Promise.all(answering);
    },
  };
}
