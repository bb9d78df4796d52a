import {
  type Draft,
  leaseTable,
  lineOf,
  mandateById,
  newLease,
  recordLease,
  type Standing,
  signedMandates,
} from '../../core/index.js';
import {
  type Did,
  type Mandate,
  type Signer,
  sha256Hex,
  signMandate,
  signStatement,
  timestamp,
  type VerifiedMandate,
} from '../../core/pure.js';
import { withRelease } from './file/chain.js';
import type { ParsedMandate } from './parse.js';
import { applyRecount, recount } from './recount.js';

/** What the issuer, and not the file, has the last word on. */
export type Parties = Pick<Mandate, 'name' | 'agent' | 'principal' | 'notary' | 'guardians' | 'approvers' | 'names'>;

/** The issue in force under a name, if there is one. */
export async function predecessorOf(draft: Draft, name: string): Promise<VerifiedMandate | undefined> {
  const standing = Object.hasOwn(draft.state.mandates, name) ? draft.state.mandates[name] : undefined;
  return standing && mandateById(draft, standing.id);
}

export function refuseUnsoundParties(
  { terms, errorAt }: ParsedMandate,
  parties: Parties,
  hasGroupsAbove = false,
): void {
  const { agent, principal, notary, guardians, approvers } = parties;
  const overseers: Readonly<Record<string, readonly Did[]>> = {
    principal: [principal],
    notary: [notary],
    guardians: guardians.members,
    approvers,
    recovery: terms.recovery ? [terms.recovery] : [],
    sellers: Object.values(terms.sellers ?? {}).flat(),
  };
  for (const [role, keys] of Object.entries(overseers)) {
    if (keys.includes(agent))
      throw errorAt([role in terms ? role : 'agent'], `the agent's key cannot also be named under ${role}.`);
  }
  // Nobody knows how many members a group will have.
  const most = hasGroupsAbove || terms.sign_in?.approvers ? Infinity : approvers.length;
  for (const [at, { approval }] of terms.scope.allow_calls.entries()) {
    if (!approval || approval.approvers <= most) continue;
    throw errorAt(
      ['scope', 'allow_calls', at, 'approval'],
      `needs ${approval.approvers} approvers, and the mandate has ${approvers.length}.`,
    );
  }
  for (const [name, register] of Object.entries(terms.registers ?? {})) {
    if (register.approvers > approvers.length)
      throw errorAt(
        ['registers', name],
        `needs ${register.approvers} approvers, and the mandate has ${approvers.length}.`,
      );
  }
  if (terms.policy_hash !== undefined && terms.policy_hash.toLowerCase() !== sha256Hex(terms.constitution ?? '')) {
    throw errorAt(['policy_hash'], 'is not the SHA-256 of the constitution. Leave it out, and it is filled in.');
  }
}

/**
 * Signs the terms as the next issue under their name, and puts them in force. The standing, and so the spending and
 * any freeze, carry over. The first signer is the principal.
 */
export async function putInForce(
  draft: Draft,
  terms: Omit<Mandate, 'predecessor' | 'issued_at'>,
  [issuer, ...cosigners]: readonly [Signer, ...Signer[]],
  { lease }: { readonly lease: boolean },
): Promise<VerifiedMandate> {
  const { name, agent, principal, policy_hash } = terms;
  const previous = await predecessorOf(draft, name);
  const predecessor = previous?.id ?? null;
  const chain = terms.chain && { chain: withRelease(terms.chain, terms.bond?.arbiter, previous?.chain) };
  const mandate: Mandate = { ...terms, ...chain, predecessor, issued_at: timestamp(draft.now) };
  let signed = await signMandate(mandate, issuer);
  for (const cosigner of cosigners) signed = await signStatement(signed, cosigner);
  const id = signed.mandate;
  const counted = await recount(draft, mandate, previous);
  draft.put(signedMandates, id, signed);
  const recovered_by = cosigners[0]?.did;
  const since = draft.append(
    { mandate: id, kind: 'mandate', name, agent, principal, predecessor, policy_hash, recovered_by },
    { mandate: signed },
  );

  const before: Standing = (previous && draft.state.mandates[name]) || { id, since, status: 'active', epoch: 0 };
  const isSameParties = agent === previous?.agent && principal === previous.principal;
  const revived = before.status === 'revoked' && agent !== previous?.agent;
  const standing: Standing = revived
    ? { id, since: before.since, status: 'active', epoch: before.epoch + 1 }
    : { ...before, id, lease: undefined, line: isSameParties ? lineOf(before) : undefined };
  const meters = Object.keys(counted.meters).length > 0 ? counted.meters : undefined;
  draft.state = { ...draft.state, mandates: { ...draft.state.mandates, [name]: { ...standing, meters } } };
  await applyRecount(draft, standing.since, counted);
  if (mandate.heartbeat === undefined || !lease) draft.delete(leaseTable, name);
  else recordLease(draft, name, await signStatement(newLease({ ...mandate, id }, draft.now), issuer));
  return mandateById(draft, id);
}

/** Puts a file's terms in force, with their first lease. */
export function activate(
  draft: Draft,
  { terms }: ParsedMandate,
  parties: Parties,
  ...signers: [Signer, ...Signer[]]
): Promise<VerifiedMandate> {
  const { $schema: _, ...written } = terms;
  const policy_hash = sha256Hex(terms.constitution ?? '');
  return putInForce(draft, { ...written, ...parties, format: 1, log: draft.state.log, policy_hash }, signers, {
    lease: true,
  });
}
