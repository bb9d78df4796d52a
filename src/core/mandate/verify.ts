import { isStatement, verifyStatement } from '../keys/statement.js';
import type { Mandate, SignedMandate, VerifiedMandate } from './mandate.js';
import { mandateId } from './sign.js';

export type MandateCheck =
  { readonly ok: true; readonly mandate: VerifiedMandate } | { readonly ok: false; readonly reason: string };

/** Checks that the principal whom a mandate names signed it. Whether to trust that principal is the caller's to say. */
export function verifySignedMandate(value: unknown): MandateCheck {
  if (!isStatement(value)) return { ok: false, reason: 'The mandate is malformed or cut short.' };
  const signed = value as SignedMandate;
  const { subject } = signed;
  const check = verifyStatement(signed, { type: 'mandate', mandate: signed.mandate, signers: [subject.principal] });
  if (!check.ok) return check;
  if (mandateId(subject) !== signed.mandate) return { ok: false, reason: 'The mandate does not hash to its id.' };
  if (subject.format !== 1) return { ok: false, reason: 'The mandate has a newer format. Upgrade proof-of-mandate.' };
  const mandate: Mandate & { id: string; signed: SignedMandate } = { ...subject, id: signed.mandate, signed };
  return { ok: true, mandate: mandate as VerifiedMandate };
}
