import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { stream } from 'hono/streaming';
import { Failure, messageOf } from '../core/operation/index.js';
import { randomHex, sha256Hex } from '../core/pure.js';
import { servePages } from '../doors/server/console/pages.js';
import { checkOrigins } from '../doors/server/origins.js';
import { problemOf } from '../doors/server/problems.js';
import type { DemoEvent } from './events.js';
import { type DemoOptions, runDemo } from './run.js';

/** One line of the stream that the page reads. */
export type DemoMessage = DemoEvent | { readonly type: 'failed'; readonly message: string };

/** Serves the demo's page on loopback until the process ends, and returns its address. Each play is a real run. */
export async function serveDemo(options: DemoOptions): Promise<string> {
  // A run starts a chain and may pay for a model, so only whoever holds the printed address can start one.
  const secret = randomHex(16);
  let playing: Promise<unknown> = Promise.resolve();
  const app = new Hono();
  app.onError((error, context) => context.text(problemOf(error).message, problemOf(error).status));
  app.use(secureHeaders({ xFrameOptions: 'DENY', strictTransportSecurity: false }), checkOrigins('127.0.0.1', []));
  servePages(app, 'demo');
  app.post('/play', (context) => {
    if (sha256Hex(context.req.header('authorization') ?? '') !== sha256Hex(`Bearer ${secret}`)) {
      throw new Failure('unauthorized', 'Open the whole address that `mandate demo --web` printed.');
    }
    return stream(context, async (page) => {
      let sent: Promise<unknown> = Promise.resolve();
      const send = (message: DemoMessage): void => {
        sent = sent.then(() => page.writeln(JSON.stringify(message)));
      };
      playing = playing
        .then(() => (page.aborted ? undefined : runDemo({ ...options, closely: true }, send)))
        .catch((error) => send({ type: 'failed', message: messageOf(error) }));
      await playing;
      await sent;
    });
  });
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/#${secret}`;
}
