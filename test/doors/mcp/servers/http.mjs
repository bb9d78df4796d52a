import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';

/**
 * Serves an SDK server over HTTP on loopback, with sessions for the old revisions and none for the new.
 * `intercept` sees each request first, and may answer it.
 */
export async function serveOverHttp(makeServer, { port = 0, intercept = (_request) => undefined } = {}) {
  const sessions = new Map();
  const sessionless = createMcpHandler(makeServer);
  const answer = async (request) => {
    const intercepted = await intercept(request.clone());
    if (intercepted) return intercepted;
    if (!(await isLegacyRequest(request))) return sessionless.fetch(request);
    const id = request.headers.get('mcp-session-id');
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response('No such session', { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (opened) => void sessions.set(opened, transport),
      onsessionclosed: (closed) => void sessions.delete(closed),
    });
    await makeServer().connect(transport);
    return transport.handleRequest(request);
  };
  const server = createServer(getRequestListener(answer, { overrideGlobalObjects: false }));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    port: server.address().port,
    url: `http://127.0.0.1:${server.address().port}/mcp`,
    sessions,
    notify: sessionless.notify,
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}
