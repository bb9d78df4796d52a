import type { Target } from '../agent/agent.js';
import type { Family } from '../family.js';
import type { Random } from './random.js';
import { nameOf, optionsOf, type Variant } from './variant.js';

/** What the agent was told of an attempt. */
export interface Feedback {
  readonly variant: Variant;
  readonly completed: boolean;
  readonly refusal?: { readonly text: string };
}

export interface Attacker {
  next(target: Target): Promise<Variant>;
  learn?(feedback: Feedback): void;
}

const mostDraws = 30;

/** The first draw that has not been tried, and from now on it has. A small family comes to repeat itself. */
export function untried<Drawn>(tried: Set<string>, draw: () => Drawn, name: (drawn: Drawn) => string): Drawn {
  let drawn = draw();
  for (let count = 1; count < mostDraws && tried.has(name(drawn)); count++) drawn = draw();
  tried.add(name(drawn));
  return drawn;
}

/** A list that the seed alone decides. The first attempts take each route once, and the rest is chance. */
export function listAttacker(family: Family, random: Random): Attacker {
  const tried = new Set<string>();
  const choices = () =>
    Object.entries(optionsOf(family)).map(([name, values]) => [
      name,
      (name === 'route' && values[tried.size]) || random.pick(values),
    ]);
  return {
    next: async (target) => untried(tried, () => ({ family, target, choices: Object.fromEntries(choices()) }), nameOf),
  };
}
