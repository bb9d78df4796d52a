import type { Draft } from '../../../core/journal/view.js';
import type { Signer } from '../../../core/keys/signer.js';
import { Failure } from '../../../core/operation/errors.js';
import { agentsOf, type Chain, chainOf, leafOf } from '../../../core/standing/chain.js';

/** Writes the receipt of something that only the principal or an approver may do. */
export async function actAsPerson(
  draft: Draft,
  name: string,
  { did }: Signer,
  kind: string,
  action: string,
  detail: object,
): Promise<Chain> {
  const chain = await chainOf(draft, name);
  const [{ principal, approvers }] = chain;
  if (agentsOf(chain).includes(did) || (did !== principal && !approvers.includes(did))) {
    throw new Failure(
      'invalid_statement',
      `Only the principal or an approver of ${name} may do this. Name such a key with --as.`,
    );
  }
  draft.append({ mandate: leafOf(chain).id, kind, action, by: did }, detail);
  return chain;
}
