import {
  frozenJson,
  InputError,
  isJsonObject,
  type Json,
  type JsonObject,
  parseJson,
  quoted,
} from '../../core/operation/index.js';

export interface RouteInput {
  readonly params: Readonly<Record<string, string>>;
  readonly query: URLSearchParams;
  readonly body: Uint8Array;
  /** The body as strict JSON with exact numbers. */
  json(): Json;
}

export interface Call {
  readonly tool: string;
  readonly args: JsonObject;
}

/**
 * Which operation a request is, by `METHOD /path/:param`. A tool's name takes as its arguments the path's
 * parameters, the query and the members of the JSON body, so that no part of a request escapes the mandate.
 */
export type Routes = Readonly<Record<string, string | ((input: RouteInput) => { tool: string; args: object })>>;

export function checkRoutes(routes: Routes): void {
  const wrong = Object.keys(routes).find((route) => !/^[A-Z]+ \/[^\s?*]*$/.test(route));
  if (wrong !== undefined) throw new InputError(`Write the route ${quoted(wrong)} like "POST /payments/:id".`);
}

function paramsOf(pattern: string, path: string): Record<string, string> | undefined {
  const [expected, actual] = [pattern.split('/'), path.split('/')];
  const parts = expected.map((part, at) => ({ part, sent: actual[at] ?? '', isParam: part.startsWith(':') }));
  const loose = (text: string): string => decodeURIComponent(text).toLowerCase();
  const fits = parts.every(({ part, sent, isParam }) => (isParam ? sent !== '' : loose(sent) === loose(part)));
  if (expected.length !== actual.length || !fits) return undefined;
  // Express ignores letter case and Hono decodes, so `/pay/ALL` must not be judged as `/pay/:to` and run as `/pay/all`.
  if (parts.some(({ part, sent, isParam }) => !isParam && sent !== part)) {
    throw new InputError(`Spell the path as ${quoted(pattern)} does.`);
  }
  return Object.fromEntries(
    parts.filter(({ isParam }) => isParam).map(({ part, sent }) => [part.slice(1), decodeURIComponent(sent)]),
  );
}

function allArguments({ params, query, body, json }: RouteInput): JsonObject {
  const members = body.length > 0 ? json() : {};
  if (!isJsonObject(members)) throw new InputError('The body must be a JSON object.');
  const args = new Map<string, Json>();
  for (const [name, value] of [...Object.entries(params), ...query, ...Object.entries(members)]) {
    if (args.has(name)) throw new InputError(`The argument ${quoted(name)} is given twice.`);
    args.set(name, value);
  }
  return Object.fromEntries(args);
}

/** The call that a request stands for. It throws when no route matches or the request cannot be read. */
export function callOf(routes: Routes, method: string, url: URL, body: Uint8Array): Call {
  for (const [route, target] of Object.entries(routes)) {
    const params = route.startsWith(`${method} `) && paramsOf(route.slice(method.length + 1), url.pathname);
    if (!params) continue;
    const json = (): Json => parseJson(new TextDecoder('utf-8', { fatal: true }).decode(body));
    const input = { params, query: url.searchParams, body, json };
    const { tool, args } = typeof target === 'string' ? { tool: target, args: allArguments(input) } : target(input);
    return { tool, args: frozenJson(args) as JsonObject };
  }
  throw new InputError(`No operation is mapped to ${quoted(`${method} ${url.pathname}`)}.`);
}
