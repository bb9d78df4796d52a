import { InputError } from '../core/operation/index.js';
import {
  type Did,
  isStatement,
  newStatement,
  type Signer,
  type Statement,
  signersOf,
  signStatement,
  timestamp,
} from '../core/pure.js';

export const attesterRoles = ['auditor', 'provider'] as const;

export type AttesterRole = (typeof attesterRoles)[number];

/** The subject of an `attestation` statement: an outsider's word about one issue of a mandate. */
export interface Claim {
  readonly role: AttesterRole;
  readonly issued: string;
  readonly claim: string;
  /** The tree head that the attester examined. */
  readonly head?: { readonly size: number; readonly root: string };
}

export interface Attestation extends Claim {
  readonly mandate: string;
  readonly by: Did;
  readonly expires: string;
}

const longestClaim = 500;

function isClaim({ role, issued, claim, head }: Partial<Claim>): boolean {
  return (
    attesterRoles.some((known) => known === role) &&
    typeof issued === 'string' &&
    !Number.isNaN(Date.parse(issued)) &&
    typeof claim === 'string' &&
    claim.trim() !== '' &&
    claim.length <= longestClaim &&
    (head === undefined || (Number.isSafeInteger(head?.size) && typeof head.root === 'string'))
  );
}

export function attest(
  mandate: string,
  claim: Omit<Claim, 'issued'>,
  signer: Signer,
  { now, lifetime }: { now: number; lifetime: number },
): Promise<Statement<Claim>> {
  const subject = { ...claim, issued: timestamp(now) };
  if (!isClaim(subject))
    throw new InputError(`An attestation needs a role and a claim of 1 to ${longestClaim} characters.`);
  return signStatement(newStatement('attestation', mandate, subject, now + lifetime), signer);
}

/** What a statement attests, once for each valid signature. Whom to trust, and until when, is the caller's matter. */
export function readAttestation(value: unknown): Attestation[] {
  if (!isStatement(value) || value.type !== 'attestation' || !isClaim(value.subject as Claim)) return [];
  const { role, issued, claim, head } = value.subject as Claim;
  const { mandate, expires } = value;
  return signersOf(value).map((by) => ({ role, by, claim, mandate, issued, expires, ...(head && { head }) }));
}
