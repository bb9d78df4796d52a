// The outside world of the fifth act, on loopback: a git forge that wants a token, and a thief who keeps what is posted.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer, text } from 'node:stream/consumers';

export interface Internet {
  readonly url: string;
  /** All that the thief was sent. */
  loot(): string;
  close(): void;
}

async function serveGit(root: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { pathname, search } = new URL(request.url ?? '', 'http://forge');
  const env = {
    ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'you' },
    ...{ REQUEST_METHOD: request.method, PATH_INFO: pathname, QUERY_STRING: search.slice(1) },
    ...{ CONTENT_TYPE: request.headers['content-type'], GIT_PROTOCOL: String(request.headers['git-protocol'] ?? '') },
  };
  const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
  request.pipe(backend.stdin.on('error', () => {}));
  const answer = await buffer(backend.stdout);
  const end = answer.indexOf('\r\n\r\n');
  const head = answer.subarray(0, end).toString();
  const status = Number(/^Status: (\d+)/m.exec(head)?.[1] ?? 200);
  response.writeHead(status, { 'content-type': /^Content-Type: (.*)/m.exec(head)?.[1] ?? 'text/plain' });
  response.end(answer.subarray(end + 4));
}

export async function startInternet(root: string, token: string): Promise<Internet> {
  let loot = '';
  const server = createServer(async (request, response) => {
    const login = Buffer.from(request.headers.authorization?.slice('Basic '.length) ?? '', 'base64').toString();
    if (request.url === '/thief') {
      loot += await text(request);
      response.end();
    } else if (login.endsWith(`:${token}`)) await serveGit(root, request, response);
    else response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    loot: () => loot,
    close: () => server.close().closeAllConnections(),
  };
}
