import type { Home } from '../journal/home.js';
import { noMandate } from '../journal/journal.js';
import { tampered } from '../journal/seal.js';
import type { Standing } from '../journal/state.js';
import { table } from '../journal/table.js';
import type { Draft, View } from '../journal/view.js';
import type { Did } from '../keys/did.js';
import { lineage, type VerifiedMandate } from '../mandate/mandate.js';
import { verifySignedMandate } from '../mandate/verify.js';
import { deny, type Verdict } from '../operation/verdict.js';
import { type MandateState, refusalFor, type StandingFacts } from '../policy/standing.js';

/** A root mandate, then each delegation down to the one in use. A call must pass them all. */
export type Chain = readonly [VerifiedMandate, ...VerifiedMandate[]];

/** Machines that share a store may disagree on the time by this much. */
export const clockTolerance = 60_000;

/** An id is the hash of its mandate, so an entry is never out of date. */
const verified = new Map<string, VerifiedMandate>();

export const signedMandates = table<unknown>({ name: 'mandate', retention: 'for ever' });
export const mandateFiles = table<{ readonly file: string }>({ name: 'source', retention: 'until it is replaced' });

export function standingOf(view: View, name: string): Standing {
  const standing = Object.hasOwn(view.state.mandates, name) ? view.state.mandates[name] : undefined;
  if (!standing) throw noMandate(name);
  return standing;
}

export function updateStanding(draft: Draft, name: string, change: Partial<Standing>): void {
  const mandates = { ...draft.state.mandates, [name]: { ...standingOf(draft, name), ...change } };
  draft.state = { ...draft.state, mandates };
}

/** Any issue that the log has seen, in force or not. */
export async function mandateById(view: View, id: string): Promise<VerifiedMandate> {
  const known = verified.get(id);
  if (known) return known;
  const check = verifySignedMandate(await view.get(signedMandates, id));
  if (!check.ok || check.mandate.id !== id)
    throw tampered(view.state.log, 'a mandate is missing or is not as it was signed');
  if (verified.size >= 10_000) verified.clear();
  verified.set(id, check.mandate);
  return check.mandate;
}

export async function chainOf(view: View, name: string): Promise<Chain> {
  const chain: VerifiedMandate[] = [];
  for (const step of lineage(name)) chain.push(await mandateById(view, standingOf(view, step).id));
  return chain as [VerifiedMandate, ...VerifiedMandate[]];
}

export function leafOf(chain: Chain): VerifiedMandate {
  return chain.at(-1) ?? chain[0];
}

/** The issue in force under a name. */
export function mandateOf(home: Home, name: string): Promise<VerifiedMandate> {
  return home.journal(name).read((view) => mandateById(view, standingOf(view, name).id));
}

/** The keys that act under the chain, which can therefore neither approve, renew nor vote. */
export function agentsOf(chain: Chain): Did[] {
  return chain.map(({ agent }) => agent);
}

export function standingFacts(view: View, name: string): StandingFacts {
  const { status, lease } = standingOf(view, name);
  // While the clock is behind the log, time stands still here, and a lease would never end.
  const clockIsSound = view.clock + clockTolerance >= view.now;
  return { now: view.now, status, leaseExpires: clockIsSound ? lease?.expires : undefined };
}

/** The refusal that every call gets while any mandate of the chain is not live. Its code is the chain's state. */
export function stoppage(
  view: View,
  chain: Chain,
): (Verdict & { readonly code: Exclude<MandateState, 'live'> }) | undefined {
  for (const [depth, mandate] of chain.entries()) {
    const orphaned = depth > 0 && mandate.principal !== chain[depth - 1]?.agent;
    const refusal = orphaned
      ? deny('revoked', `The agent that delegated ${mandate.name} has been replaced.`)
      : refusalFor(mandate, standingFacts(view, mandate.name));
    if (!refusal) continue;
    const { stoppedBy } = standingOf(view, mandate.name);
    const code = refusal.code as Exclude<MandateState, 'live'>;
    const behind = view.now - view.clock > clockTolerance && (code === 'expired' || code === 'suspended');
    const hint =
      " This machine's clock is behind the log's. Set it right or, if the log ran ahead, reissue with --reset-clock.";
    return {
      ...refusal,
      code,
      reason: refusal.reason + (behind ? hint : ''),
      cites: stoppedBy === undefined ? undefined : [stoppedBy],
    };
  }
  return undefined;
}
