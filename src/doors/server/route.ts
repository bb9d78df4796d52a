import type { z } from 'zod';
import type { Home } from '../../services/home/open.js';
import type { Caller, Role } from './roles.js';

/** Every route lives under this path. A delegated mandate's name is written `parent%2Fchild`. */
export const mandatePath = '/v1/mandates/{name}';

export interface RouteRequest<Params = unknown, Query = unknown, Body = unknown> {
  readonly home: Home;
  /** The mandate's name. The caller's credential covers it. */
  readonly name: string;
  readonly caller: Caller;
  readonly params: Params;
  readonly query: Query;
  readonly body: Body;
  readonly hungUp: AbortSignal;
  /** Aborts when the caller hangs up or the server begins to stop. */
  readonly stopWaiting: AbortSignal;
}

/** One description serves for routing, access, validation and the OpenAPI document. */
export interface Route<Params = unknown, Query = unknown, Body = unknown> {
  readonly id: string;
  readonly method: 'get' | 'post';
  /** Below `mandatePath`, with `{parameters}`. */
  readonly path: string;
  readonly summary: string;
  readonly roles: readonly Role[];
  readonly params?: z.ZodType<Params>;
  readonly query?: z.ZodType<Query>;
  readonly body?: z.ZodType<Body>;
  readonly answer: z.ZodType;
  /** An answer's `verdict` is also logged and counted. */
  handle(request: RouteRequest<Params, Query, Body>): Promise<object>;
}

/** Infers the handler's types from the schemas. */
export function route<Params, Query, Body>(definition: Route<Params, Query, Body>): Route {
  return definition;
}
