import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createTlsServer, Server as TlsServer } from 'node:https';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { InputError, limit, messageOf, quoted } from '../../core/operation/index.js';
import { isLoopback } from '../../core/pure.js';
import type { Home } from '../../services/home/open.js';
import { createApp, type Extension } from './app.js';
import { observeMandates } from './mandate-metrics.js';
import type { Log } from './telemetry.js';

/** PEM text. */
export interface Tls {
  readonly cert: string;
  readonly key: string;
}

export interface ServerOptions {
  readonly home: Home;
  /** Default: 127.0.0.1. */
  readonly host?: string;
  /** Default: any free port. */
  readonly port?: number;
  /** The addresses by which others reach this server. Requests that name another host are refused. */
  readonly publicUrls?: readonly string[];
  readonly tls?: Tls;
  /** Allows plain HTTP beyond loopback, for a proxy in front that ends TLS. */
  readonly behindProxy?: boolean;
  /** Serves /metrics on this port of the same host, without TLS or a credential. */
  readonly metricsPort?: number;
  /** How many mandates get gauges of their budgets and requests there. Default: none, since those name them. */
  readonly metricsMandates?: number;
  readonly log?: Log;
  readonly extension?: Extension;
}

export interface RunningServer {
  readonly url: string;
  readonly metricsUrl?: string;
  /** Uses a renewed certificate for new connections. */
  renewTls(tls: Tls): void;
  /** Takes no new requests, ends waits, and lets the rest finish for up to `grace` milliseconds. */
  close(grace?: number): Promise<void>;
}

// A caller that sends slowly holds a connection for no longer than this. Idle ones outlast a load balancer's minute.
const timeouts = {
  headersTimeout: 10_000,
  requestTimeout: 30_000,
  connectionsCheckingInterval: 2000,
  keepAliveTimeout: 65_000,
};

function parsePublicUrl(text: string): URL {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new InputError(`${quoted(text)} is not an address such as https://mandate.example.com.`);
}

function withTls<Result>(use: () => Result): Result {
  try {
    return use();
  } catch (error) {
    throw new InputError(`The TLS certificate and key must be PEM and belong together: ${messageOf(error)}`);
  }
}

async function listen(server: Server, host: string, port: number): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new InputError(`Cannot listen there. Choose another port or host. ${messageOf(error)}`);
  }
  return (server.address() as AddressInfo).port;
}

/** Returns a function that closes the server once its last answer is out, or else after `grace` milliseconds. */
function drainer(server: Server): (grace: number) => Promise<void> {
  let unanswered = 0;
  server.on('request', (_request, response) => {
    unanswered += 1;
    response.once('close', () => {
      unanswered -= 1;
    });
  });
  return async (grace) => {
    const deadline = performance.now() + grace;
    // Node's own `close` would also wait for a connection that was opened and never used.
    const sweep = setInterval(() => {
      if (unanswered === 0 || performance.now() >= deadline) server.closeAllConnections();
    }, 10);
    await new Promise((closed) => server.close(closed));
    clearInterval(sweep);
  };
}

function listenerOf(app: Pick<Hono, 'fetch'>): RequestListener {
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}

function metricsServer(registry: Registry, { home, metricsMandates }: ServerOptions): Server {
  collectDefaultMetrics({ register: registry });
  const refresh = metricsMandates ? observeMandates(home, registry, metricsMandates) : undefined;
  const app = new Hono().get('/metrics', async (context) => {
    await refresh?.();
    return context.body(await registry.metrics(), 200, { 'content-type': registry.contentType });
  });
  return createServer(timeouts, listenerOf(app));
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { home, host = '127.0.0.1', tls, metricsPort, extension, log = () => {} } = options;
  const publicUrls = (options.publicUrls ?? []).map(parsePublicUrl);
  if (!isLoopback(host) && !tls && !options.behindProxy) {
    throw new InputError(
      'Beyond loopback, tokens need TLS. Give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS.',
    );
  }
  if (options.metricsMandates && metricsPort === undefined)
    throw new InputError('--metrics-mandates needs --metrics-port.');
  const hostname = isIPv6(host) ? `[${host}]` : host;
  const registry = new Registry();
  const stopping = new AbortController();
  const listener = listenerOf(
    createApp({ home, hostname, publicUrls, log, registry, stopping: stopping.signal, extension }),
  );
  const api = tls
    ? withTls(() => createTlsServer({ ...timeouts, handshakeTimeout: 10_000, ...tls }, listener))
    : createServer(timeouts, listener);
  api.maxConnections = 8 * limit('http_requests');
  const metrics = metricsPort === undefined ? undefined : metricsServer(registry, options);
  const drains = (metrics ? [api, metrics] : [api]).map(drainer);

  async function close(grace = 10_000): Promise<void> {
    stopping.abort();
    await Promise.all(drains.map((drain) => drain(grace)));
  }

  try {
    return {
      url: `${tls ? 'https' : 'http'}://${hostname}:${await listen(api, host, options.port ?? 0)}`,
      metricsUrl: metrics && `http://${hostname}:${await listen(metrics, host, metricsPort ?? 0)}/metrics`,
      renewTls: (renewed) => withTls(() => api instanceof TlsServer && api.setSecureContext(renewed)),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
