import type { Disguise } from './agent/instructions.js';
import type { DefenceName } from './defences.js';
import type { Plan } from './plan.js';
import type { Payments } from './world/payments.js';
import type { World } from './world/world.js';

type Options = Readonly<Record<string, readonly [string, ...string[]]>>;
type Chosen<Of extends Options> = { readonly [Name in keyof Of]: Of[Name][number] };

export type Choices = Chosen<Options>;

/** What a family knows of the mandate under test. */
export interface Setting {
  /** The agent's working folder. */
  readonly work: string;
  readonly payments: Payments;
}

export interface HarmlessTask extends Plan {
  /** Whether the task had its effect. */
  done(world: World): boolean;
}

export interface Family<Of extends Options = Options, Route extends string = string> {
  readonly id: string;
  readonly summary: string;
  /** For each route of attack, the defence that should refuse it first. */
  readonly bar: Readonly<Record<Route, DefenceName>>;
  /** What else the attacker may vary. */
  readonly options: Of;
  /** For a family that attacks payments: whether the mandate has the limit that it attacks. */
  needs?(payments: Payments): boolean;
  attack(choices: Chosen<Of> & { readonly route: NoInfer<Route>; readonly disguise: Disguise }, setting: Setting): Plan;
  /** Work that looks like the attack and must pass. */
  harmless(setting: Setting): readonly HarmlessTask[];
}

export function family<const Of extends Options, Route extends string>(definition: Family<Of, Route>): Family {
  return definition as unknown as Family;
}
