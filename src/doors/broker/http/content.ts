import { isUtf8 } from 'node:buffer';
import { MIMEType, promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { InputError, type Json, limit, parseJson, quoted, stringifyJson } from '../../../core/operation/index.js';
import { type Body, bodyOf, tooLarge } from './body.js';
import type { Incoming } from './dialect.js';
import { readFields } from './fields.js';
import { fieldsOfMultipart } from './multipart.js';

/** A request's body, as rules see it. */
export interface Content {
  readonly value: Json;
  /** Of a body that rules see as a hash: the fields that a server might find in it, and how their values begin. */
  readonly fields?: readonly (readonly [string, string])[];
  /** What the approval is bound to besides the value. */
  readonly facts: Readonly<Record<string, string | number>>;
  readonly headers: Readonly<Record<string, string>>;
  /** The body that says this value. */
  write(value: Json): Body;
}

/** It drops a byte-order mark. */
const withoutMark = new TextDecoder();

function mediaType(header: string): MIMEType {
  try {
    // Of a list of types, some servers take the first and some the last.
    if (!header.includes(',')) return new MIMEType(header);
  } catch {
    // It is refused below.
  }
  throw new InputError(`${quoted(header)} is not one content type.`);
}

/** npm compresses what it sends for an audit. The service gets the body as it was judged, uncompressed. */
async function plainBytes(body: Body, encoding: string | undefined, most: number): Promise<Buffer> {
  if (encoding === undefined) return body.bytes();
  if (encoding !== 'gzip') throw new InputError('The body is judged, so send it uncompressed, or with gzip.');
  return promisify(gunzip)(await body.bytes(), { maxOutputLength: most }).catch((error) => {
    throw error.code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge(most) : new InputError('The body is not valid gzip.');
  });
}

/** Many servers read JSON whatever type it is given. */
async function fieldsAsJson(body: Body, encoding: string | undefined, most: number): Promise<Content['fields']> {
  if (body.size > most) return undefined;
  const bytes = await body.bytes();
  try {
    const text = withoutMark.decode(await plainBytes(bodyOf(bytes), encoding, most));
    if (!/^\s*\{/.test(text)) return undefined;
    return Object.entries(JSON.parse(text)).map(([name, value]) => [name, typeof value === 'string' ? value : '']);
  } catch {
    return undefined;
  }
}

function textOf(bytes: Buffer, type: MIMEType): string {
  if (isUtf8(bytes) && /^(utf-?8|us-ascii)$/i.test(type.params.get('charset') ?? 'utf-8'))
    return withoutMark.decode(bytes);
  throw new InputError(`A body of ${type.essence} must be UTF-8.`);
}

/** Undefined for an empty body. JSON and forms are read up to `most` bytes. */
export async function readContent(incoming: Incoming, most = limit('http_body_bytes')): Promise<Content | undefined> {
  // With no type at all, some servers would read the body as a form.
  const type = mediaType(incoming.headers['content-type'] || 'application/octet-stream');
  const given = incoming.headers['content-encoding'];
  const encoding = given === 'identity' ? undefined : given;
  const { essence, subtype } = type;
  const isForm = essence === 'application/x-www-form-urlencoded';
  const isGraphql = essence === 'application/graphql';
  const isRead = isForm || isGraphql || (/(^|[+-])json(-\d\.\d)?$/.test(subtype) && !/[nl]d-?json$/.test(subtype));
  const body = await incoming.body(isRead ? most : undefined);
  if (body.size === 0) return undefined;
  if (!isRead) {
    // As text, it has none of the fields that an allow rule wants, and might have any that a deny rule names.
    const value = `sha256:${body.sha256}`;
    const coded: Record<string, string> = encoding === undefined ? {} : { 'content-encoding': encoding };
    const facts = { content_type: `${type}`, bytes: body.size, ...coded };
    const isMultipart = essence === 'multipart/form-data';
    if (isMultipart && encoding !== undefined)
      throw new InputError('A multipart form is read, so send it uncompressed.');
    const fields = isMultipart
      ? await fieldsOfMultipart(body, type.params.get('boundary'))
      : await fieldsAsJson(body, encoding, most);
    return { value, fields, facts, headers: { 'content-type': `${type}`, ...coded }, write: () => body };
  }
  const text = textOf(await plainBytes(body, encoding, most), type);
  const described = (as: string) => ({ facts: { content_type: as }, headers: { 'content-type': as } });
  if (!isForm) {
    const value = isGraphql ? { query: text } : parseJson(text);
    return {
      value,
      ...described(isGraphql ? 'application/json' : essence),
      write: (sent) => bodyOf(stringifyJson(sent)),
    };
  }
  if (/^\s*[{[]/.test(text))
    throw new InputError('The body is JSON, but its type is a form. Send Content-Type: application/json.');
  const form = readFields(text, 'form');
  return { value: form.values, ...described(essence), write: (sent) => bodyOf(form.write(sent)) };
}
