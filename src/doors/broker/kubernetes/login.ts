// The connection to an API server, with the token or the certificate that a context gives.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { realPath } from '../../../core/index.js';
import { InputError, messageOf, quoted } from '../../../core/operation/index.js';
import { isInside } from '../../../core/pure.js';
import { printedBy } from '../credential.js';
import { Upstream } from '../http/upstream.js';
import type { Link } from '../protocol.js';
import { type Context, contextIn, filesIn } from './kubeconfig.js';

const renewWithin = 60_000;
const rerunAfter = 10_000;
const given = z.string().nullish();
const printed = z.object({
  status: z.object({ token: given, clientCertificateData: given, clientKeyData: given, expirationTimestamp: given }),
});

type Identity = z.infer<typeof printed>['status'];

/** A kubeconfig names programs that run outside the sandbox. */
function refuseWritable(link: Link, paths: readonly string[]): void {
  const writable = link.chain()[0].sandbox?.write ?? [];
  const isWritable = (path: string): boolean =>
    writable.some((folder) => isInside(resolve(path), folder) || isInside(realPath(path), folder));
  if (paths.some(isWritable))
    throw new InputError(`Nothing was started: the agent could change the kubeconfig of ${link.name}, or its plugin.`);
}

function contentOf(folder: string, file?: string | null, data?: string | null): string | undefined {
  try {
    return data
      ? Buffer.from(data, 'base64').toString()
      : file
        ? readFileSync(resolve(folder, file), 'utf8')
        : undefined;
  } catch {
    throw new InputError(`The kubeconfig names ${quoted(file ?? '', 4096)}, which cannot be read.`);
  }
}

async function identityOf({ user, name }: Context, link: Link): Promise<Identity> {
  const { exec, folder } = user;
  const other = ['auth-provider', 'username', 'as', 'as-groups'].find((key) => user[key]);
  if (other) throw new InputError(`The context ${quoted(name)} logs in with \`${other}\`, which the broker cannot do.`);
  if (!exec) {
    return {
      token: (contentOf(folder, user.tokenFile) ?? user.token)?.trim(),
      clientCertificateData: contentOf(folder, user['client-certificate'], user['client-certificate-data']),
      clientKeyData: contentOf(folder, user['client-key'], user['client-key-data']),
    };
  }
  const command = [exec.command.includes('/') ? resolve(folder, exec.command) : exec.command, ...(exec.args ?? [])];
  refuseWritable(
    link,
    command.filter((word) => word.startsWith('/')),
  );
  const asked = { apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } };
  const own = Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value]));
  const said = await printedBy(command, link.scratch, { ...own, KUBERNETES_EXEC_INFO: JSON.stringify(asked) });
  try {
    return printed.parse(JSON.parse(said)).status;
  } catch {
    throw new InputError(`${quoted(exec.command, 4096)} printed no ExecCredential. Run it yourself to see why.`);
  }
}

/** The mandate's `upstream` picks the context, so switching to another cluster does not take the agent along. */
export async function logIn(
  link: Link,
): Promise<Pick<Upstream, 'send' | 'asSeenAt' | 'close'> & Pick<Context, 'namespace'>> {
  const { service, withholder } = link;
  const list = (await link.credential?.value()) ?? '';
  refuseWritable(link, filesIn(list));
  const context = contextIn(list, service.upstream);
  if (!context) {
    const lack = `names no kubeconfig with a context for ${quoted(service.upstream ?? '')}`;
    throw new InputError(`Nothing was started. ${service.credential?.variable} ${lack}.`);
  }
  const { cluster } = context;
  const ca = contentOf(cluster.folder, cluster['certificate-authority'], cluster['certificate-authority-data']);
  const upstreams = new Map<string | undefined, Upstream>();
  async function obtain() {
    const identity = await identityOf(context as Context, link);
    const [token, cert, key] = [identity.token, identity.clientCertificateData, identity.clientKeyData];
    for (const secret of [token, ...(key?.match(/^[\w+/=]{40,}/gm) ?? [])]) if (secret) withholder.add(secret);
    const tls = {
      ca,
      cert: cert || undefined,
      key: key || undefined,
      servername: cluster['tls-server-name'] || undefined,
    };
    const upstream = upstreams.get(tls.cert) ?? new Upstream(service, tls);
    upstreams.set(tls.cert, upstream);
    return { token, upstream, lapses: Date.parse(identity.expirationTimestamp ?? '') - renewWithin };
  }
  const first = await obtain();
  let [current, obtained] = [Promise.resolve(first), -Infinity];
  function renew(): void {
    if (performance.now() - obtained < rerunAfter) return;
    obtained = performance.now();
    const earlier = current;
    current = obtain().catch((error) => {
      link.tell(`${link.name}: ${messageOf(error)}`);
      return earlier;
    });
  }
  return {
    namespace: context.namespace,
    async send(outgoing, signal) {
      if ((await current).lapses < Date.now()) renew();
      const { token, upstream } = await current;
      const headers = { ...outgoing.headers, ...(token && { authorization: `Bearer ${token}` }) };
      const answer = await upstream.send({ ...outgoing, headers }, signal);
      if (answer.statusCode === 401) renew();
      return answer;
    },
    asSeenAt: (host, address) => first.upstream.asSeenAt(host, address),
    close() {
      for (const upstream of upstreams.values()) upstream.close();
    },
  };
}
