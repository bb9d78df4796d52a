import { getConnInfo } from '@hono/node-server/conninfo';
import { type Context, Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import type { Registry } from 'prom-client';
import { Failure, stringifyJson, type Verdict } from '../../core/operation/index.js';
import type { Home } from '../../services/home/open.js';
import { Admission } from './admission.js';
import { authenticate } from './credentials.js';
import { readBody, validate } from './input.js';
import { describeApi } from './openapi.js';
import { checkOrigins } from './origins.js';
import { HttpFailure, problemOf } from './problems.js';
import { readiness } from './readiness.js';
import type { Caller } from './roles.js';
import { mandatePath, type Route } from './route.js';
import { apiRoutes } from './routes/index.js';
import { type Log, observeRequests, type ServerEnv } from './telemetry.js';

/** More to serve beside the API, such as pages. It all passes the same Host and Origin checks. */
export interface Extension {
  /** Served, limited and described like the API's own. */
  readonly routes?: readonly Route[];
  /** Recognises a caller that has no bearer token, by a cookie say, and picks one of the roles that the route takes. */
  identify?(context: Context<ServerEnv>, name: string, route: Route): Promise<Caller | undefined>;
  /** Adds handlers of any shape. They check their own access, and may set their own Content-Security-Policy. */
  mount?(app: Hono<ServerEnv>, tools: { readonly admission: Admission; readonly stopping: AbortSignal }): void;
}

export interface AppOptions {
  readonly home: Home;
  /** The listening address, as it is written in a URL. */
  readonly hostname: string;
  readonly publicUrls: readonly URL[];
  readonly log: Log;
  readonly registry: Registry;
  readonly stopping: AbortSignal;
  readonly extension?: Extension;
}

export function addressOf(context: Context): string {
  return getConnInfo(context).remote.address ?? '';
}

function answerProblem(error: unknown, context: Context): Response {
  const { status, code, message } = problemOf(error);
  if (status === 401) context.header('www-authenticate', 'Bearer');
  if (status === 429 || status === 503) context.header('retry-after', '1');
  return context.json({ error: { code, message } }, status);
}

export function createApp(options: AppOptions): Hono<ServerEnv> {
  const { home, stopping, extension } = options;
  const routes = [...apiRoutes, ...(extension?.routes ?? [])];
  const admission = new Admission(() => home.clock());
  const waiting = new Set<AbortController>();
  stopping.addEventListener('abort', () => {
    for (const request of waiting) request.abort();
  });

  async function identify(context: Context<ServerEnv>, name: string, route: Route): Promise<Caller> {
    const token = /^Bearer +(\S+)$/i.exec(context.req.header('authorization') ?? '')?.[1];
    try {
      const visitor = token === undefined ? await extension?.identify?.(context, name, route) : undefined;
      return visitor ?? (await authenticate(home, name, token ?? ''));
    } catch (error) {
      admission.anonymous(addressOf(context));
      // The cause may name a file or a database host, and this caller has proved nothing yet.
      if (!(error instanceof Failure) || error.code === 'unauthorized') throw error;
      throw new Failure(error.code, `The server cannot check credentials now (${error.code}).`);
    }
  }

  async function serve(context: Context<ServerEnv>, route: Route): Promise<Response> {
    context.set('route', mandatePath + route.path);
    const { name = '', ...rest } = context.req.param() as Record<string, string>;
    const caller = await identify(context, name, route);
    context.set('caller', caller);
    context.set('mandate', name);
    return admission.admit(caller, route.id, async (load) => {
      if (!route.roles.includes(caller.role)) {
        throw new Failure('forbidden', `This needs the role ${route.roles.join(' or ')}, not ${caller.role}.`);
      }
      const params = validate(route.params, rest, 'path');
      const query = validate(route.query, context.req.query(), 'query');
      const body = route.body && validate(route.body, await readBody(context, undefined, load), 'body');
      // Not AbortSignal.any: on Node 20 it keeps every request's signal for as long as `stopping` lives.
      const ended = new AbortController();
      const hungUp = context.req.raw.signal;
      hungUp.addEventListener('abort', () => ended.abort());
      if (stopping.aborted || hungUp.aborted) ended.abort();
      waiting.add(ended);
      try {
        const answer = await route.handle({
          home,
          name,
          caller,
          params,
          query,
          body,
          hungUp,
          stopWaiting: ended.signal,
        });
        if ('verdict' in answer) context.set('verdict', answer.verdict as Verdict);
        if (stopping.aborted) context.header('connection', 'close');
        return context.body(stringifyJson(answer), 200, { 'content-type': 'application/json' });
      } finally {
        waiting.delete(ended);
      }
    });
  }

  const app = new Hono<ServerEnv>();
  app.onError(answerProblem);
  // Probes come first: they name the node by its address, tell nothing, and would fill the log.
  const isReady = readiness(home);
  app.get('/healthz', (context) => context.json({ ok: true }));
  app.get('/readyz', async (context) => {
    const ok = !stopping.aborted && (await isReady());
    return context.json({ ok }, ok ? 200 : 503);
  });

  app.use(observeRequests(options.log, options.registry, () => admission.inFlight));
  app.use(secureHeaders({ xFrameOptions: 'DENY', strictTransportSecurity: false }), (context, next) => {
    context.header('content-security-policy', "default-src 'none'; frame-ancestors 'none'");
    context.header('cache-control', 'no-store');
    return next();
  });
  app.use(checkOrigins(options.hostname, options.publicUrls));

  const description = JSON.stringify(describeApi(routes));
  app.get('/openapi.json', (context) => {
    context.set('route', '/openapi.json');
    admission.anonymous(addressOf(context));
    return context.body(description, 200, { 'content-type': 'application/json' });
  });
  for (const route of routes) {
    app.on(route.method, (mandatePath + route.path).replace(/{(\w+)}/g, ':$1'), (context) => serve(context, route));
  }
  extension?.mount?.(app, { admission, stopping });
  app.notFound((context) => {
    admission.anonymous(addressOf(context));
    throw new HttpFailure(404, 'invalid_request', 'There is no such route. See /openapi.json.');
  });
  return app;
}
