import { verdictFor } from '../../core/call/call.js';
import { layersFor } from '../../core/call/defence.js';
import { resolveOperation, snapshotRequest } from '../../core/call/resolve.js';
import type { Home } from '../../core/journal/home.js';
import { randomHex } from '../../core/keys/bytes.js';
import { signerFromSeed } from '../../core/keys/signer.js';
import type { Mandate, VerifiedMandate } from '../../core/mandate/mandate.js';
import { signMandate } from '../../core/mandate/sign.js';
import { verifySignedMandate } from '../../core/mandate/verify.js';
import { Failure } from '../../core/operation/errors.js';
import type { CallRequest, Operation } from '../../core/operation/operation.js';
import { stricter, type Verdict } from '../../core/operation/verdict.js';
import type { Chain } from '../../core/standing/chain.js';
import { guardState } from '../../services/guard.js';
import { verdictAtBest } from '../../services/worst-case/examples.js';

export interface Trial {
  /** Absent when the call could not be resolved. */
  readonly operation?: Operation;
  readonly verdict: Verdict;
}

/** A dry run through the rules and the layers, in a new session, as if the chain were live with its budgets untouched. */
export async function tryCall(home: Home, chain: Chain, request: CallRequest): Promise<Trial> {
  try {
    const layers = layersFor(guardState(home, ''), chain, randomHex(16));
    const operation = await resolveOperation(snapshotRequest(request), chain, layers);
    let verdict = verdictAtBest(chain, operation);
    await home.journal(chain[0].name).read(async (view) => {
      for (const { layer, scope } of layers) {
        if (verdict.decision !== 'deny') verdict = stricter(verdict, await layer.review?.(operation, scope, view));
      }
    });
    return { operation, verdict };
  } catch (error) {
    if (error instanceof Failure) throw error;
    return { verdict: verdictFor(error) };
  }
}

/** Terms that can be tried and never put in force: the key that signs them is thrown away. */
export async function provisional(terms: Mandate): Promise<VerifiedMandate> {
  const signer = signerFromSeed();
  const { id: _id, signed: _signed, ...plain } = terms as VerifiedMandate;
  const check = verifySignedMandate(await signMandate({ ...plain, principal: signer.did }, signer));
  if (!check.ok) throw new Failure('internal_error', check.reason);
  return check.mandate;
}
