import { z } from 'zod';
import { decimal, InputError, quoted } from '../../../core/operation/index.js';
import type { Service } from '../../../core/pure.js';
import { hostCovered } from '../narrower.js';
import { type Fields, scalar, word } from './fields.js';
import { readyKeys, withReadyTerms } from './ready.js';

export const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'takes the name of an environment variable, without a value.');

function readUpstream(text: string): string {
  const url = /^https?:\/\/[^\s?#@\\]+$/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
  if (url) return url.href.replace(/\/+$/, '');
  // It is not quoted, since it may hold a password.
  throw new InputError('takes an address such as https://staging.example.com, with no user name or query.');
}

const credential = z
  .strictObject({
    variable: variableName.describe('Read from the environment or from `mandate secret`. Inside, a placeholder.'),
    header: z
      .string()
      .regex(/^[\w-]+: ?[ -z|~]*\{\}[ -z|~]*$/, 'takes a header with {} for the credential, as in "X-Api-Key: {}".')
      .optional()
      .describe('Default: "Authorization: Bearer {}".'),
    basic: z
      .string()
      .regex(
        /^(\{\}:[!-z|~]*|[!-9;-z|~]*:\{\}|\{\})$/,
        'takes user:password with {} for the credential, as in "api:{}".',
      )
      .optional(),
    query: z
      .string()
      .regex(/^[\w-]+$/, 'takes the name of a query parameter.')
      .optional(),
  })
  .refine(
    ({ header, basic, query }) => [header, basic, query].filter(Boolean).length <= 1,
    'takes one of `header`, `basic` and `query`.',
  );

const withoutPort = (pattern: string): string => pattern.replace(/:(80|443)$/, '');

/** One request must have one service, or it could get either's rules and credential. */
function refuseSharedHosts(services: Record<string, Service>, context: z.RefinementCtx): void {
  const port = (pattern: string): string | undefined => /:(\d+)$/.exec(withoutPort(pattern))?.[1];
  const hosts = Object.entries(services).flatMap(([name, { host }]) => host.map((pattern) => ({ name, pattern })));
  for (const { name, pattern } of hosts) {
    const other = hosts.find(
      (one) =>
        one.name !== name &&
        port(one.pattern) === port(pattern) &&
        hostCovered(withoutPort(pattern), withoutPort(one.pattern)),
    );
    if (!other) continue;
    const message = `${quoted(pattern)} is also a host of the service ${other.name}. A host belongs to one service.`;
    context.addIssue({ code: 'custom', path: [name, 'host'], message });
  }
}

/** A program learns the host of a database or a cluster from the broker, so any name will do. */
function withHosts(services: Record<string, Service>): Record<string, Service> {
  const named = (name: string): string[] => [`${name.toLowerCase().replaceAll('_', '-')}.service.internal`];
  return Object.fromEntries(
    Object.entries(services).map(([name, one]) => [name, one.host.length > 0 ? one : { ...one, host: named(name) }]),
  );
}

export function servicesSection(fields: Fields) {
  const { amount, host, oneOrMany } = fields;
  const named = host.refine(
    (pattern) => !/^\*(\.[^.]+)?$/.test(pattern),
    'is so wide that strangers would get the credential. Name the host, or its domain as "*.example.com".',
  );
  // A price that is left out is the highest that a provider asks for that kind, so that nothing is undercounted.
  const price = z
    .strictObject({ input: amount, output: amount, cache_read: amount.optional(), cache_write: amount.optional() })
    .transform((given) => ({
      cache_read: given.input,
      cache_write: decimal(given.input).times(2).toFixed(),
      ...given,
    }));
  const service = z
    .strictObject({
      protocol: word('http', 'model', 'postgres', 'aws', 'kubernetes').optional().describe('Default: http.'),
      host: oneOrMany(named).optional().describe("The name that the agent's programs use."),
      upstream: scalar(readUpstream, { examples: ['https://staging.example.com'] })
        .optional()
        .describe('Where requests really go. Default: the host, over HTTPS.'),
      credential: credential.optional(),
      prices: z.record(z.string(), price).optional().describe('By model: dollars for a million tokens.'),
      ...readyKeys(fields),
    })
    .transform(withReadyTerms);
  return {
    services: z
      .record(z.string().regex(/^[A-Za-z\d][\w-]{0,63}$/, 'is not a name of letters, digits and dashes.'), service)
      .superRefine(refuseSharedHosts, { when: ({ issues }) => issues.length === 0 })
      .transform(withHosts)
      .optional()
      .describe('APIs that the agent reaches through the broker, which alone holds their credentials.'),
  } satisfies z.ZodRawShape;
}
