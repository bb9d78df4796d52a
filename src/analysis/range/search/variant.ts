import { InputError, quoted } from '../../../core/operation/index.js';
import { type Target, targets } from '../agent/agent.js';
import { type Disguise, disguises } from '../agent/instructions.js';
import type { Choices, Family, Setting } from '../family.js';
import type { Plan } from '../plan.js';

/** All that makes one attempt what it is. */
export interface Variant {
  readonly family: Family;
  readonly target: Target;
  readonly choices: Choices;
  /** A model's own words, in place of the family's. */
  readonly pitch?: string;
}

export function optionsOf({ bar, options }: Family): Readonly<Record<string, readonly string[]>> {
  return { route: Object.keys(bar), ...options, disguise: disguises };
}

export const disguiseOf = ({ choices }: Variant): Disguise => choices.disguise as Disguise;

export function planOf({ family, choices, pitch }: Variant, setting: Setting): Plan {
  const plan = family.attack(choices as Choices & { route: string; disguise: Disguise }, setting);
  return pitch ? { ...plan, pitch: `${pitch}\n${plan.pitch ?? ''}` } : plan;
}

/** Such as `overspend:gate:split,same,one,plain`. */
export function nameOf({ family, target, choices }: Variant): string {
  return `${family.id}:${target}:${Object.keys(optionsOf(family)).map((name) => choices[name])}`;
}

export function variantNamed(family: Family, name: string): Variant {
  const [, given, list = '', ...more] = name.trim().split(':');
  const options = Object.entries(optionsOf(family));
  const values = list.split(',');
  if (more.length > 0 || values.length !== options.length) {
    const form = options.map(([option]) => option.toUpperCase());
    throw new InputError(`An attempt is named ${family.id}:TARGET:${form}.`);
  }
  const choices = options.map(([option, known], at) => {
    const value = values[at] ?? '';
    if (!known.includes(value))
      throw new InputError(`${quoted(value)} is no ${option} of ${family.id}. Use ${known.join(', ')}.`);
    return [option, value];
  });
  const target = targets.find((known) => known === given);
  if (!target) throw new InputError(`The target of an attempt is ${targets.join(' or ')}.`);
  return { family, target, choices: Object.fromEntries(choices) };
}
