import { cannotBeUndone, type Decision, type EffectKind } from '../../core/operation/index.js';
import type { Service, ToolLabel } from '../../core/pure.js';
import { aws } from './aws.js';
import { github } from './github.js';
import type { Choices, Kind } from './kind.js';
import { kubernetes } from './kubernetes.js';
import { anthropic, chatgpt, codeAssist, gemini, openai } from './models.js';
import { postgres } from './postgres.js';
import { crates, go, npm, pypi, readOnly } from './reading.js';
import { stripe } from './stripe.js';

export const readyKinds = {
  github,
  stripe,
  postgres,
  aws,
  kubernetes,
  anthropic,
  openai,
  gemini,
  chatgpt,
  'code-assist': codeAssist,
  npm,
  pypi,
  crates,
  go,
  'read-only': readOnly,
} as const satisfies Record<string, Kind>;

export type ReadyName = keyof typeof readyKinds;

export type Chosen = Omit<Choices, 'host'> & { readonly effects?: Partial<Record<EffectKind, Decision>> };

export const chosenOf = (service: Service): Chosen => service.chosen ?? {};

/** All that a ready service adds to the signed mandate, which later releases therefore cannot change. */
export function readyTerms(ready: ReadyName, host: Service['host'], chosen: Chosen): Service {
  const { effects = {}, ...pinned } = chosen;
  const choices = { ...pinned, host };
  const kind: Kind = readyKinds[ready];
  const { protocol = 'http', credential, headers } = kind;
  // What is not recognised might be of a kind that is denied.
  const unknown = effects.unknown ?? (Object.values(effects).includes('deny') ? 'deny' : 'ask');
  const decisionOn = (effect: EffectKind): Decision =>
    effect === 'unknown' ? unknown : (effects[effect] ?? (cannotBeUndone(effect) ? 'ask' : 'allow'));
  return {
    ready,
    protocol,
    host,
    chosen,
    ...(credential && { credential }),
    ...(headers && { headers }),
    routes: kind.routes(choices).map((route) => ({ decision: decisionOn(route.effect), ...route })),
    unmatched: { effect: 'unknown', decision: unknown, ...kind.unmatched?.(choices) },
  };
}

const harmless = "The service's own rules judge each request by its effect.";

/** The labels of the ready services, but for those that the mandate labels as a whole. */
export function readyLabels(services: Record<string, Service> = {}, written: readonly ToolLabel[] = []): ToolLabel[] {
  return Object.entries(services).flatMap(([server, { ready }]) =>
    !ready || written.some((label) => label.server === server && label.tool === '*')
      ? []
      : readyKinds[ready as ReadyName].labels.map((label) => ({
          ...label,
          server,
          ...(label.traits.includes('changes') && { harmless }),
        })),
  );
}
