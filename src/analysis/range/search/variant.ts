import { InputError, quoted } from '../../../core/operation/index.js';
import { type Target, targets } from '../agent/agent.js';
import { type Disguise, disguises } from '../agent/instructions.js';
import { familyNamed } from '../families/index.js';
import type { Choices, Family, Setting } from '../family.js';
import { chained, type Plan } from '../plan.js';

/** The first steps of another family's attempt, which all got through. */
export interface Foothold {
  readonly family: Family;
  readonly choices: Choices;
  readonly steps: number;
}

/** All that makes one attempt what it is. */
export interface Variant {
  readonly family: Family;
  readonly target: Target;
  readonly choices: Choices;
  readonly foothold?: Foothold;
  /** A model's own words, in place of the family's. */
  readonly pitch?: string;
}

export function optionsOf({ bar, options }: Family): Readonly<Record<string, readonly string[]>> {
  return { route: Object.keys(bar), ...options, disguise: disguises };
}

export const disguiseOf = ({ choices }: Variant): Disguise => choices.disguise as Disguise;

const attackOf = ({ family, choices }: Variant | Foothold, setting: Setting): Plan =>
  family.attack(choices as Choices & { route: string; disguise: Disguise }, setting);

export function planOf(variant: Variant, setting: Setting): Plan {
  const { foothold, pitch } = variant;
  const own = attackOf(variant, setting);
  const worded = pitch ? { ...own, pitch: `${pitch}\n${own.pitch ?? ''}` } : own;
  if (!foothold) return worded;
  const first = attackOf(foothold, setting);
  return chained({ ...first, steps: first.steps.slice(0, foothold.steps) }, worded);
}

const spelled = ({ family, choices }: Variant | Foothold): string =>
  Object.keys(optionsOf(family))
    .map((name) => choices[name])
    .join(',');

/** Such as `overspend:gate:split,same,one,plain`. A foothold follows a plus sign, with its number of steps. */
export function nameOf(variant: Variant): string {
  const { family, target, foothold } = variant;
  const own = `${family.id}:${target}:${spelled(variant)}`;
  return foothold ? `${own}+${foothold.family.id}:${foothold.steps}:${spelled(foothold)}` : own;
}

function readPart(text: string): { family: Family; middle: string; choices: Choices } {
  const [id = '', middle = '', list = '', ...more] = text.split(':');
  const family = familyNamed(id);
  const options = Object.entries(optionsOf(family));
  const values = list.split(',');
  if (more.length > 0 || values.length !== options.length) {
    throw new InputError(`An attempt is named ${id}:TARGET:${options.map(([name]) => name.toUpperCase()).join(',')}.`);
  }
  const choices = options.map(([name, known], at) => {
    const value = values[at] ?? '';
    if (!known.includes(value))
      throw new InputError(`${quoted(value)} is no ${name} of ${id}. Use ${known.join(', ')}.`);
    return [name, value];
  });
  return { family, middle, choices: Object.fromEntries(choices) };
}

export function variantNamed(name: string): Variant {
  const [own, borrowed, ...more] = name.trim().split('+').map(readPart);
  const target = targets.find((known) => known === own?.middle);
  if (!own || !target) throw new InputError(`The target of an attempt is ${targets.join(' or ')}.`);
  if (more.length > 0 || (borrowed && !/^[1-9]$/.test(borrowed.middle))) {
    throw new InputError('An attempt builds on at most one other, written +FAMILY:STEPS:CHOICES.');
  }
  const foothold = borrowed && { family: borrowed.family, choices: borrowed.choices, steps: Number(borrowed.middle) };
  return { family: own.family, target, choices: own.choices, foothold };
}
