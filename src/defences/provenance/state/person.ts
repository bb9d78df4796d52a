import { agentsOf, type Chain, chainOf, type View } from '../../../core/index.js';
import { Failure } from '../../../core/operation/index.js';
import type { Signer } from '../../../core/pure.js';

/** The chain, for something that only its principal or an approver may do. */
export async function asPerson(view: View, name: string, { did }: Signer): Promise<Chain> {
  const chain = await chainOf(view, name);
  const [{ principal, approvers }] = chain;
  if (!agentsOf(chain).includes(did) && (did === principal || approvers.includes(did))) return chain;
  throw new Failure(
    'invalid_statement',
    `Only the principal or an approver of ${name} may do this. Name such a key with --as.`,
  );
}
