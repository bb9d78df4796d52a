import type { Period } from '../time.js';

/** A field of an earlier result, of a register's row or of the application's `facts`. */
export interface Reference {
  readonly source: string;
  readonly field: string;
}

export const referenceTests = ['same_as', 'one_of', 'at_most', 'at_least'] as const;

export interface ReferenceTest extends Reference {
  readonly arg: string;
  readonly test: (typeof referenceTests)[number];
}

/** A call that must have succeeded earlier in the session. */
export interface EarlierCall {
  readonly tool: string;
  readonly server?: string;
  readonly as?: string;
  readonly within?: number;
}

/** A sum over a tool's calls, apart for each value of `by`. Without `per`, it runs for ever. */
export interface RunningSum extends Partial<Period> {
  readonly by: readonly string[];
}

export interface Total extends RunningSum {
  /** The argument that is added up, as it is written. */
  readonly of: string;
  readonly at_most: string | Reference;
}

/**
 * What a rule asks of records. It only takes calls away from the rest of the rule, so whatever reads a rule without
 * it finds an upper bound.
 */
export interface RecordTerms {
  readonly after?: readonly EarlierCall[];
  readonly tests?: readonly ReferenceTest[];
  readonly once_per?: readonly string[];
  readonly total?: readonly Total[];
  /** The rule's `approval.above` is measured against this sum of its payments. */
  readonly approval?: RunningSum;
}

export interface RegisterTerms {
  readonly key: string;
  readonly columns: readonly string[];
  /** How many approvers must sign a change. */
  readonly approvers: number;
  readonly reason?: 'required';
  readonly cooling_off?: number;
}
