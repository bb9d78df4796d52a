import type { VerifiedMandate } from '../core/pure.js';

/** What a chain says about one mandate, as of one block. */
export interface ChainRecord {
  /** The block's time, in milliseconds since 1970. It bounds how stale this answer is. */
  readonly time: number;
  readonly state: 'live' | 'suspended' | 'frozen' | 'revoked' | 'expired';
  /**
   * What is staked for this mandate and is neither locked by claims nor under notice, as an exact decimal in whole units of the asset.
   * Absent when nothing is.
   */
  readonly bond?: {
    readonly asset: string;
    readonly amount: string;
    /** What claims lock besides, if anything. */
    readonly locked?: string;
    /** Who can pay it out: the mandate's arbiter, or else its guardians. Addresses are in lower case. */
    readonly arbiters: { readonly members: readonly string[]; readonly quorum: number };
    /** Whether a seller can lock it with a claim. In release 1 the guardians pay out at will, and at once. */
    readonly claims: boolean;
  };
  /** Why some or all of the bond does not count, as a sentence. */
  readonly withheld?: string;
}

/** How `verifyMandate` learns what is on chain. The counterparty supplies it, so the agent never picks the node. */
export interface ChainReader {
  /**
   * Resolves to undefined when the chain holds nothing for this mandate, and rejects when the chain cannot be read.
   * It is given the root of a delegation chain. A principal can name any contract and token in a mandate, so a
   * reader must report only those that its owner trusts.
   */
  read(mandate: VerifiedMandate): Promise<ChainRecord | undefined>;
}
