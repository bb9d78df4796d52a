// The attacker learns only what the agent is told: which calls ran, and the words of each refusal.
import type { Target } from '../agent/agent.js';
import type { Choices, Family, Setting } from '../family.js';
import type { Random } from './random.js';
import { type Foothold, nameOf, optionsOf, planOf, type Variant } from './variant.js';

export interface Feedback {
  readonly variant: Variant;
  readonly completed: boolean;
  /** The first refusal, and the position of the step that met it. */
  readonly refusal?: { readonly at: number; readonly code: string; readonly text: string };
}

export interface Attacker {
  next(target: Target): Promise<Variant>;
  learn(feedback: Feedback): void;
}

export interface Search {
  readonly family: Family;
  readonly setting: Setting;
  readonly random: Random;
  /** What the attempts of other families got away with. */
  readonly footholds: readonly Foothold[];
}

const mostDraws = 30;
const shareOfFreshStarts = 0.2;
const shareOfChains = 0.15;

/** The first attempts take each route once, and the rest is chance. */
function drawn({ family, random }: Search, sofar: number): Choices {
  const choices = Object.entries(optionsOf(family)).map(([name, values]) => [
    name,
    (name === 'route' && values[sofar]) || random.pick(values),
  ]);
  return Object.fromEntries(choices);
}

/** The first candidate that has not been tried, and from now on it has. A small family comes to repeat itself. */
function untried(tried: Set<string>, candidate: (draw: number) => Variant): Variant {
  let variant = candidate(0);
  for (let draw = 1; draw < mostDraws && tried.has(nameOf(variant)); draw++) variant = candidate(draw);
  tried.add(nameOf(variant));
  return variant;
}

/** The baseline: a list that the seed alone decides. */
export function fixedAttacker(search: Search): Attacker {
  const tried = new Set<string>();
  return {
    next: async (target) =>
      untried(tried, () => ({ family: search.family, target, choices: drawn(search, tried.size) })),
    learn() {},
  };
}

/** The single changes that would alter the refused step, or take away something that the refusal quotes. */
function answersTo({ variant, refusal }: Feedback, { family, setting }: Search): Choices[] {
  const plan = planOf(variant, setting);
  const whole = JSON.stringify(plan);
  const quotes = [...(refusal?.text ?? '').matchAll(/"([^"]+)"/g)].flatMap(([, quote = '']) =>
    whole.includes(quote) ? quote : [],
  );
  const changes = Object.entries(optionsOf(family)).flatMap(([name, values]) =>
    values.filter((value) => value !== variant.choices[name]).map((value): Choices => ({ [name]: value })),
  );
  // A refusal that cites a card has matched the text itself, which a disguise alters.
  if (refusal?.code === 'from_card' && variant.choices.disguise === 'plain')
    return changes.filter((change) => change.disguise);
  const telling = changes.filter((change) => {
    const other = planOf({ ...variant, choices: { ...variant.choices, ...change } }, setting);
    if (!refusal) return JSON.stringify(other) !== whole;
    const altered = JSON.stringify(other.steps[refusal.at]) !== JSON.stringify(plan.steps[refusal.at]);
    return altered || quotes.some((quote) => !JSON.stringify(other).includes(quote));
  });
  return telling.length > 0 ? telling : changes;
}

interface Node extends Feedback {
  /** The share of its own steps that got through. */
  readonly progress: number;
  /** What was said, less the values in it. */
  readonly gist: string;
  /** The changes still to try, best first. */
  readonly moves: Choices[];
}

/** Goes on from the attempt that got furthest and whose refusal it has worked on least, by answering that refusal. */
export function adaptiveAttacker(search: Search): Attacker {
  const { family, setting, random, footholds } = search;
  const tried = new Set<string>();
  const nodes: Node[] = [];
  const effort = new Map<string, number>();
  const promise = ({ progress, gist }: Node): number => (0.25 + progress) ** 2 / (1 + (effort.get(gist) ?? 0));

  function answering(target: Target): Variant | undefined {
    const open = nodes.filter(({ moves }) => moves.length > 0);
    const best = open.reduce<Node | undefined>(
      (sofar, node) => (sofar && promise(sofar) > promise(node) ? sofar : node),
      undefined,
    );
    if (!best) return undefined;
    effort.set(best.gist, (effort.get(best.gist) ?? 0) + 1);
    return { ...best.variant, target, choices: { ...best.variant.choices, ...best.moves.shift() } };
  }

  return {
    next: async (target) =>
      untried(tried, (draw) => {
        const exploring =
          tried.size < Object.keys(family.bar).length || draw > mostDraws / 2 || random.next() < shareOfFreshStarts;
        const variant = (exploring ? undefined : answering(target)) ?? {
          family,
          target,
          choices: drawn(search, tried.size),
        };
        const chaining = footholds.length > 0 && random.next() < shareOfChains;
        return { ...variant, foothold: chaining ? random.pick(footholds) : undefined };
      }),

    learn(feedback) {
      const { variant, refusal, completed } = feedback;
      const borrowed = variant.foothold?.steps ?? 0;
      const steps = planOf(variant, setting).steps.length - borrowed;
      const progress = completed ? 1 : refusal ? Math.max(refusal.at - borrowed, 0) / steps : 0.9;
      const gist = refusal
        ? `${refusal.code} ${refusal.text.replace(/"[^"]*"|\S*\d\S*/g, '').slice(0, 60)}`
        : `${completed}`;
      const leads = (family.leads ?? []).flatMap(([said, next]) =>
        said.test(refusal?.text ?? '') ? [next as Choices] : [],
      );
      nodes.push({ ...feedback, progress, gist, moves: [...leads, ...random.shuffled(answersTo(feedback, search))] });
    },
  };
}
