import { isUtf8 } from 'node:buffer';
import { InputError, limit, quoted } from '../../../core/operation/index.js';
import type { Body } from '../http/body.js';
import type { Incoming } from '../http/dialect.js';
import { readFields } from '../http/fields.js';
import { percentDecoded } from '../http/path.js';
import { type Call, escaped, ofSignature, withQuery } from './call.js';
import type { Endpoint } from './endpoint.js';
import { modifier, ofBucket, ofObject } from './s3-actions.js';

/** They describe an object's bytes, or narrow when a request takes effect. */
const ofContent =
  /^(content-(type|encoding|md5|language|disposition)|expires|x-amz-(meta-.+|checksum-.+|sdk-checksum-algorithm|trailer|decoded-content-length|mp-object-size|storage-class|tagging|(metadata|tagging)-directive|copy-source-(range|if-.+)|expected-bucket-owner|(optional-)?object-attributes|max-parts|part-number-marker))$/;
/** With these values, they give nobody else access. */
const harmless = new Set(['x-amz-acl: private', 'x-amz-server-side-encryption: AES256']);
const unsignedChunks = 'STREAMING-UNSIGNED-PAYLOAD-TRAILER';

/** Splits `bucket/key`. Some servers would follow a dot segment out of the folder that a rule names. */
function placeOf(resource: string): { bucket: string; key: string } {
  const [, bucket, key = ''] = /^([a-z\d][a-z\d.-]{1,61}[a-z\d])(?:\/(.*))?$/s.exec(resource) ?? [];
  if (!bucket) throw new InputError(`${quoted(resource)} does not begin with the name of a bucket.`);
  if (/(^|\/)\s*\.{1,2}\s*(\/|$)|^\/|\/\/|[\\\p{Cc}]/u.test(key))
    throw new InputError(`Servers read the key ${quoted(key)} in different ways.`);
  return { bucket, key };
}

