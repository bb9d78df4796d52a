// What a ready service is written in. Issuing turns it into routes, which are signed.
import type { EffectKind } from '../../core/operation/index.js';
import type { Service, ServiceRoute, ToolLabel } from '../../core/pure.js';

/** A route whose decision follows from its effect, unless it has one of its own. */
export type Draft = Omit<ServiceRoute, 'decision'> & Partial<Pick<ServiceRoute, 'decision'>>;

/** The keys of a mandate file that say how far a ready service reaches. */
export const pins = ['repositories', 'accounts', 'buckets', 'modules', 'paths'] as const;

export type Pin = (typeof pins)[number];

export type Choices = Pick<Service, 'host'> & Partial<Record<Pin, readonly string[]>>;

export interface Kind extends Partial<Pick<Service, 'protocol' | 'host' | 'credential' | 'headers'>> {
  /** The keys of the file that pin it. */
  readonly pins?: readonly Pin[];
  /** The gravest come first, since the first that a request meets names its effect. */
  routes(choices: Choices): Draft[];
  /** What a request that meets no route is said to be, and its decision if that is not the one for `unknown`. */
  unmatched?(choices: Choices): Pick<Draft, 'why' | 'decision'>;
  /** For provenance. */
  readonly labels: readonly Omit<ToolLabel, 'server'>[];
}

export const words = (text: string): string[] => text.trim().split(/\s+/);

export const literally = (text: string): string => text.replace(/[^\w/@%-]/g, '\\$&');

export const anyOf = (texts: readonly string[]): string => `(${texts.map(literally).join('|')})`;

/** A path in which `*` is one segment, `#` is a number and a final `/**` is the path with all below it. The rest is RE2. */
const expressionOf = (path: string): string =>
  path.replace(/\/\*\*|\*|#/g, (sign) => ({ '/**': '(/.*)?', '*': '[^/]+', '#': '\\d+' })[sign] ?? sign);

/** Each line is methods, such as `POST|PUT`, and the paths that they take below `base`. */
export function requests(effect: EffectKind, lines: string, base = ''): Draft {
  const each = lines
    .trim()
    .split('\n')
    .map(words)
    .map(([methods, ...paths]) => `(${methods}) ${base}(${paths.map(expressionOf).join('|')})`);
  return { effect, request: each.join('|').replaceAll('(GET)', '(GET|HEAD)') };
}

/** Of a service that holds private data, where strangers can write. */
export const changingLabels: Kind['labels'] = [
  { tool: '*', traits: ['untrusted', 'sensitive'] },
  ...words('POST PUT PATCH DELETE').map((method) => ({ tool: `${method} *`, traits: ['changes' as const] })),
];
