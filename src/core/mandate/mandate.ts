import type { Did } from '../keys/did.js';
import type { Quorum, Statement } from '../keys/statement.js';
import type { ChainTerms, EvmAddress } from './sections/chain.js';
import type { CodingTerms } from './sections/coding.js';
import type { ProvenanceTerms } from './sections/provenance.js';
import type { RecordTerms, RegisterTerms } from './sections/records.js';
import type { SandboxTerms } from './sections/sandbox.js';
import type { Period } from './time.js';

// The signed form. Every default is filled in, durations are milliseconds, amounts are decimal strings and paths
// are real and absolute. Each list is present only when the file had it.

/** Canonical JSON would round a long number, so a number to compare with is signed as its text. */
export type Literal = string | boolean | null | { readonly number: string };

/** The kinds of statement, and the patterns of tables, that SQL may have. Either may be left free. */
export type SqlTerms = Readonly<Partial<Record<'kinds' | 'tables', readonly string[]>>>;

/** Every test that is present must hold. With none, the argument is listed but free (`any`). */
export interface ArgumentRule {
  /** `equals` is signed as a list of one. */
  readonly in?: readonly Literal[];
  readonly min?: string;
  readonly max?: string;
  readonly matches?: string;
  readonly under?: readonly string[];
  readonly host?: readonly string[];
  readonly email_domain?: readonly string[];
  readonly sql?: SqlTerms;
  readonly optional?: boolean;
}

export interface SpendSource {
  readonly asset?: string;
  readonly asset_from?: string;
  readonly arg: string;
  readonly decimals: number;
}

export interface ApprovalRule {
  /** Ask only for amounts above this one. Without it, always ask. */
  readonly above?: string;
  /** How many distinct approvers must sign. */
  readonly approvers: number;
  /** Each must give a reason. */
  readonly reason?: 'required';
}

export interface CallRule {
  readonly tool: string;
  readonly server?: string;
  readonly args?: Readonly<Record<string, ArgumentRule>>;
  readonly other_args?: 'allow' | 'deny';
  readonly spend?: SpendSource;
  /** Written `spend: none`. */
  readonly spends_nothing?: true;
  readonly approval?: ApprovalRule;
  readonly rate_limit?: { readonly calls: number; readonly per: number; readonly by?: string };
  /** Values that satisfy this rule's `under`, `host` or `email_domain` count as trusted destinations. */
  readonly trusted?: boolean;
  /** Arguments that name files which the tool will run or send. Their hashes become part of the operation. */
  readonly files?: readonly string[];
  readonly records?: RecordTerms;
  /** Fields of the result that are kept with the receipt of the outcome. */
  readonly keep?: readonly string[];
}

/** One budget for several assets. Each counts at its rate, which is its worth in `asset`. */
export interface Pool {
  readonly asset: string;
  readonly amount: string;
  readonly rates: Readonly<Record<string, string>>;
}

export interface SpendLimit {
  readonly asset: string;
  readonly cap?: string;
  readonly rate_limit?: Period & { readonly amount: string; readonly by?: string; readonly pool?: Pool };
}

export interface Scope {
  readonly valid_until: string;
  readonly jurisdiction?: readonly string[];
  /** An asset may be listed more than once, and then all its limits apply. */
  readonly spend: readonly SpendLimit[];
  readonly allow_calls: readonly CallRule[];
  readonly deny_calls: readonly CallRule[];
  readonly otherwise: 'deny' | 'ask';
}

export interface Breaker {
  readonly denials?: number;
  readonly within: number;
  /** The fact or argument that names an end user, whose attempts then freeze that user alone. */
  readonly by?: string;
  /** Trips when more than `amount` is spent within `within`. */
  readonly spend?: readonly { readonly asset: string; readonly amount: string }[];
}

/** Groups at an OpenID provider. A team's mandate has only `approvers`, and the rest is its baseline's. */
export interface SignInTerms {
  readonly issuer?: string;
  readonly viewers?: readonly string[];
  readonly approvers?: readonly string[];
  /** How long the provider's word on a person's groups counts. */
  readonly lasts?: number;
}

export interface Mandate extends ProvenanceTerms, CodingTerms, SandboxTerms, ChainTerms {
  readonly format: 1;
  /** A delegated mandate is named `parent/child`. */
  readonly name: string;
  /** The id of the log that its receipts go to. */
  readonly log: string;
  /** The id of the mandate that this one replaced. */
  readonly predecessor: string | null;
  readonly issued_at: string;
  readonly constitution?: string;
  readonly policy_hash: string;
  readonly agent: Did;
  /** Who signed it. For a delegated mandate, the parent's agent. */
  readonly principal: Did;
  readonly notary: Did;
  readonly guardians: Quorum;
  readonly approvers: readonly Did[];
  readonly sign_in?: SignInTerms;
  /** The delegations that extend it have approvers of their own. */
  readonly baseline?: boolean;
  readonly extends?: string;
  /** What people call these keys. */
  readonly names?: Readonly<Record<Did, string>>;
  /** The key that can hand the mandate to a new principal. */
  readonly recovery?: Did;
  /** How long the values behind receipts are kept. */
  readonly retain?: number;
  readonly heartbeat?: number;
  readonly breaker?: Breaker;
  readonly bond?: { readonly asset: string; readonly amount: string; readonly arbiter?: EvmAddress };
  /** The principal's own word, until that domain's did:web document lists its key. */
  readonly domain?: string;
  /** By host, the keys whose signed refusal or refund gives the budget back. */
  readonly sellers?: Readonly<Record<string, readonly Did[]>>;
  readonly registers?: Readonly<Record<string, RegisterTerms>>;
  readonly scope: Scope;
  /** Terms that are tried on each call, and decide none. */
  readonly observes?: Mandate;
  /** It allows every call, and exists only to carry `observes`. */
  readonly unenforced?: true;
}

/** A statement of type `mandate`, whose `mandate` field is the hash of its subject. */
export type SignedMandate = Statement<Mandate>;

declare const verified: unique symbol;

/** Only `verifySignedMandate` makes one. Expiry and state still need checking at each decision. */
export type VerifiedMandate = Mandate & {
  readonly id: string;
  readonly signed: SignedMandate;
  readonly [verified]: true;
};

/** Assets are the same in any letter case: payment APIs differ on `usd` and `USD`. */
export function assetKey(asset: string): string {
  return asset.toUpperCase();
}

/** The name of the mandate at the top of a delegation chain, which is also the name of its log. */
export function rootName(name: string): string {
  return name.split('/', 1)[0] ?? name;
}

/** The names from the root mandate down to this one. */
export function lineage(name: string): string[] {
  return name.split('/').map((_, depth, parts) => parts.slice(0, depth + 1).join('/'));
}
