import type { Mandate } from '../../../core/pure.js';

/** What a file and a signed mandate have in common. */
export type Terms = Pick<
  Mandate,
  | 'scope'
  | 'breaker'
  | 'provenance'
  | 'tools'
  | 'strict_labels'
  | 'trusted_values'
  | 'coding'
  | 'sandbox'
  | 'private_addresses'
  | 'services'
  | 'registers'
>;

export type Place = readonly (string | number)[];

/** A term that does not protect what it seems to. */
export interface Gap {
  readonly path: Place;
  /** What is wrong, and what to write. */
  readonly cause: string;
  /** The writer may have meant it, so it is named and not refused. */
  readonly mayBeMeant?: true;
}
