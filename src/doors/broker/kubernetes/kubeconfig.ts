// The user's kubeconfig: the context for one server, and how it logs in.
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { InputError, quoted } from '../../../core/operation/index.js';

const text = z.string().nullish();
const entries = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z
    .array(z.object({ name: z.coerce.string(), ...shape }))
    .nullish()
    .transform((list) => list ?? []);

const cluster = z.object({
  server: z.string(),
  'certificate-authority': text,
  'certificate-authority-data': text,
  'tls-server-name': text,
});
const user = z.looseObject({
  token: text,
  tokenFile: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  exec: z
    .object({
      apiVersion: z.string(),
      command: z.string(),
      args: z.array(z.coerce.string()).nullish(),
      env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
    })
    .nullish(),
});
const kubeconfig = z.object({
  'current-context': z.coerce.string().nullish(),
  clusters: entries({ cluster }),
  users: entries({ user: user.nullish() }),
  contexts: entries({
    context: z.object({ cluster: z.coerce.string(), user: z.coerce.string().nullish(), namespace: text }),
  }),
});

export interface Context {
  readonly name: string;
  /** Without a final slash. */
  readonly server: string;
  readonly namespace?: string;
  /** Each with the folder of its file, from which its paths start. */
  readonly cluster: z.infer<typeof cluster> & { readonly folder: string };
  readonly user: z.infer<typeof user> & { readonly folder: string };
}

/** Those of a KUBECONFIG that exist. */
export const filesIn = (list: string): string[] => list.split(delimiter).filter((file) => file && existsSync(file));

function read(file: string) {
  try {
    const written = parse(readFileSync(file, 'utf8'), { logLevel: 'error' });
    return { ...kubeconfig.parse(written ?? {}), folder: dirname(resolve(file)) };
  } catch {
    // A parser's message would quote the file.
    throw new InputError(`${quoted(file, 4096)} is not a kubeconfig. \`kubectl config view\` says what is wrong.`);
  }
}

/** As in kubectl, the first file to have a name wins. Without `server`, the current context. */
export function contextIn(list: string, server?: string): Context | undefined {
  const files = filesIn(list).map(read);
  const current = files.find((file) => file['current-context'])?.['current-context'];
  const clusters = files.flatMap(({ clusters, folder }) => clusters.map((one) => ({ ...one, folder })));
  const users = files.flatMap(({ users, folder }) => users.map((one) => ({ ...one, folder })));
  const contexts = files
    .flatMap((file) => file.contexts)
    .flatMap(({ name, context }): Context[] => {
      const at = clusters.find((one) => one.name === context.cluster);
      const as = users.find((one) => one.name === context.user);
      if (!at || !URL.canParse(at.cluster.server)) return [];
      const ends = { cluster: { ...at.cluster, folder: at.folder }, user: { ...as?.user, folder: as?.folder ?? '' } };
      const address = new URL(at.cluster.server).href.replace(/\/+$/, '');
      return [{ name, server: address, namespace: context.namespace ?? undefined, ...ends }];
    })
    .filter((one) => one.server === (server ?? one.server));
  const chosen = contexts.find(({ name }) => name === current);
  if (chosen || server === undefined) return chosen;
  // One of them may be an administrator's.
  if (contexts.length > 1)
    throw new InputError(`Several contexts lead to ${quoted(server)}. Choose one with \`kubectl config use-context\`.`);
  return contexts[0];
}
