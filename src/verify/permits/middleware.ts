import { InputError } from '../../core/operation/index.js';
import { signResponse } from './answer.js';
import { type Incoming, type PermitOptions, type Permitted, permitCheck } from './check.js';
import { holdUntilSigned, type NodeResponse } from './node-response.js';

// The frameworks are described by the few members that are used, so that this package depends on none of them.

const readTooEarly = (): InputError =>
  new InputError('The body was read before its permit was checked. Put the permit middleware before any body parser.');

function incomingOf(request: Request): Incoming {
  if (request.bodyUsed) throw readTooEarly();
  // Parsing the URL would tidy it, and the framework routes it as it came.
  const target = request.url.replace(/^https?:\/\/[^/]*/, '');
  return { method: request.method, target, headers: request.headers, body: request.body };
}

function withBody(request: Request, body: Uint8Array<ArrayBuffer>): Request {
  const { url, method, headers, signal } = request;
  return request.bodyUsed ? new Request(url, { method, headers, signal, body }) : request;
}

/** Wraps a `fetch` handler, which then sees only requests that a permit covers. */
export function requirePermit<Rest extends unknown[]>(
  options: PermitOptions,
  handler: (request: Request, permit: Permitted, ...rest: Rest) => Response | Promise<Response>,
): (request: Request, ...rest: Rest) => Promise<Response> {
  const check = permitCheck(options);
  return async (request, ...rest) => {
    const checked = await check(incomingOf(request));
    if (checked instanceof Response) return checked;
    return signResponse(await handler(withBody(request, checked.body), checked.permit, ...rest), checked.answering);
  };
}

interface HonoContext {
  readonly req: { raw: Request };
  res: Response;
  set(key: 'permit', value: Permitted): void;
}

/** Hono middleware. Handlers find the permit in `c.get('permit')`. */
export function honoPermits(
  options: PermitOptions,
): (context: HonoContext, next: () => Promise<void>) => Promise<Response | undefined> {
  const check = permitCheck(options);
  return async (context, next) => {
    const checked = await check(incomingOf(context.req.raw));
    if (checked instanceof Response) return checked;
    context.req.raw = withBody(context.req.raw, checked.body);
    context.set('permit', checked.permit);
    await next();
    if (checked.answering) context.res = await signResponse(context.res, checked.answering);
    return undefined;
  };
}

interface ExpressRequest {
  readonly method: string;
  readonly originalUrl: string;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly readableDidRead: boolean;
  iterator(options: { destroyOnReturn: boolean }): AsyncIterable<Uint8Array>;
}

interface ExpressResponse {
  writeHead(status: number, headers: Record<string, string>): { end(body: string): unknown };
}

/** Express middleware. Handlers find the permit in `req.permit`, and in `req.body` the parsed JSON or else the bytes. */
export function expressPermits(
  options: PermitOptions,
): (request: ExpressRequest, response: ExpressResponse, next: (error?: unknown) => void) => void {
  const check = permitCheck(options);
  async function admit(request: ExpressRequest, response: ExpressResponse): Promise<boolean> {
    if (request.readableDidRead) throw readTooEarly();
    const headers = new Headers();
    for (const [name, value] of Object.entries(request.headers)) headers.set(name, String(value));
    // Destroying the request would close the socket before the refusal of an oversized body is sent.
    const body = request.iterator({ destroyOnReturn: false });
    const checked = await check({ method: request.method, target: request.originalUrl, headers, body });
    if (checked instanceof Response) {
      response.writeHead(checked.status, Object.fromEntries(checked.headers)).end(await checked.text());
      return false;
    }
    const isJson = checked.body.length > 0 && /[/+]json\s*(;|$)/i.test(headers.get('content-type') ?? '');
    const parsed = isJson ? JSON.parse(new TextDecoder().decode(checked.body)) : checked.body;
    if (checked.answering) holdUntilSigned(response as unknown as NodeResponse, checked.answering);
    // `_body` tells the parsers of Express 4 that the stream is spent.
    Object.assign(request, { permit: checked.permit, body: parsed, _body: true });
    return true;
  }
  return (request, response, next) => void admit(request, response).then((admitted) => admitted && next(), next);
}
