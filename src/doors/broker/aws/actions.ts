// Every service but S3. The action is a field, a header, or else only the method and the path.
import {
  InputError,
  isJsonList,
  isJsonObject,
  type Json,
  quoted,
  stringifyJson,
} from '../../../core/operation/index.js';
import { bodyOf } from '../http/body.js';
import { readContent } from '../http/content.js';
import type { Incoming } from '../http/dialect.js';
import { percentDecoded } from '../http/path.js';
import { type Call, escaped, ofSignature, withQuery } from './call.js';

/** These find an action in a request whatever its path, so one that seems to name none is not sent. */
const byAction = /^(sts|iam|ec2|rds|sqs|sns|cloudformation|autoscaling|elasticloadbalancing|elasticache|redshift)$/;
const choosing = /^(action|operation|x-amz-target)$/i;
const signing = /^(awsaccesskeyid|signature|securitytoken|x-amz-credential)$/i;
const naming = /(name|arn|id|identifier|url|statement|^cluster|^service|^resource)s?(\.member)?(\.\d+)?$/i;

const texts = (value: Json | undefined): string[] =>
  typeof value === 'string' ? [value] : isJsonList(value) ? value.flatMap(texts) : [];

/** What the top parameters name, and the tables of DynamoDB's batches and transactions. */
function resourcesIn(parameters: Json | undefined): string[] {
  if (!isJsonObject(parameters)) return [];
  const { RequestItems: batch, TransactItems: steps } = parameters;
  const inSteps = (isJsonList(steps) ? steps : []).flatMap((step) => (isJsonObject(step) ? Object.values(step) : []));
  const named = [parameters, ...inSteps.filter(isJsonObject)]
    .flatMap((one) => Object.entries(one))
    // In a form, `Filter.1.Name` is a part of a parameter.
    .filter(([name]) => naming.test(name) && !/\.(\d+|member)\.\D/.test(name))
    .flatMap(([, value]) => texts(value));
  return [...new Set([...named, ...(isJsonObject(batch) ? Object.keys(batch) : [])])];
}

export async function readAction(incoming: Incoming, service: string): Promise<Call> {
  const { method, host } = incoming;
  const fields = [...new URLSearchParams(incoming.query)].filter(([name]) => !ofSignature.test(name));
  const content = await readContent(incoming);
  const body = content?.value;
  const isForm = content?.facts.content_type === 'application/x-www-form-urlencoded';
  const flat = [...fields, ...(isForm && isJsonObject(body) ? Object.entries(body) : [])];
  const signed = flat.find(([name]) => signing.test(name));
  if (signed) throw new InputError(`The field ${quoted(signed[0])} carries a credential. Leave it out.`);
  const { 'x-amz-target': target } = incoming.headers;
  const chosen = flat.filter(([name]) => choosing.test(name));
  const segments = incoming.path.split('/').map((segment) => percentDecoded(segment, 'path'));
  const sent = {
    host,
    target: withQuery(segments.map(escaped).join('/'), fields),
    headers: { ...content?.headers, ...(target !== undefined && { 'x-amz-target': target }) },
    body: content?.write(body ?? null),
    facts: { ...content?.facts },
  };
  const query: Record<string, Json> = Object.create(null);
  for (const [name, value] of fields) query[name] = name in query ? [...texts(query[name]), value] : value;

  if (incoming.path !== '/' && target === undefined && chosen.length === 0 && !byAction.test(service)) {
    if (content && /^(GET|HEAD)$/.test(method)) throw new InputError(`A ${method} has no body.`);
    const parameters = { ...(fields.length > 0 && { query }), ...(content && { body }) };
    const isEmpty = Object.keys(parameters).length === 0;
    return { ...sent, action: method, resources: [segments.join('/')], parameters: isEmpty ? undefined : parameters };
  }
  const isTargeted = target !== undefined && method === 'POST' && flat.length === 0;
  const isFielded =
    target === undefined &&
    chosen.length === 1 &&
    chosen[0]?.[0] === 'Action' &&
    (content ? method === 'POST' && isForm && fields.length === 0 : /^(GET|POST)$/.test(method));
  const action = isTargeted ? /^[\w.]+\.(\w+)$/.exec(target)?.[1] : isFielded ? chosen[0]?.[1] : undefined;
  const given = body ?? query;
  if (incoming.path !== '/' || typeof action !== 'string' || !/^[A-Z][a-z][A-Za-z\d]{0,80}$/.test(action))
    throw new InputError('A request names one action, in Action or in X-Amz-Target, and then has the path / alone.');
  if (!isJsonObject(given)) throw new InputError('The parameters of an action must be a form, or an object in JSON.');
  const parameters = Object.entries(given).filter(([name]) => isTargeted || (name !== 'Action' && name !== 'Version'));
  const kept = parameters.length > 0 ? Object.fromEntries(parameters) : undefined;
  // A service that takes only forms might otherwise find another action in a string of the JSON.
  if (isTargeted) sent.body = bodyOf(stringifyJson(given).replaceAll('&', '\\u0026').replaceAll(';', '\\u003b'));
  return { ...sent, action, resources: resourcesIn(kept), parameters: kept };
}