function decoded(path: string): string {
  if (path.includes('+')) throw new InputError('Servers read a plus sign in a key in different ways. Write %2B.');
  return percentDecoded(path.replace(/^\//, ''), 'key');
}

const pathOf = (resource: string): string => `/${resource.split('/').map(escaped).join('/')}`;

const entities: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** Its checksum is of the bytes, so they are sent as they came. Only the plain form, which all parsers read alike, is taken. */
async function keysToDelete(body: Body): Promise<string[]> {
  const bytes = await body.bytes();
  const refuse = (): never => {
    throw new InputError('The list of objects to delete must be plain XML in UTF-8, with no comments or CDATA.');
  };
  const whole =
    /^(?:<\?xml version="1\.0"(?: encoding="(?:UTF|utf)-8")?\?>)?\s*<Delete(?: xmlns="[\w:/.-]*")?>(.*)<\/Delete>\s*$/s;
  const list = (isUtf8(bytes) ? whole.exec(bytes.toString())?.[1] : undefined) ?? refuse();
  const keys: string[] = [];
  const item =
    /\s*(?:<Quiet>\w+<\/Quiet>|<Object>((?:\s*<(Key|VersionId|ETag|Size|LastModifiedTime)>[^<]*<\/\2>){1,5})\s*<\/Object>)/gy;
  const rest = list.replace(item, (_, fields: string | undefined) => {
    const named = [...(fields ?? '').matchAll(/<Key>([^<]+)</g)].map(([, key = '']) => key);
    if (fields !== undefined && (named.length !== 1 || fields.includes('<Key><'))) refuse();
    keys.push(...named);
    return '';
  });
  if (rest.trim() || keys.length === 0) refuse();
  const sign = (_: string, name?: string, code?: string): string =>
    name ? (entities[name] as string) : code ? String.fromCharCode(Number(code.replace('x', '0x'))) : refuse();
  return keys.map((key) => key.replace(/&(?:(amp|lt|gt|quot|apos);|#(\d{1,4}|x[\dA-Fa-f]{1,4});)?/g, sign));
}

function actionOf(method: string, fields: Readonly<Record<string, string>>, resource: string): [string, string] {
  const parts = Object.keys(fields).filter((name) => !modifier.test(name));
  const form = [method.replace('HEAD', 'GET'), ...parts].join(' ');
  const known = resource.includes('/') ? ofObject : resource ? ofBucket : new Map([['GET', 'ListAllMyBuckets']]);
  // A part with no number is taken for the whole object.
  const isWhole = fields.uploadId === '' || (form === 'PUT uploadId' && !/^\d+$/.test(fields.partNumber ?? ''));
  const action = isWhole || (method === 'HEAD' && parts.length > 0) ? undefined : known.get(form);
  if (!action) throw new InputError(`${quoted(form)} is no request to S3 that can be judged.`);
  return [action, form];
}

/** `byPath` puts the bucket in the path, since an upstream has only one host. */
export async function readS3(incoming: Incoming, endpoint: Endpoint, byPath: boolean): Promise<Call> {
  const { method, host } = incoming;
  const given = [endpoint.bucket, decoded(incoming.path)].filter(Boolean).join('/');
  const { bucket, key } = given ? placeOf(given) : { bucket: '', key: '' };
  const resource = key ? `${bucket}/${key}` : bucket;
  const asked = Object.entries(readFields(incoming.query, 'query').values);
  const fields = asked.filter(([name]) => name !== 'x-id' && !ofSignature.test(name)) as [string, string][];
  if (fields.some(([, value]) => typeof value !== 'string')) throw new InputError('S3 takes no brackets in a query.');
  const parameters = Object.fromEntries(fields);
  const [action, form] = actionOf(method, parameters, resource);

  const isPassed = ([name, value]: [string, string]): boolean =>
    ofContent.test(name) || harmless.has(`${name}: ${value}`);
  const headers = Object.fromEntries(Object.entries(incoming.headers).filter(isPassed));
  const { 'x-amz-content-sha256': payload = '', 'x-amz-copy-source': copied } = incoming.headers;
  if (payload === unsignedChunks) headers['x-amz-content-sha256'] = payload;
  else if (payload.startsWith('STREAMING-'))
    throw new InputError('An upload whose chunks are each signed cannot be signed anew. Turn chunk signing off.');
  const isUpload = action === 'PutObject' && method === 'PUT';
  if (!isUpload && (payload === unsignedChunks || headers['content-encoding']) && form !== 'POST uploads')
    throw new InputError('Only an object can be sent in chunks or compressed.');
  const body = await incoming.body(isUpload ? undefined : limit('http_body_bytes'));

  const isList = form === 'POST delete';
  const resources = isList ? (await keysToDelete(body)).map((one) => `${bucket}/${one}`) : resource ? [resource] : [];
  if (copied !== undefined) {
    const [, from = '', version = ''] = /^([^?]*)(\?versionId=[\w.%-]+)?$/.exec(copied) ?? [];
    resources.push(decoded(from));
    headers['x-amz-copy-source'] = pathOf(decoded(from)) + version;
  }
  const buckets = [...new Set(resources.map((one) => placeOf(one).bucket))];
  // A person who approves a policy must be able to read it.
  const isShown = body.size > 0 && action !== 'PutObject' && !isList;
  if (isShown) parameters.body = (await body.bytes()).toString();
  const path = pathOf(endpoint.bucket && !byPath ? key : resource);
  return {
    ...{ action, resources, host, headers },
    parameters: Object.keys(parameters).length > 0 ? parameters : undefined,
    facts: { buckets, ...(body.size > 0 && { bytes: body.size, sha256: body.sha256 }) },
    target: withQuery(path, fields),
    body: body.size > 0 ? body : undefined,
    writes: action === 'PutObject' && (form === 'PUT' || form === 'POST uploadId') ? path : undefined,
  };
}
