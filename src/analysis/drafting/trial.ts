import { type Chain, defencesFor, resolveCall, snapshotRequest, withObjections } from '../../core/index.js';
import { type CallRequest, Failure, type Operation, type Verdict } from '../../core/operation/index.js';
import {
  type Mandate,
  randomHex,
  signerFromSeed,
  signMandate,
  type VerifiedMandate,
  verdictFor,
  verifySignedMandate,
} from '../../core/pure.js';
import { records } from '../../defences/records/defence.js';
import { guardState } from '../../services/guard.js';
import type { Home } from '../../services/home/open.js';
import { verdictAtBest } from '../../services/worst-case/examples.js';

export interface Trial {
  /** Absent when the call could not be resolved. */
  readonly operation?: Operation;
  readonly verdict: Verdict;
}

/** A dry run through the rules and the defences, in a new session, as if the chain were live with its budgets untouched and its records as the call needs them. */
export async function tryCall(home: Home, chain: Chain, request: CallRequest): Promise<Trial> {
  try {
    const active = defencesFor(guardState(home, ''), chain, randomHex(16)).filter(({ defence }) => defence !== records);
    const tried = await resolveCall(home, snapshotRequest(request), chain, active);
    const { operation } = tried;
    const atBest = verdictAtBest(chain, operation);
    const verdict = await home.journal(chain[0].name).read((view) => withObjections(view, atBest, tried));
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
