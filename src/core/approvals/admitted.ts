// Which passkeys count now. That is in the sealed state, so putting an old record back revives none.

import type { Membership } from '../journal/state.js';
import type { View } from '../journal/view.js';
import { canonical, sha256Hex } from '../keys/bytes.js';
import { type Enrolment, isEndorsed, type Passkey, personPrefix } from '../keys/passkey.js';
import type { Expectation } from '../keys/statement.js';
import type { Mandate } from '../mandate/mandate.js';
import { agentsOf, type Chain, clockTolerance } from '../standing/chain.js';

type Signers = Required<Pick<Expectation, 'signers' | 'passkeys'>>;

export function digestEnrolment(enrolment: Enrolment): string {
  return sha256Hex(canonical(enrolment));
}

export function isEnrolled({ state }: View, { id, enrolment }: Passkey): boolean {
  return state.passkeys?.[id]?.enrolment === digestEnrolment(enrolment);
}

/** The mandates whose approvers count. An agent signs every other delegation, and must not choose who approves it. */
export function appointing([root, team]: Chain): Chain {
  return root.baseline && team?.extends ? [root, team] : [root];
}

export function isPrincipalAlone(chain: Chain): boolean {
  return appointing(chain).every(
    ({ approvers, sign_in }) => !sign_in?.approvers && approvers.every((one) => one === chain[0].principal),
  );
}

/** The groups that still count. While the clock is behind the log, time stands still, and they would never lapse. */
export function groupsNow(view: View, { sign_in }: Mandate, { issuer, at, groups }: Membership): readonly string[] {
  const isFresh = at <= view.now + clockTolerance && view.now < at + (sign_in?.lasts ?? 0);
  return issuer === sign_in?.issuer && isFresh && view.clock + clockTolerance >= view.now ? groups : [];
}

/** The approvers and the people enrolled since, less any key that acts under the chain. */
export function approverSigners(view: View, chain: Chain, reserved = false): Signers {
  const mandates = reserved ? [chain[0]] : appointing(chain);
  const groups = mandates.flatMap(({ sign_in }) => sign_in?.approvers ?? []);
  const entries = Object.entries(view.state.passkeys ?? {}).filter(
    ([, { membership }]) => !membership || groupsNow(view, chain[0], membership).some((one) => groups.includes(one)),
  );
  const people = entries.flatMap(([, { member, enrolment }]) =>
    enrolment && member.startsWith(personPrefix) ? [member] : [],
  );
  const named = new Set([...mandates.flatMap(({ approvers }) => approvers), ...people]);
  return {
    signers: [...named].filter((key) => !agentsOf(chain).includes(key)),
    passkeys: (passkey) => entries.some(([id]) => id === passkey.id) && isEnrolled(view, passkey),
  };
}

export function guardianSigners(view: View, chain: Chain): Signers {
  return {
    signers: chain[0].guardians.members,
    passkeys: (passkey) => isEnrolled(view, passkey) && isEndorsed(passkey),
  };
}
