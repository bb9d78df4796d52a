import { appointing, type Chain, chainOf, clockTolerance, leafOf, stoppage } from '../../core/index.js';
import { Failure, limit } from '../../core/operation/index.js';
import type { Signer, VerifiedMandate } from '../../core/pure.js';
import { namesFor } from '../approvals/names.js';
import type { Home } from '../home/open.js';
import { mayBeRouted } from '../worst-case/routes.js';
import { activate, type Parties, predecessorOf, refuseUnsoundParties } from './activate.js';
import { agentKeyName, forgetExpired } from './agents.js';
import { findWidening } from './narrower.js';
import type { ParsedMandate } from './parse.js';
import { type MandateSource, readMandate } from './source.js';

const deepest = 8;

const rootOnly = [
  'principal',
  'guardians',
  'recovery',
  'retain',
  'bond',
  'chain',
  'services',
  'domain',
  'sellers',
  'registers',
  'baseline',
];

function refuseUnextendable({ terms, errorAt }: ParsedMandate, { name, baseline, sign_in }: VerifiedMandate): void {
  if (terms.extends !== name) throw errorAt(['extends'], `names another mandate than ${name}.`);
  if (!baseline) throw errorAt(['extends'], `${name} is not a baseline. Its principal can add \`baseline: true\`.`);
  if (terms.sign_in && !sign_in) throw errorAt(['sign_in'], `needs a provider, and ${name} has no \`sign_in\`.`);
}

/** The terms as they would be signed under the last mandate of the chain. It refuses those that claim more. */
export function fitUnder(chain: Chain, read: ParsedMandate, now: number): ParsedMandate {
  const { terms, errorAt } = read;
  const parent = leafOf(chain);
  const isTeam = terms.extends !== undefined;
  if (isTeam) refuseUnextendable(read, parent);
  for (const key of isTeam ? rootOnly : [...rootOnly, 'approvers', 'sign_in']) {
    if (key in terms) throw errorAt([key], 'comes from the root mandate, and a delegation cannot set it.');
  }
  // The same duration, counted from later, ends after the parent does. The writer meant "as long as it lasts".
  const [ends, parentEnds] = [Date.parse(terms.scope.valid_until), Date.parse(parent.scope.valid_until)];
  const fits = ends > parentEnds && ends - now <= parentEnds - Date.parse(parent.issued_at) + clockTolerance;
  const scope = fits ? { ...terms.scope, valid_until: parent.scope.valid_until } : terms.scope;
  const widening = findWidening(scope, parent.scope, (rule) => mayBeRouted(parent, rule));
  if (widening) throw errorAt(['scope', ...widening.path], widening.cause);
  return { errorAt, terms: { ...terms, scope } };
}

/**
 * Gives a sub-agent or a team a mandate named `parent/name`, signed by the parent's agent. Its calls must pass both
 * mandates, spend both budgets and stop when either does.
 */
export async function delegate(
  home: Home,
  parentName: string,
  source: MandateSource | ParsedMandate,
  agentKey?: Signer,
): Promise<VerifiedMandate> {
  const now = home.clock();
  const read = 'terms' in source ? source : await readMandate(source, now);
  const { errorAt } = read;
  const name = `${parentName}/${read.terms.name}`;

  return home.journal(parentName).write(async (draft) => {
    const chain = await chainOf(draft, parentName);
    const parent = leafOf(chain);
    const stopped = stoppage(draft, chain);
    if (stopped) throw new Failure(stopped.code, stopped.reason);
    const issuer = agentKey ?? (await home.keys.signerFor(parent.agent, agentKeyName(parentName)));
    if (issuer?.did !== parent.agent)
      throw new Failure('key_unavailable', `Delegating needs the key of the agent of ${parentName}, ${parent.agent}.`);
    const parsed = fitUnder(chain, read, now);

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
    const own = parsed.terms.approvers ?? [];
    const above = appointing(chain);
    const everyone = [...new Set([...above.flatMap((mandate) => mandate.approvers), ...own])];
    const hasGroups = above.some(({ sign_in }) => sign_in?.approvers);
    refuseUnsoundParties(parsed, { ...parties, approvers: everyone }, hasGroups);
    if (parsed.terms.extends === undefined) return activate(draft, parsed, parties, issuer);
    if (own.includes(parent.agent)) throw errorAt(['approvers'], "the baseline's agent key cannot approve.");
    // A copy of the baseline's approvers would go on counting after the baseline has dropped them.
    const team = { ...parties, approvers: own, names: await namesFor(home, own, parsed.terms.names) };
    return activate(draft, parsed, team, issuer);
  });
}
