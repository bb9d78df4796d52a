// Which passkeys count now. That is in the sealed state, so putting an old record back revives none.

import type { View } from '../journal/view.js';
import { canonical, sha256Hex } from '../keys/bytes.js';
import { type Enrolment, isEndorsed, type Passkey, personPrefix } from '../keys/passkey.js';
import type { Expectation } from '../keys/statement.js';
import { agentsOf, type Chain } from '../standing/chain.js';

type Signers = Required<Pick<Expectation, 'signers' | 'passkeys'>>;

export function digestEnrolment(enrolment: Enrolment): string {
  return sha256Hex(canonical(enrolment));
}

export function isEnrolled({ state }: View, { id, enrolment }: Passkey): boolean {
  return state.passkeys?.[id]?.enrolment === digestEnrolment(enrolment);
}

/** The root mandate's approvers and the people enrolled since, less any key that acts under the chain. */
export function approverSigners(view: View, chain: Chain): Signers {
  const people = Object.values(view.state.passkeys ?? {}).flatMap(({ member, enrolment }) =>
    enrolment && member.startsWith(personPrefix) ? [member] : [],
  );
  const signers = [...new Set([...chain[0].approvers, ...people])].filter((key) => !agentsOf(chain).includes(key));
  return { signers, passkeys: (passkey) => isEnrolled(view, passkey) };
}

export function guardianSigners(view: View, chain: Chain): Signers {
  return {
    signers: chain[0].guardians.members,
    passkeys: (passkey) => isEnrolled(view, passkey) && isEndorsed(passkey),
  };
}
