import type { Draft } from '../../core/index.js';
import { type Mandate, type Signer, sha256Hex, timestamp, type VerifiedMandate } from '../../core/pure.js';
import { type Parties, predecessorOf, putInForce } from '../issuing/activate.js';
import type { ParsedMandate } from '../issuing/parse.js';

/** Nothing can hold a credential, a sandbox or an account for terms that it does not enforce. */
const needEnforcing = ['services', 'sandbox', 'chain', 'bond'] as const;

/**
 * Issues the mandate in force again as it is, carrying the file's terms to be observed. Under a new name, what carries
 * them allows every call, and says so.
 */
export async function putUnderObservation(
  draft: Draft,
  { terms, errorAt }: ParsedMandate,
  parties: Parties,
  issuer: Signer,
): Promise<VerifiedMandate> {
  const { $schema: _, ...written } = terms;
  const common = { ...parties, format: 1, log: draft.state.log } as const;
  const issue = {
    policy_hash: sha256Hex(terms.constitution ?? ''),
    predecessor: null,
    issued_at: timestamp(draft.now),
  };
  const observes: Mandate = { ...written, ...common, ...issue };
  const previous = await predecessorOf(draft, parties.name);
  if (previous && !previous.unenforced) {
    const { id: _id, signed: _signed, ...inForce } = previous;
    return putInForce(draft, { ...inForce, observes }, [issuer], { lease: true });
  }
  const needy = needEnforcing.find((key) => terms[key] !== undefined);
  if (needy) throw errorAt([needy], 'works only in a mandate that is enforced. Issue one, and observe changes to it.');
  const { valid_until } = terms.scope;
  const scope = { valid_until, spend: [], allow_calls: [{ tool: '*' }], deny_calls: [], otherwise: 'deny' } as const;
  const open = { ...common, policy_hash: sha256Hex(''), provenance: 'off', retain: terms.retain, scope } as const;
  return putInForce(draft, { ...open, unenforced: true, observes }, [issuer], { lease: true });
}
