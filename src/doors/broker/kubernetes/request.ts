// What a request means to the API server, by the rules that its own authorizer follows.
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import { InputError, isJsonObject, type Json, limit, quoted } from '../../../core/operation/index.js';
import { type Content, readContent } from '../http/content.js';
import type { Incoming } from '../http/dialect.js';
import { percentDecoded } from '../http/path.js';

export interface Subject {
  readonly verb: string;
  /** With its group unless that is built in, and its subresource: `deployments/scale`, `orders.acme.example`. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name?: string;
}

const verbs = new Map(
  Object.entries({ GET: 'get', HEAD: 'get', POST: 'create', PUT: 'update', PATCH: 'update', DELETE: 'delete' }),
);
/** These reach into a container, with whatever method they come. */
const reaching = new Map(Object.entries({ exec: 'exec', attach: 'exec', portforward: 'proxy', proxy: 'proxy' }));
const discovery = /^\/(api(\/[^/]+)?|apis(\/[^/]+){0,2}|version|openapi\/v[23](\/.*)?|healthz|livez|readyz)\/?$/;

/** Undefined for a path that is about no resource, such as /metrics. */
export function subjectOf({ method, path }: Incoming): Subject | undefined {
  if (/%2F/.test(path)) throw new InputError('The path has an encoded slash, which the API server takes for a slash.');
  if (method === 'GET' && discovery.test(path)) return { verb: 'get', resource: 'discovery' };
  const [, group = '', below] = /^\/(?:api|apis\/([^/]+))\/[^/]+\/(.+?)\/?$/.exec(path) ?? [];
  if (below === undefined) return undefined;
  let parts = below.split('/').map((part) => percentDecoded(part, 'path'));
  if (parts[0] === 'watch' && method === 'GET') parts = parts.slice(1);
  const namespace = parts[0] === 'namespaces' ? parts[1] : undefined;
  if (namespace && parts[2] && parts[2] !== 'status' && parts[2] !== 'finalize') parts = parts.slice(2);
  const [kind = '', name, part, ...rest] = parts;
  const verb = reaching.get(part ?? '') ?? verbs.get(method);
  const isPlain = [kind, part ?? 'x', group || 'x'].every((word) => /^[a-z][a-z\d.-]{0,99}$/.test(word));
  if (!verb || !isPlain || /^(watch|proxy)$|\./.test(kind) || (rest.length > 0 && part !== 'proxy'))
    throw new InputError(`${quoted(`${method} ${path}`)} is no request to Kubernetes that can be judged.`);
  const whole = group.includes('.') && !group.endsWith('.k8s.io') ? `${kind}.${group}` : kind;
  return { verb, resource: part && !reaching.has(part) ? `${whole}/${part}` : whole, namespace, name };
}

/** Go reads the first of a repeated field, so only those that are lists may repeat. */
export function queryOf({ query }: Incoming): { values: Record<string, Json>; text: string } {
  if (query.includes(';')) throw new InputError('The query has a semicolon, which servers read in different ways.');
  const fields = new URLSearchParams(query);
  const values: Record<string, string | string[]> = Object.create(null);
  for (const [name, value] of fields) {
    const isList = name === 'command' || name === 'ports';
    if (name in values && !isList) throw new InputError(`The field ${quoted(name)} of the query is given twice.`);
    values[name] = isList ? [...(values[name] ?? []), value] : value;
  }
  return { values, text: `${fields}` };
}

/** A reader merges a field that is repeated, so none may be. */
function fieldOf(message: Uint8Array | undefined, number: number): Uint8Array | undefined {
  let found: Uint8Array | undefined;
  for (const reader = new BinaryReader(message ?? new Uint8Array()); reader.pos < reader.len; ) {
    const [field, type] = reader.tag();
    if (field !== number) reader.skip(type, field);
    else if (found || type !== WireType.LengthDelimited) throw new Error('A field is repeated.');
    else found = reader.bytes();
  }
  return found;
}

/** After four magic bytes comes an envelope, whose field 2 is the object. Its field 1 is the metadata, whose 1 is the name. */
function nameInProtobuf(bytes: Buffer): string | undefined {
  try {
    if (bytes.toString('latin1', 0, 4) !== 'k8s\0') throw new Error('The magic bytes are missing.');
    return Buffer.from(fieldOf(fieldOf(fieldOf(bytes.subarray(4), 2), 1), 1) ?? []).toString() || undefined;
  } catch {
    throw new InputError("The body is not an object in Kubernetes' protobuf.");
  }
}

/** The body, and the name that it gives to what is created. */
export async function contentOf(incoming: Incoming, isNew: boolean): Promise<{ content?: Content; name?: string }> {
  const body = await incoming.body(limit('http_body_bytes'));
  // The API server takes a body with no type for JSON, and Python's client sends such.
  const content = await readContent({
    ...incoming,
    headers: { 'content-type': 'application/json', ...incoming.headers },
  });
  if (!content || !isNew) return { content };
  if (String(content.facts.content_type).startsWith('application/vnd.kubernetes.protobuf'))
    return { content, name: nameInProtobuf(await body.bytes()) };
  const metadata = isJsonObject(content.value) ? content.value.metadata : undefined;
  return { content, name: isJsonObject(metadata) && typeof metadata.name === 'string' ? metadata.name : undefined };
}
