import { folded, type JsonObject, type Operation, textsIn } from '../../core/operation/index.js';
import {
  indexRules,
  type Mandate,
  matchesPattern,
  once,
  type PlacedRule,
  type ToolLabel,
  type Trait,
} from '../../core/pure.js';
import type { Fetch } from './pages.js';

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
  readonly server?: string;
  readonly labelled: boolean;
  readonly traits: ReadonlySet<Trait>;
  /** Undefined when nothing says where the call goes. */
  readonly destinations?: readonly Destination[];
  readonly fetch?: Fetch;
  /** It has an effect, this call of it has no destination, and its label gives no reason why that is harmless. */
  readonly isAimless?: boolean;
  /** Whether a short text counts as copied too. */
  readonly isStrict?: boolean;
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
    const values = Object.entries(args).flatMap(([key, value]) =>
      folded(key) === folded(argument) ? [...textsIn(typeof value === 'boolean' ? String(value) : value)] : [],
    );
    return values.some((value) => patterns.some((pattern) => matchesPattern(folded(pattern), folded(value.trim()))));
  });
}

/** A borrowed label is that of another tool which the call might be. It restricts the call, and vouches for nothing. */
export type Label = ToolLabel & { readonly borrowed?: true };

export const isLabelled = (labels: readonly Label[]): boolean => labels.some(({ borrowed }) => !borrowed);

/** General labels are found as allow rules are, and conditional ones, which only tighten, as deny rules are. */
const labelsMet = once(({ scope, tools = [] }: Mandate) =>
  indexRules({
    ...scope,
    allow_calls: tools.filter(({ when }) => !when),
    deny_calls: tools.filter(({ when }) => when),
  }),
);

/** Such a tool always asks. Another's destinations must not lift that, so a call that might be either has no label. */
const goesAnywhere = (labels: readonly ToolLabel[]): boolean =>
  labels.some(({ traits }) => traits.includes('sends') || traits.includes('destroys')) &&
  !labels.some(({ destinations }) => destinations);

/** The labels that apply to a call, all at once. Those that name its tool exactly shadow patterns, as allow rules do. */
export function labelsFor(mandate: Mandate, { tool, args, context }: Operation): Label[] {
  const { allow, readings, deny } = labelsMet(mandate)(tool, context);
  const labelsOf = (placed: readonly PlacedRule[]): ToolLabel[] => placed.map(({ rule }) => rule as ToolLabel);
  const others = readings.map(labelsOf);
  const conditional = labelsOf(deny).filter(({ when }) => when && mightMeet(args, when));
  const isOwn = (label: ToolLabel): boolean =>
    allow.length > 0 && (label.server ?? context.server) === context.server && matchesPattern(label.tool, tool);
  const own = [...labelsOf(allow), ...conditional.filter(isOwn)];
  const isUnbounded = [own, ...others].some(goesAnywhere);
  const borrowed = [...new Set([...others.flat(), ...conditional])].filter((label) => !own.includes(label));
  const restricting = borrowed.map(
    (label): Label => ({ ...label, trusted_fields: undefined, makes: undefined, borrowed: true }),
  );
  return isUnbounded && borrowed.length > 0 && [...own, ...borrowed].some(({ destinations }) => destinations)
    ? [...own.map((label): Label => ({ ...label, borrowed: true })), ...restricting]
    : [...own, ...restricting];
}
