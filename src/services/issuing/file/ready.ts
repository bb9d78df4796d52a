import { z } from 'zod';
import { effectKinds } from '../../../core/operation/index.js';
import type { Service } from '../../../core/pure.js';
import { type Kind, pins } from '../../ready/kind.js';
import { type ReadyName, readyKinds, readyTerms } from '../../ready/ready.js';
import { type Fields, word } from './fields.js';

const names = Object.keys(readyKinds) as ReadyName[];

export function readyKeys({ oneOrMany }: Fields) {
  const list = (form: RegExp, cause: string, meaning: string) =>
    oneOrMany(z.string().regex(form, cause)).optional().describe(meaning);
  return {
    ready: word(...names)
      .optional()
      .describe('A service whose hosts, credential and rules are known.'),
    repositories: list(
      /^[\w-]+\/[\w.-]+(?<!\.git)$/,
      'takes an owner and a name, such as me/app, with no host and no .git.',
      "For github: the project's own repositories.",
    ),
    accounts: list(
      /^(acct_\w+|\d{12})$/,
      'takes an id such as acct_123, or the twelve digits of an AWS account in quotes.',
      "For stripe: accounts besides the key's own. For aws: your own accounts.",
    ),
    buckets: list(
      /^[a-z\d][a-z\d.-]{1,61}[a-z\d]$/,
      "takes a bucket's name, with no s3:// and no key.",
      'For aws: your own buckets.',
    ),
    modules: list(
      /^[a-z\d-]+(\.[a-z\d-]+)+(\/[\w.~-]+)*$/,
      'takes a host or the start of a module path, such as go.example.com.',
      'For go: where modules may come from, besides the well-known hosts.',
    ),
    paths: list(/^\/[\w.~+@%/-]*$/, 'takes the start of a path, such as /docs/.', 'For read-only: what may be read.'),
    effects: z
      .strictObject(Object.fromEntries(effectKinds.map((kind) => [kind, word('allow', 'ask', 'deny').optional()])))
      .optional()
      .describe('By kind of effect. Default: look and change are allowed, and the others ask.'),
  };
}

type Written = z.output<z.ZodObject<ReturnType<typeof readyKeys>>> & Partial<Omit<Service, 'ready'>>;

const impliedBy: Partial<Record<Service['protocol'], Partial<Service>>> = {
  aws: { host: ['*.amazonaws.com'], credential: { variable: 'AWS_SECRET_ACCESS_KEY' } },
  kubernetes: { credential: { variable: 'KUBECONFIG' } },
};

/** The signed form of a service. */
export function withReadyTerms(written: Written, context: z.RefinementCtx): Service {
  const { ready, repositories, accounts, buckets, modules, paths, effects, ...own } = written;
  const kind: Kind | undefined = ready && readyKinds[ready];
  const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
  for (const pin of pins.filter((key) => written[key] && !kind?.pins?.includes(key)))
    refuse(
      pin,
      `needs \`ready: ${names.filter((name) => readyKinds[name].pins?.includes(pin)).join('` or `ready: ')}\`.`,
    );
  if (effects && !ready) refuse('effects', 'needs `ready`, which knows the effect of each request.');
  if (ready && own.protocol) refuse('protocol', 'follows from `ready`. Leave it out.');
  if (kind?.pins?.includes('repositories') && !repositories) refuse('repositories', 'is required, such as [me/app].');
  if (accounts?.some((id) => id.startsWith('acct_') !== (ready === 'stripe')) && kind?.pins?.includes('accounts'))
    refuse('accounts', ready === 'stripe' ? 'takes an id such as acct_123.' : 'takes twelve digits, in quotes.');
  const implied = impliedBy[kind?.protocol ?? own.protocol ?? 'http'];
  const host = own.host ?? kind?.host ?? implied?.host ?? [];
  const chosen = Object.entries({ repositories, accounts, buckets, modules, paths, effects }).filter(
    ([, value]) => value,
  );
  const known = ready && readyTerms(ready, host, Object.fromEntries(chosen));
  const service: Service = { protocol: 'http', ...implied, host, ...known, ...own };
  if (service.prices && service.protocol !== 'model') refuse('prices', 'needs `protocol: model`.');
  if (service.protocol === 'postgres') {
    if (!service.credential) refuse('credential', 'is required, such as { variable: DATABASE_URL }.');
    if (service.upstream || Object.keys(own.credential ?? {}).length > 1)
      refuse(
        'credential',
        'of a database is a whole URL, so it takes `variable` alone, and the service no `upstream`.',
      );
  } else if (service.protocol === 'kubernetes') {
    if (!service.upstream) refuse('upstream', 'is required: the `server` that `kubectl config view --minify` shows.');
    if (host[0]?.includes('*')) refuse('host', 'of a cluster is one name.');
  } else if (host.length === 0) refuse('host', 'is required.');
  if (service.protocol === 'aws' && !host.every((name) => name.endsWith('.amazonaws.com')))
    refuse('host', 'of AWS is under amazonaws.com. Give another server as `upstream`.');
  if (implied && Object.keys(own.credential ?? {}).length > 1) refuse('credential', 'takes `variable` alone here.');
  // Another variable is still sent where the service looks for it.
  const isPlaced = Object.keys(own.credential ?? {}).length > 1;
  return own.credential && !isPlaced
    ? { ...service, credential: { ...known?.credential, ...own.credential } }
    : service;
}
