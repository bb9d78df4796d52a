import { amountOf, InputError } from '../core/operation/index.js';
import type { Did } from '../core/pure.js';
import { readAddress } from './address.js';
import type { AttesterRole } from './attestation.js';
import type { ChainReader } from './chain-reader.js';
import type { DomainLookup } from './domain.js';
import type { Principals } from './evidence.js';
import { parsePublicKey } from './public-key.js';
import type { AgentProfile, MandateReport } from './report.js';

/** What a counterparty asks of an agent. Times are in milliseconds. */
export interface Demands {
  /** The principals whose mandates count. `'any'` lets in strangers, and needs `bond`, `attesters` or `accept`. */
  readonly principals: Principals;
  /** For each role that is listed, one of these keys must have attested to the mandate. */
  readonly attesters?: Readonly<Partial<Record<AttesterRole, readonly Did[]>>>;
  /** The oldest word from the notary that counts as live. Default: five minutes. */
  readonly maxAge?: number;
  /** Demands a heartbeat at least this frequent, so that guardians can stop an agent even against its notary. */
  readonly maxHeartbeat?: number;
  /** Reads the bond and the state on chain. Without it, nothing is bonded. */
  readonly chain?: ChainReader;
  /** The least bond that no claim has locked. */
  readonly bond?: { readonly asset: string; readonly amount: string | number };
  /** The addresses that you trust to rule on a claim. A bond counts only if nobody else can pay it out. */
  readonly arbiters?: readonly string[];
  /** The mandate must name at least one of these. */
  readonly jurisdictions?: readonly string[];
  /** Looks up the principal's domain, as `didWeb()` does. Without it, no domain is shown. */
  readonly domains?: DomainLookup;
  /** Has the last word on an agent that passed every check. Anything but `true` refuses it. */
  accept?(agent: AgentProfile, report: MandateReport): boolean | Promise<boolean>;
}

export function checkedPrincipals(principals: Principals): Principals {
  if (principals === 'any') return principals;
  if (Array.isArray(principals) && principals.length > 0) return principals.map(parsePublicKey);
  throw new InputError('Name at least one principal whose mandates you trust, or say "any" to accept strangers.');
}

/** The counterparty's own mistakes are errors, unlike anything that an agent sends. */
export function checkedDemands<Given extends Demands>(demands: Given): Given {
  const principals = checkedPrincipals(demands.principals);
  const least = demands.bond && amountOf(demands.bond.amount);
  if (demands.bond && !least) throw new InputError('The least bond must be a plain decimal.');
  const arbiters = demands.arbiters && [demands.arbiters].flat().map(readAddress);
  if (demands.bond && !arbiters?.length) {
    throw new InputError('A demand for a bond must name the arbiters that you accept: a principal can appoint itself.');
  }
  const attesters = Object.entries(demands.attesters ?? {}).flatMap(([role, keys]) =>
    keys ? [[role, keys.map(parsePublicKey)]] : [],
  );
  if (principals === 'any' && !least?.gt('0') && attesters.length === 0 && typeof demands.accept !== 'function') {
    throw new InputError(
      'Anyone can make a principal, so this would accept everybody. Demand a bond or an attestation, or decide with `accept`.',
    );
  }
  return { ...demands, principals, arbiters, attesters: Object.fromEntries(attesters) };
}
