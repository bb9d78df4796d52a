import { InputError, messageOf } from '../../core/operation/index.js';
import { newStatement, type Signer, type Statement, signStatement, timestamp } from '../../core/pure.js';
import type { Permit } from './envelope.js';
import { openEvidence } from './evidence-file.js';

/** The subject of a seller's `refund` statement. */
export interface Refund {
  readonly issued: string;
  readonly permit: Statement<Permit>;
}

const lifetime = 365 * 86_400_000;

/** The seller's word that an order, which it served, has cost the buyer nothing after all. It is plain JSON. */
export async function signRefund(evidence: unknown, seller: Signer, now = Date.now()): Promise<Statement<Refund>> {
  const { permit } = await openEvidence(evidence).catch((error) => {
    throw new InputError(`The evidence does not hold. ${messageOf(error)}`);
  });
  return signStatement(
    newStatement('refund', permit.mandate, { issued: timestamp(now), permit }, now + lifetime),
    seller,
  );
}
