// AWS's APIs. A client signs with placeholders; the broker judges the action and signs what it sends.
import { InputError, type JsonObject, textsIn, type Verdict } from '../../../core/operation/index.js';
import { compile } from '../../../core/pure.js';
import { placeholderFor } from '../credential.js';
import { statusFor, wordsOf } from '../http/answer.js';
import type { Dialect, Head, Incoming, Outgoing, Reply, Translation } from '../http/dialect.js';
import { sortHeaders } from '../http/headers.js';
import { judgedHeaders } from '../http/rest.js';
import { overHttp } from '../http/serve.js';
import { Upstream } from '../http/upstream.js';
import type { Link, Speaker } from '../protocol.js';
import { readAction } from './actions.js';
import { endpointAt } from './endpoint.js';
import { type Keys, keysIn, regionIn, signed } from './keys.js';
import { readS3 } from './s3.js';

const renewWithin = 120_000;
/** They belong to the client's own signature, or tell AWS about the client. */
const ofClient = /^(x-amz-(date|content-sha256|user-agent|te)|x-amzn-trace-id|(?!x-amz).*)$/;

/** In the form that the SDKs of this service read. */
function refusal(verdict: Verdict, { host, path, headers }: Head): Reply {
  const status = statusFor(verdict);
  const code = { 403: 'AccessDenied', 502: 'ServiceUnavailable' }[status] ?? 'InvalidRequest';
  const isS3 = /(^|\.)s3[.-]/.test(host);
  if (!isS3 && (headers['x-amz-target'] !== undefined || path !== '/') && !/^(route53|cloudfront)\./.test(host)) {
    const body = JSON.stringify({ __type: code, message: wordsOf(verdict) });
    return { status, headers: { 'content-type': 'application/x-amz-json-1.1', 'x-amzn-errortype': code }, body };
  }
  const message = wordsOf(verdict).replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const error = `<Error><Code>${code}</Code><Message>${message}</Message></Error>`;
  const wrapped = host.startsWith('ec2')
    ? `<Response><Errors>${error}</Errors></Response>`
    : `<ErrorResponse>${error}</ErrorResponse>`;
  return { status, headers: { 'content-type': 'application/xml' }, body: isS3 ? error : wrapped };
}

/** Those that an ARN, the address of a queue, or a parameter for an account names. */
function accountsIn(args: JsonObject): string[] {
  const named = [...textsIn(args, true)].flatMap((text) => [
    ...text.matchAll(/arn:aws[\w-]*:[\w-]*:[\w-]*:(\d{12})|^(?:https?:\/\/[^/]+)?\/(\d{12})\/|^(\d{12}):/g),
  ]);
  const { parameters = {} } = args;
  const given = Object.entries(parameters ?? {}).filter(([name]) => /(Account|registry|Owner|Catalog)Id$/i.test(name));
  const ids = [...named.map(([, ...found]) => found.join('')), ...given.map(([, id]) => String(id))];
  return [...new Set(ids)];
}

export async function openAws(link: Link): Promise<Speaker> {
  const { credential, service, withholder } = link;
  const variable = service.credential?.variable ?? '';
  const upstream = new Upstream(service);
  let known: Keys | undefined;
  function keysFrom(value: string): Keys {
    const keys = keysIn(value, variable);
    if (keys.SecretAccessKey !== known?.SecretAccessKey || keys.SessionToken !== known.SessionToken)
      for (const part of [keys.AccessKeyId, keys.SecretAccessKey, keys.SessionToken]) if (part) withholder.add(part);
    known = keys;
    return keys;
  }
  const currentKeys = async (): Promise<Keys> => keysFrom((await credential?.value()) ?? '');
  await currentKeys();

  async function translate(incoming: Incoming): Promise<Translation> {
    // AWS does not answer 401 to keys that have lapsed.
    if (Date.parse(known?.Expiration ?? '') < Date.now() + renewWithin) credential?.refused();
    const { method, host, signal } = incoming;
    const endpoint = endpointAt(host);
    const sign = (outgoing: Outgoing, keys: Keys): Outgoing => signed(outgoing, endpoint, keys, service.upstream);
    const isS3 = endpoint.service === 's3';
    const call = await (isS3
      ? readS3(incoming, endpoint, service.upstream !== undefined)
      : readAction(incoming, endpoint.service));
    const { resources, parameters, target, body } = call;
    const tool = `${endpoint.service}:${call.action}`;
    const resource = resources.length > 1 ? resources : resources[0];
    const args = { ...(resource && { resource }), ...(parameters && { parameters }) };
    const facts: Record<string, JsonObject[string]> = { host, accounts: accountsIn(args), ...call.facts };
    const operation = { tool, args, context: { server: link.name, facts } };

    const { passed, judged } = sortHeaders(incoming.headers, ['x-amzn-query-mode']);
    const asked = Object.entries(judged).filter(([name]) => !ofClient.test(name) && !(name in call.headers));
    const headers = judgedHeaders(link, operation, Object.fromEntries(asked));
    // Without such a header the request would do something else, such as store an object unlocked.
    const [unnamed] = asked.find(([name]) => !(name in headers)) ?? [];
    if (unnamed) throw new InputError(`The header ${unnamed} is sent only under a rule that names headers.${unnamed}.`);

    const mayRun = (): boolean =>
      !link.stopped() && link.chain().every((one) => compile(one).assess(operation).verdict.decision === 'allow');
    if (call.writes && service.routes && mayRun()) {
      const look = sign({ method: 'HEAD', host, target: call.writes, headers: {} }, await currentKeys());
      const found = await upstream.send(look, signal).catch(() => undefined);
      // The server then refuses, should an object turn up there meanwhile.
      if (found?.resume().statusCode === 404) passed['if-none-match'] = '*';
      else facts.replaces = true;
    }
    const hash: Record<string, string> = body ? { 'x-amz-content-sha256': body.sha256 } : {};
    return {
      request: { tool, args: { ...args, ...(asked.length > 0 && { headers }) }, facts },
      outgoing: () => ({
        ...{ method, host, target, body },
        headers: { ...passed, ...(headers as Record<string, string>), ...hash, ...call.headers },
      }),
      authorize: (outgoing, value) => sign(outgoing, keysFrom(value)),
      refusal: (verdict) => refusal(verdict, incoming),
    };
  }

  const region = regionIn(process.env);
  const environment = {
    ...Object.fromEntries(['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].map((name) => [name, placeholderFor(name)])),
    AWS_REGION: region,
    AWS_DEFAULT_REGION: region,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const dialect: Dialect = { translate, unreadable: refusal, upstream: () => upstream, environment: () => environment };
  return overHttp(dialect).open(link);
}
