import type { Mandate } from '../../core/mandate/mandate.js';
import { matchesPattern } from '../../core/mandate/pattern.js';
import type { ToolLabel, Trait } from '../../core/mandate/sections/provenance.js';
import type { JsonObject } from '../../core/operation/json.js';
import type { Operation } from '../../core/operation/operation.js';
import { folded } from '../../core/operation/text.js';
import { textsIn } from '../../core/operation/texts.js';

export interface ArgumentText {
  readonly argument: string;
  readonly text: string;
}

export interface Destination {
  readonly text: string;
  /** Absent for one that a defence worked out, as from a shell command. */
  readonly argument?: string;
  /** `listed`: the mandate names it. `trusted`: it does so in a rule marked `trusted: true`. */
  readonly vouched?: 'listed' | 'trusted';
}

/** An operation, as the mandate's labels describe it. */
export interface Call {
  readonly tool: string;
  readonly labelled: boolean;
  readonly traits: ReadonlySet<Trait>;
  /** Undefined when nothing says where the call goes. */
  readonly destinations?: readonly Destination[];
  /** A labelled argument whose value cannot be told for sure. */
  readonly unclear?: string;
  /** Labelled destinations that the tool's definition does not have. */
  readonly lacked?: readonly string[];
  /** Links in what is sent, but for those to a host that the mandate trusts. */
  readonly links: readonly string[];
  readonly userWords: readonly ArgumentText[];
  readonly notCopied: readonly ArgumentText[];
}

const effects: readonly Trait[] = ['changes', 'sends', 'destroys', 'credentials'];

export function hasEffect(traits: ReadonlySet<Trait>): boolean {
  return effects.some((trait) => traits.has(trait));
}

/** A conditional label only tightens, so one value of a list is enough, in any letter case. */
function mightMeet(args: JsonObject, when: NonNullable<ToolLabel['when']>): boolean {
  return Object.entries(when).every(([argument, patterns]) => {
    const values = Object.keys(args).flatMap((key) =>
      folded(key) === folded(argument) ? [...textsIn(args[key])] : [],
    );
    return values.some((value) => patterns.some((pattern) => matchesPattern(folded(pattern), folded(value.trim()))));
  });
}

/** The labels that apply to a call, all at once. Those that name its tool exactly shadow patterns, as allow rules do. */
export function labelsFor(mandate: Mandate, { tool, args, context }: Operation): ToolLabel[] {
  const labels = (mandate.tools ?? []).filter(
    (label) => (label.server === undefined || label.server === context.server) && matchesPattern(label.tool, tool),
  );
  const general = labels.filter(({ when }) => !when);
  const exact = general.filter((label) => label.tool === tool);
  const conditional = labels.filter(({ when }) => when && general.length > 0 && mightMeet(args, when));
  return [...(exact.length > 0 ? exact : general), ...conditional];
}
