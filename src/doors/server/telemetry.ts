import { isSpanContextValid, propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Context, MiddlewareHandler } from 'hono';
import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import type { Verdict } from '../../core/operation/index.js';
import { randomHex } from '../../core/pure.js';
import { problemOf } from './problems.js';
import type { Caller } from './roles.js';

export type Log = (level: 'info' | 'warn' | 'error', event: string, fields?: object) => void;

/** What handlers tell the telemetry. */
export interface ServerEnv {
  Variables: {
    /** A pattern, never the path as it was sent. */
    route?: string;
    mandate?: string;
    caller?: Caller;
    verdict?: Verdict;
  };
}

export function jsonLog(write: (line: string) => void): Log {
  return (level, event, fields) =>
    write(`${JSON.stringify({ time: new Date().toISOString(), level, event, ...fields })}\n`);
}

/** Built from a fixed list, with no header, body, reason or message: any of those can quote a secret. */
function factsOf(context: Context<ServerEnv>): Record<string, string | number | undefined> {
  const { mandate, caller, verdict } = context.var;
  return {
    mandate,
    credential: caller?.id,
    role: caller?.role,
    decision: verdict?.decision,
    code: context.error ? problemOf(context.error).code : verdict?.code,
    receipt: verdict?.receipt,
    approval: verdict?.approval,
  };
}

/** Where an unexpected error came from, without its message. */
function traceOf(error: Error): object {
  return { error: error.name, at: error.stack?.match(/(?<=^ {4}at ).*/gm)?.slice(0, 8) };
}

/** One log line, one span and a few samples for each request. Spans go nowhere until an SDK is registered. */
export function observeRequests(log: Log, registry: Registry, inFlight: () => number): MiddlewareHandler<ServerEnv> {
  const registers = [registry];
  // No label here names a mandate: there can be very many, and the metrics port asks for no credential.
  const durations = new Histogram({
    name: 'mandate_http_request_duration_seconds',
    help: 'Time from a request to its answer.',
    labelNames: ['route', 'status'],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30],
    registers,
  });
  const verdicts = new Counter({
    name: 'mandate_verdicts_total',
    help: 'Verdicts that this node gave.',
    labelNames: ['route', 'decision', 'code'],
    registers,
  });
  new Gauge({
    name: 'mandate_http_requests_in_flight',
    help: 'Admitted requests that are not answered yet.',
    registers,
    collect() {
      this.set(inFlight());
    },
  });
  const tracer = trace.getTracer('proof-of-mandate');

  return (context, next) => {
    const { method } = context.req;
    const parent = propagation.extract(ROOT_CONTEXT, context.req.header());
    return tracer.startActiveSpan(method, { kind: SpanKind.SERVER }, parent, async (span) => {
      const started = performance.now();
      const request = randomHex(8);
      context.header('x-request-id', request);
      await next();
      const ms = Math.round((performance.now() - started) * 100) / 100;
      const { route = 'other', verdict } = context.var;
      const { status } = context.res;
      const facts = factsOf(context);

      durations.observe({ route, status }, ms / 1000);
      if (verdict) verdicts.inc({ route, decision: verdict.decision, code: verdict.code });

      span.updateName(`${method} ${route}`);
      span.setAttributes({ 'http.request.method': method, 'http.route': route, 'http.response.status_code': status });
      span.setAttributes(Object.fromEntries(Object.entries(facts).map(([key, value]) => [`mandate.${key}`, value])));
      if (status >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end();

      const ids = span.spanContext();
      log(status >= 500 ? 'error' : status >= 400 ? 'warn' : 'info', 'request', {
        request,
        method,
        route,
        status,
        ms,
        ...facts,
        trace_id: isSpanContextValid(ids) ? ids.traceId : undefined,
        ...(status === 500 && context.error && traceOf(context.error)),
      });
    });
  };
}
