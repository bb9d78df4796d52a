import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Failure, InputError, limit, messageOf } from '../../../core/operation/index.js';
import { randomHex } from '../../../core/pure.js';
import { Load } from '../../load.js';
import type { Gateway } from '../gateway.js';
import { envelopeRevision, handshakeRevisions, revisionOf } from '../revision.js';
import { warn } from '../warn.js';
import { Fault, type Frame, FrameBuffer, tooLarge } from '../wire/frame.js';
import { ErrorCode, isRequest } from '../wire/message.js';
import { whyTurnedAway } from './admission.js';
import { Reply } from './reply.js';
import { HttpSession } from './session.js';
import { SessionlessClients } from './sessionless.js';

export interface HttpGateway {
  readonly url: string;
  close(): Promise<void>;
}

/** A body that there is no room for is read to its end and dropped, so that its sender hears why. */
async function frameOf(request: IncomingMessage): Promise<Frame | undefined> {
  const [buffer, load] = [new FrameBuffer(), new Load()];
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      buffer.add(chunk);
      if (buffer.isOversized) load.drop();
      else load.add(chunk.length);
    }
    return buffer.take();
  } finally {
    load.drop();
    request.resume();
  }
}

class Clients {
  private readonly sessions = new Map<string, HttpSession>();
  private readonly closing = new Set<Promise<unknown>>();
  private readonly sessionless: SessionlessClients;

  constructor(private readonly gateway: Gateway) {
    this.sessionless = new SessionlessClients(gateway);
  }

  async serve(request: IncomingMessage, reply: Reply): Promise<void> {
    const id = request.headers['mcp-session-id']?.toString();
    const frame = await frameOf(request);
    if (request.method === 'POST' && !frame) return reply.refuse(400, 'The body is empty.', ErrorCode.parse);
    if (id === undefined) {
      if (request.method === 'POST' && frame) return this.withoutSession(frame, request, reply);
      reply.header('allow', 'POST');
      return reply.refuse(405, 'Without an Mcp-Session-Id header, use POST.');
    }
    const session = this.sessions.get(id);
    if (!session) return reply.refuse(404, 'This session has ended. Send initialize to start another.');
    const revision = request.headers['mcp-protocol-version']?.toString();
    if (revision !== undefined && revision !== session.revision && !handshakeRevisions.includes(revision))
      return reply.refuse(400, `This session's MCP-Protocol-Version is ${session.revision}.`);
    if (request.method === 'GET') return session.listen(reply);
    if (request.method === 'POST' && frame) return void (await session.post(frame, reply));
    await this.end(id);
    reply.end();
  }

  private async withoutSession(frame: Frame, { headers }: IncomingMessage, reply: Reply): Promise<void> {
    const [item] = frame.items;
    if (!item || frame.batch) return reply.refuse(400, 'A batch needs a session. Send initialize first, by itself.');
    if (item instanceof Fault) return reply.end(item.reason === tooLarge() ? 413 : 400, item.response);
    const namesNewRevision = String(headers['mcp-protocol-version'] ?? '') >= envelopeRevision;
    if (!isRequest(item)) {
      // In the new revisions a client has no notification that a server needs.
      return namesNewRevision ? reply.end(202) : reply.refuse(400, 'The Mcp-Session-Id header is missing.');
    }
    if (revisionOf(item)) return this.sessionless.post(item, headers, reply);
    if (item.method === 'initialize') return this.start(frame, reply);
    const reason = 'Send initialize and then its Mcp-Session-Id header, or name a protocol version in params._meta.';
    reply.refuse(400, reason, namesNewRevision ? ErrorCode.invalidParams : ErrorCode.invalidRequest, item.id);
  }

  private async start(initialize: Frame, reply: Reply): Promise<void> {
    if (this.sessions.size >= limit('mcp_sessions')) {
      // Most clients leave without saying so, and each session holds a server.
      const [idlest] = [...this.sessions]
        .filter(([, { busy }]) => !busy)
        .sort(([, a], [, b]) => a.lastUsed - b.lastUsed);
      if (!idlest) return reply.refuse(503, `All ${limit('mcp_sessions')} sessions are in use (mcp_sessions).`);
      void this.end(idlest[0]);
    }
    const id = randomHex(16);
    const session = new HttpSession(this.gateway, (reason) => {
      warn(reason);
      void this.end(id);
    });
    this.sessions.set(id, session);
    reply.header('mcp-session-id', id);
    const [answer] = await session.post(initialize, reply);
    if (!answer?.result) await this.end(id);
  }

  private async end(id: string): Promise<void> {
    const closed = this.sessions.get(id)?.close();
    if (!closed) return;
    this.sessions.delete(id);
    this.closing.add(closed);
    await closed;
    this.closing.delete(closed);
  }

  async close(): Promise<void> {
    await Promise.all([
      ...this.closing,
      this.sessionless.close(),
      ...[...this.sessions.keys()].map((id) => this.end(id)),
    ]);
  }
}

/** Serves Streamable HTTP on loopback. No header of a client's goes any further. */
export async function serveHttp(gateway: Gateway, options: { port: number; token?: string }): Promise<HttpGateway> {
  const clients = new Clients(gateway);
  const server = createServer((request, response) => {
    const reply = new Reply(response);
    const turnedAway = whyTurnedAway(request, options.token);
    if (turnedAway) return reply.refuse(...turnedAway);
    clients
      .serve(request, reply)
      .catch((error) => reply.refuse(error instanceof Failure ? 503 : 500, messageOf(error), ErrorCode.internal));
  });
  try {
    await once(server.listen(options.port, '127.0.0.1'), 'listening');
  } catch (error) {
    throw new InputError(`Cannot listen on port ${options.port}: ${messageOf(error)}. Choose another, or 0 for any.`);
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    async close() {
      server.close();
      await clients.close();
      server.closeAllConnections();
    },
  };
}
