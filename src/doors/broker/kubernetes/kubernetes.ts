// Kubernetes' API. A client gets a kubeconfig that leads to the broker and holds no credential.
import { Failure, InputError, type Operation, quoted, type Verdict } from '../../../core/operation/index.js';
import { compile } from '../../../core/pure.js';
import { placeholderFor } from '../credential.js';
import { statusFor, wordsOf } from '../http/answer.js';
import type { Incoming, Reply, Translation } from '../http/dialect.js';
import { sortHeaders } from '../http/headers.js';
import { overHttp } from '../http/serve.js';
import type { Link, Speaker } from '../protocol.js';
import { logIn } from './login.js';
import { contentOf, queryOf, subjectOf } from './request.js';

/** No test can judge this, so it meets every deny rule on its argument, and no allow rule that tests it. */
const any = { any: true };
const inNoNamespace = /^(namespaces|nodes|persistentvolumes|storageclasses|customresourcedefinitions|clusterrole\w+)$/;
const ofHandshake = ['x-stream-protocol-version'];

function refusal(verdict: Verdict): Reply {
  const code = statusFor(verdict);
  const reason = { 403: 'Forbidden', 413: 'RequestEntityTooLarge', 502: 'InternalError' }[code] ?? 'BadRequest';
  const status = { kind: 'Status', apiVersion: 'v1', status: 'Failure', message: wordsOf(verdict), reason, code };
  return { status: code, headers: { 'content-type': 'application/json' }, body: JSON.stringify(status) };
}

/** Whoever writes `get *` does not mean the secrets, nor a shell in a container by `* pods`. */
function refuseUnspelled(link: Link, operation: Operation): void {
  const word = /^(exec|proxy)(?= )|(?<= )secrets$|(?<=\/)token$/.exec(operation.tool)?.[0];
  if (!word) return;
  const { rules } = compile(link.chain()[0]).assess(operation);
  // With a ready service, the widest rules lift no question.
  const lifting = rules.filter(({ server, tool }) => !link.service.routes || (server === link.name && tool !== '*'));
  if (lifting.length === 0 || lifting.some(({ tool }) => tool.includes(word))) return;
  throw new Failure('not_in_scope', `${quoted(operation.tool)} runs only under a rule that spells out ${word}.`);
}

async function translate(incoming: Incoming, link: Link): Promise<Translation> {
  const { method, host, path, upgrade } = incoming;
  const subject = subjectOf(incoming);
  const { verb, resource = '' } = subject ?? {};
  const isReaching = verb === 'exec' || verb === 'proxy';
  if (upgrade && !isReaching) throw new InputError('Only exec, attach and port-forward can switch protocols.');
  const posing = Object.keys(incoming.headers).find((name) => name.startsWith('impersonate-'));
  if (posing) throw new InputError(`The header ${posing} would act as somebody else. Leave out --as.`);
  const query = queryOf(incoming);
  const { content, name: created } = await contentOf(incoming, verb === 'create' && !subject?.name);
  if (content && verb === 'get') throw new InputError(`A ${method} has no body.`);
  const sent = content?.write(content.value);

  const isObject = subject !== undefined && resource !== 'discovery';
  const name = subject?.name ?? created ?? (isObject ? any : undefined);
  const isEverywhere = verb === 'get' && name === any && !inNoNamespace.test(resource);
  const namespace = subject?.namespace ?? (resource === 'namespaces' ? name : isEverywhere ? any : undefined);
  const given = {
    namespace,
    name,
    query: query.text ? query.values : undefined,
    // A receipt must not keep a secret's data.
    body: resource === 'secrets' && sent ? `sha256:${sent.sha256}` : content?.value,
  };
  const args = Object.fromEntries(
    Object.entries(given).filter(([, value]) => value !== undefined),
  ) as Operation['args'];
  // A delete reads its options from the body, and then passes over the query.
  const isDry = (verb === 'create' || verb === 'update') && query.values.dryRun === 'All';
  const facts = { host, request: `${method} ${path}`, ...content?.facts, ...(isDry && { dry_run: true }) };
  const tool = subject ? `${verb} ${resource}` : `${method} ${path}`;
  refuseUnspelled(link, { tool, args, context: { server: link.name, facts } });
  const { passed } = sortHeaders(incoming.headers, ofHandshake);
  const headers = { ...passed, ...content?.headers, ...upgrade };
  return {
    request: { tool, args, facts },
    outgoing: () => ({ method, host, target: query.text ? `${path}?${query.text}` : path, headers, body: sent }),
    // The credential is the kubeconfig's place, and the upstream logs in.
    authorize: (outgoing) => outgoing,
    refusal,
  };
}

export async function openKubernetes(link: Link): Promise<Speaker> {
  const { name, service } = link;
  const upstream = await logIn(link);
  const speaker = await overHttp({
    translate,
    unreadable: refusal,
    upstream: () => upstream,
    switchesProtocols: true,
  }).open(link);
  const cluster = { server: `https://${service.host[0]}`, 'certificate-authority-data': btoa(link.authority) };
  const kubeconfig = {
    ...{ apiVersion: 'v1', kind: 'Config', 'current-context': name },
    clusters: [{ name, cluster }],
    users: [{ name, user: { token: placeholderFor('KUBECONFIG') } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace: upstream.namespace } }],
  };
  return {
    ...speaker,
    files: [{ variable: 'KUBECONFIG', name: `${name}.kubeconfig`, text: JSON.stringify(kubeconfig) }],
  };
}
