import type { LocalAccount } from 'viem';
import { Failure, messageOf } from '../../core/operation/index.js';
import type { VerifiedMandate } from '../../core/pure.js';
import { openEvidence } from '../../verify/permits/evidence-file.js';
import { claimIdOf, type Voucher } from '../../verify/permits/voucher.js';
import type { Home } from '../home/open.js';
import { bondAddress } from './account/address.js';
import { type ClaimPlace, takesClaims } from './claims.js';
import { evmKey, keysOf } from './keys.js';
import { chainOfMandate } from './terms/assets.js';

const refuse = (reason: string): Failure => new Failure('invalid_statement', reason);

/** The claim that a seller's evidence opens. It needs no node. */
export async function claimIn(evidence: string): Promise<ClaimPlace & { mandate: VerifiedMandate; voucher: Voucher }> {
  const { established, voucher } = await openEvidence(evidence).catch((error) => {
    throw refuse(`The evidence does not hold. ${messageOf(error)}`);
  });
  const { root: mandate } = established;
  if (!takesClaims(mandate)) throw refuse('The mandate in the evidence has no bond that takes claims.');
  if (!voucher) throw refuse('The permit in the evidence opens no claim: it was not made for a claimant.');
  const chain = chainOfMandate(mandate).id;
  return { chain, bond: bondAddress(mandate), id: `0x${claimIdOf(voucher)}`, mandate, voucher };
}

export async function claimantKey(home: Home, { claimant }: Voucher, name?: string): Promise<LocalAccount> {
  const keys = name === undefined ? await keysOf(home) : [await evmKey(home, name)];
  const key = keys.find(({ address }) => address.toLowerCase() === claimant);
  if (key) return key;
  const advice = 'If that is you, run this where its key is, or put the key in MANDATE_EVM_KEY.';
  throw new Failure('key_unavailable', `The evidence is for another seller, ${claimant}. ${advice}`);
}
