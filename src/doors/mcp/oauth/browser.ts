import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { randomHex } from '../../../core/pure.js';

const patience = 5 * 60_000;

/** Opens a page for the person. With no browser here, they use the address that the caller has printed. */
export function openInBrowser(page: URL): void {
  const opener = process.env.BROWSER || { darwin: 'open', win32: 'explorer' }[process.platform as string] || 'xdg-open';
  spawn(opener, [page.href], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}

export interface Callback {
  readonly url: string;
  readonly state: string;
  /** The query with which the browser came back. */
  answer(): Promise<URLSearchParams>;
  close(): void;
}

/** The loopback address to which the authorization server sends the browser back (RFC 8252, section 7.3). */
export async function listenForCallback(port: number): Promise<Callback> {
  const state = randomHex(16);
  const server = createServer((request, response) => {
    const query = new URLSearchParams(request.url?.split('?')[1]);
    const ours = query.get('state') === state;
    response.writeHead(ours ? 200 : 404, { 'content-type': 'text/plain', connection: 'close' });
    response.end(ours ? 'Proof of Mandate has the answer. You can close this page.' : '');
    if (ours) server.emit('answer', query);
  });
  // A login that nobody finishes must not keep a gateway alive after its client has left.
  await once(server.listen(port, '127.0.0.1'), 'listening');
  server.unref();
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`,
    state,
    async answer() {
      const [query] = await once(server, 'answer', { signal: AbortSignal.timeout(patience) }).catch(() => {
        throw new Error('Nobody finished the login within five minutes.');
      });
      return query;
    },
    close: () => void server.close(),
  };
}
