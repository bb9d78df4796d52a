import type { Did } from '../keys/did.js';
import type { IndexTop } from './table-index.js';

/** Where one mandate stands. */
export interface Standing {
  /** The id of the issue in force. */
  readonly id: string;
  /** The first of the latest issues that have one principal and one agent, if not this one. Requests outlast those. */
  readonly line?: string;
  /** The receipt of its first issue. Its meters are named by it, so they outlast every reissue. */
  readonly since: number;
  readonly status: 'active' | 'frozen' | 'revoked';
  /** The ledger's name for each meter of the issue in force, where a reissue has made the two differ. */
  readonly meters?: Readonly<Record<string, string>>;
  /** Counts freezes, thaws and revocations. A vote names it, so a vote is good for one state only. */
  readonly epoch: number;
  /** The latest lease, in milliseconds since 1970. Its statement is the record `lease`. */
  readonly lease?: { readonly issued: number; readonly expires: number };
  /** Recent out-of-scope attempts, for the breaker. */
  readonly strikes?: readonly { readonly time: number; readonly receipt: number }[];
  /** The receipt of the freeze or revocation. */
  readonly stoppedBy?: number;
  /** How many of its end users are frozen. */
  readonly frozenUsers?: number;
  /** When it was last thawed. The breaker forgets what was spent before. */
  readonly thawed?: number;
}

/** How often a signed approval or grant can still be used, and until when. */
export interface Allowance {
  readonly uses: number;
  readonly expires: number;
  /** A spent allowance is remembered until then, so that its signature cannot be handed in again. */
  readonly keep: number;
}

/** What an OpenID provider said of a person when they last signed in. */
export interface Membership {
  readonly issuer: string;
  /** The hash of the provider's own id for them, which outlasts a change of name. */
  readonly account: string;
  readonly groups: readonly string[];
  readonly at: number;
}

export interface PasskeyEntry {
  readonly member: string;
  readonly expires: number;
  readonly enrolment?: string;
  /** Only where a provider vouched for the member, in place of the principal. */
  readonly membership?: Membership;
}

/** What is rewritten and sealed with the tree head at every commit, so it stays small. Everything else is in tables. */
export interface LogState {
  /** The log's id. */
  readonly log: string;
  /** The latest time that any commit has seen. */
  readonly time: number;
  /** When a loss of receipts was last accepted. */
  readonly restored?: number;
  /** The receipts at which `time` was set back. Between them, the receipts are in the order of their times. */
  readonly clockResets?: readonly number[];
  /** The root mandate and its delegations, by name. */
  readonly mandates: Readonly<Record<string, Standing>>;
  /** Absent until a log of format 1 is upgraded. Till then its rows are checked by their seals alone. */
  readonly format?: 2;
  /** The table and the key that the upgrade has reached. */
  readonly indexedTo?: readonly [table: string, key: string];
  /** The top of each protected table's index. */
  readonly tables?: Readonly<Record<string, IndexTop | undefined>>;
  readonly revokedAgents?: readonly Did[];
  /** Invitations by id, each with the digest of its enrolment once it is redeemed. Revoking removes the entry. */
  readonly passkeys?: Readonly<Record<string, PasskeyEntry>>;
  /** The open requests that hold a secret, each with its mandate's line and the time at which it ends. */
  readonly unmasked?: Readonly<Record<string, { readonly mandate: string; readonly until: number }>>;
  readonly approved?: Readonly<Record<string, Allowance>>;
  readonly grants?: Readonly<Record<string, Allowance>>;
}
