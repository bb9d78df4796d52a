import { type Did, parsePublicKey } from '../core/keys/did.js';
import { amountOf } from '../core/operation/decimal.js';
import { InputError } from '../core/operation/errors.js';
import type { AttesterRole } from './attestation.js';
import type { ChainReader } from './chain-reader.js';

/** What a counterparty asks of an agent. Times are in milliseconds. */
export interface Demands {
  /** The principals whose mandates count. */
  readonly principals: readonly Did[];
  /** For each role that is listed, one of these keys must have attested to the mandate. */
  readonly attesters?: Readonly<Partial<Record<AttesterRole, readonly Did[]>>>;
  /** The oldest word from the notary that counts as live. Default: five minutes. */
  readonly maxAge?: number;
  /** Demands a heartbeat at least this frequent, so that guardians can stop an agent even against its notary. */
  readonly maxHeartbeat?: number;
  /** Reads the bond and the state on chain. Without it, nothing is bonded. */
  readonly chain?: ChainReader;
  /** The least bond. */
  readonly bond?: { readonly asset: string; readonly amount: string | number };
  /** The mandate must name at least one of these. */
  readonly jurisdictions?: readonly string[];
}

/** The counterparty's own mistakes are errors, unlike anything that an agent sends. */
export function checkedDemands<Given extends Demands>(demands: Given): Given {
  if (!Array.isArray(demands.principals) || demands.principals.length === 0) {
    throw new InputError('Name at least one principal whose mandates you trust.');
  }
  if (demands.bond && !amountOf(demands.bond.amount)) throw new InputError('The least bond must be a plain decimal.');
  const attesters = Object.entries(demands.attesters ?? {}).flatMap(([role, keys]) =>
    keys ? [[role, keys.map(parsePublicKey)]] : [],
  );
  return { ...demands, principals: demands.principals.map(parsePublicKey), attesters: Object.fromEntries(attesters) };
}
