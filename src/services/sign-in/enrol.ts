import {
  chainOf,
  type Draft,
  digestEnrolment,
  isEnrolled,
  mandateOf,
  standingOf,
  type View,
} from '../../core/index.js';
import { Failure, InputError, quoted } from '../../core/operation/index.js';
import { type Enrolment, type Passkey, personPrefix, readEnrolment, table } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { principalSigner } from './invite.js';

const refuse = (cause: string): Failure =>
  new Failure('invalid_statement', `${cause} Ask the principal for a new link: mandate passkey invite`);

const enrolments = table<Enrolment>({ name: 'passkey', retention: 'until it is revoked' });

/** The passkeys that can sign in one log. */
export async function passkeysIn(view: View): Promise<Passkey[]> {
  const stored = await view.list(enrolments);
  return stored.flatMap(({ value }) => readEnrolment(value) ?? []).filter((passkey) => isEnrolled(view, passkey));
}

async function redeem(draft: Draft, name: string, passkey: Passkey): Promise<boolean> {
  const { id, member, enrolment, inviters } = passkey;
  const invited = draft.state.passkeys?.[id];
  if (!invited) return false;
  const [mandate] = await chainOf(draft, name);
  if (invited.enrolment) throw refuse('The invitation has been used. If not by you, have that passkey revoked.');
  if (draft.now >= invited.expires) throw refuse('The invitation has expired.');
  const inviter = invited.membership ? 'notary' : 'principal';
  if (!inviters.includes(mandate[inviter])) throw refuse(`The ${inviter} did not sign the invitation.`);
  const isTwin = (other: Passkey): boolean =>
    other.member !== member && other.enrolment.subject.public_key === enrolment.subject.public_key;
  if ((await passkeysIn(draft)).some(isTwin)) throw refuse('This passkey stands for someone else already.');
  const enrolled = { ...invited, enrolment: digestEnrolment(enrolment) };
  draft.state = { ...draft.state, passkeys: { ...draft.state.passkeys, [id]: enrolled } };
  draft.put(enrolments, id, enrolment);
  draft.append({ mandate: mandate.id, kind: 'passkey', action: 'enrol', passkey: id, member, statement: enrolment });
  return true;
}

export type InvitationState = 'open' | 'used' | 'gone';

/** A page asks this before it has a device make a passkey. */
export async function invitationState(home: Home, id: string): Promise<InvitationState> {
  let found: InvitationState = 'gone';
  for (const name of await home.store.logs()) {
    // A log that cannot be read must not hide the others.
    const invited = await home
      .journal(name)
      .read(({ state }) => state.passkeys?.[id])
      .catch(() => undefined);
    if (invited?.enrolment) return 'used';
    if (invited && home.clock() < invited.expires) found = 'open';
  }
  return found;
}

/** Redeems an invitation in each log that holds it. It needs no key but the notary's. */
export async function enrol(home: Home, enrolment: unknown): Promise<{ passkey: Passkey; mandates: string[] }> {
  const passkey = readEnrolment(enrolment);
  if (!passkey) throw refuse("The enrolment is malformed, or was not signed with an invitation's key.");
  const mandates: string[] = [];
  // In one order, so that of two who race with one link, the loser gets no log at all.
  for (const name of await home.store.logs()) {
    const journal = home.journal(name);
    const invited = await journal.read(({ state }) => passkey.logs.includes(state.log));
    if (invited && (await journal.write((draft) => redeem(draft, name, passkey)))) mandates.push(name);
  }
  if (mandates.length === 0) throw refuse('The invitation was withdrawn, has expired, or is for another server.');
  return { passkey, mandates };
}

export function dropPasskey(draft: Draft, name: string, id: string, by: readonly string[]): void {
  const { [id]: dropped, ...passkeys } = draft.state.passkeys ?? {};
  draft.state = { ...draft.state, passkeys };
  draft.delete(enrolments, id);
  const mandate = standingOf(draft, name).id;
  draft.append({ mandate, kind: 'passkey', action: 'revoke', passkey: id, member: dropped?.member, by });
}

/** Ends one passkey or invitation by its id, or all of a member's. What it signed for open requests no longer counts. */
export async function revokePasskeys(home: Home, which: string): Promise<{ id: string; mandate: string }[]> {
  const named = ({ state }: View): [string, { member: string }][] =>
    Object.entries(state.passkeys ?? {}).filter(
      ([id, { member }]) => id === which || member === which || member === personPrefix + which,
    );
  const revoked: { id: string; mandate: string }[] = [];
  for (const name of await home.store.logs()) {
    if ((await home.journal(name).read(named)).length === 0) continue;
    const by = [(await principalSigner(home, await mandateOf(home, name))).did];
    await home.journal(name).write((draft) => {
      for (const [id] of named(draft)) {
        dropPasskey(draft, name, id, by);
        revoked.push({ id, mandate: name });
      }
    });
  }
  if (revoked.length === 0) throw new InputError(`There is no passkey ${quoted(which)}. See: mandate passkey list`);
  return revoked;
}
