import { canonical, type SignedMandate, type Statement, sha256Hex } from '../core/pure.js';

export const presentationType = 'proof-of-mandate/presentation/v1';

/** The longest that a status, presentation or permit may be good for, in milliseconds. */
export const longestLifetime = 3600_000;

/** How old a presentation may be, unless its two parties say otherwise. */
export const defaultMaxAge = 300_000;

export type State = 'live' | 'suspended' | 'frozen' | 'revoked' | 'expired';

/** The subject of a `status` statement. A tree head does not say whether a mandate is frozen, so the notary does. */
export interface Status {
  readonly issued: string;
  readonly state: State;
  readonly size: number;
  readonly root: string;
}

/** What the guard can show about a mandate at one moment. None of it proves who is showing it. */
export interface Evidence {
  /** The delegation chain, root first. */
  readonly mandates: readonly SignedMandate[];
  /** The latest lease of each mandate that has a heartbeat. */
  readonly leases: readonly Statement[];
  /** The log's checkpoint, as a signed note. */
  readonly head: string;
  readonly status: Statement<Status>;
  readonly attestations: readonly Statement[];
}

/** The subject of the agent's `presentation` statement. */
export interface KeyProof {
  readonly issued: string;
  readonly audience: string;
  readonly challenge?: string;
  /** The digest of the evidence, so that no part can be swapped or left out. */
  readonly evidence: string;
}

export interface Presentation extends Evidence {
  readonly type: typeof presentationType;
  readonly proof: Statement<KeyProof>;
}

export function digestEvidence({ mandates, leases, head, status, attestations }: Evidence): string {
  return sha256Hex(canonical({ mandates, leases, head, status, attestations }));
}
