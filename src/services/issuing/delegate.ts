import { chainOf, clockTolerance, leafOf, stoppage } from '../../core/index.js';
import { Failure, limit } from '../../core/operation/index.js';
import type { Signer, VerifiedMandate } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { mayBeRouted } from '../worst-case/routes.js';
import { activate, type Parties, predecessorOf, refuseUnsoundParties } from './activate.js';
import { agentKeyName, forgetExpired } from './agents.js';
import { findWidening } from './narrower.js';
import { type MandateSource, readMandate } from './source.js';

const deepest = 8;

/**
 * Gives a sub-agent a mandate named `parent/name`, signed by the parent's agent. Its calls must pass both mandates,
 * spend both budgets and stop when either does.
 */
export async function delegate(
  home: Home,
  parentName: string,
  source: MandateSource,
  agentKey?: Signer,
): Promise<VerifiedMandate> {
  const now = home.clock();
  const read = await readMandate(source, now);
  const { errorAt } = read;
  for (const key of [
    'principal',
    'guardians',
    'approvers',
    'recovery',
    'retain',
    'bond',
    'chain',
    'services',
    'domain',
    'sellers',
    'registers',
  ]) {
    if (key in read.terms) throw errorAt([key], 'comes from the root mandate, and a delegation cannot set it.');
  }
  const name = `${parentName}/${read.terms.name}`;

  return home.journal(parentName).write(async (draft) => {
    const chain = await chainOf(draft, parentName);
    const parent = leafOf(chain);
    const stopped = stoppage(draft, chain);
    if (stopped) throw new Failure(stopped.code, stopped.reason);
    const issuer = agentKey ?? (await home.keys.signerFor(parent.agent, agentKeyName(parentName)));
    if (issuer?.did !== parent.agent)
      throw new Failure('key_unavailable', `Delegating needs the key of the agent of ${parentName}, ${parent.agent}.`);

    // The same duration, counted from later, ends after the parent does. The writer meant "as long as it lasts".
    const [ends, parentEnds] = [Date.parse(read.terms.scope.valid_until), Date.parse(parent.scope.valid_until)];
    const fits = ends > parentEnds && ends - now <= parentEnds - Date.parse(parent.issued_at) + clockTolerance;
    const scope = fits ? { ...read.terms.scope, valid_until: parent.scope.valid_until } : read.terms.scope;
    const parsed = { errorAt, terms: { ...read.terms, scope } };
    const widening = findWidening(scope, parent.scope, (rule) => mayBeRouted(parent, rule));
    if (widening) throw errorAt(['scope', ...widening.path], widening.cause);

    await forgetExpired(draft);
    const previous = await predecessorOf(draft, name);
    if (chain.length > deepest || (!previous && Object.keys(draft.state.mandates).length > limit('delegations'))) {
      throw new Failure(
        'overloaded',
        `A mandate can have ${limit('delegations')} delegations in force, ${deepest} deep.`,
      );
    }
    const status = previous && draft.state.mandates[name]?.status;
    if (status && status !== 'active')
      throw new Failure(status, `${name} is ${status}, and its delegator cannot undo that.`);
    const agent = read.terms.agent ?? previous?.agent ?? (await home.keys.ensure(agentKeyName(name))).did;
    if (draft.state.revokedAgents?.includes(agent)) throw errorAt(['agent'], 'that key was revoked.');
    const { guardians, approvers, notary } = chain[0];
    const parties: Parties = { name, agent, principal: parent.agent, notary, guardians, approvers };
    refuseUnsoundParties(parsed, parties);
    return activate(draft, parsed, parties, issuer);
  });
}
