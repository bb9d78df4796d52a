import {
  appointing,
  chainOf,
  type Draft,
  type Membership,
  mandateOf,
  standingOf,
  type View,
} from '../../core/index.js';
import { Failure, InputError, quoted } from '../../core/operation/index.js';
import {
  fromHex,
  newStatement,
  passkeyId,
  personPrefix,
  randomHex,
  rootName,
  type Signer,
  signerFromSeed,
  signStatement,
  type VerifiedMandate,
} from '../../core/pure.js';
import type { Home } from '../home/open.js';
import type { InvitationLink } from './invitation.js';

export interface Inviting {
  /** The DID of an approver or guardian, or `person:NAME`. */
  readonly member: string;
  /** The console's address. */
  readonly url: string;
  /** Default: every mandate in which the member has a part. */
  readonly mandates?: readonly string[];
  /** Milliseconds. Default: an hour. */
  readonly lifetime?: number;
}

/** Each signature carries the list of logs, and each commit the list of passkeys. */
export const mostLogs = 32;
export const mostPasskeys = 64;

const hour = 3_600_000;

/** Browsers offer passkeys only to a host name, and only over TLS or on localhost. */
export function passkeyOrigin(text: string): string {
  const url = URL.parse(text);
  const named = url && !/^[\d.]+$|^\[/.test(url.hostname);
  if (named && (url.protocol === 'https:' || (url.protocol === 'http:' && url.hostname === 'localhost'))) {
    return url.origin;
  }
  throw new InputError(`Passkeys do not work at ${quoted(text)}. Use http://localhost:PORT, or https and a host name.`);
}

/** A log's root mandate, and the teams that extend it. */
export async function rootAndTeams(view: View, log: string): Promise<[VerifiedMandate, ...VerifiedMandate[]]> {
  const [root] = await chainOf(view, log);
  const children = root.baseline ? Object.keys(view.state.mandates).filter((name) => name.split('/').length === 2) : [];
  const teams = await Promise.all(children.map(async (name) => appointing(await chainOf(view, name)).slice(1)));
  return [root, ...teams.flat()];
}

async function hasPart(home: Home, { name, guardians }: VerifiedMandate, member: string): Promise<boolean> {
  if (member.startsWith(personPrefix) || guardians.members.includes(member)) return true;
  const mandates = await home.journal(name).read((view) => rootAndTeams(view, name));
  return mandates.some(({ approvers }) => approvers.includes(member));
}

async function mandatesFor(home: Home, { member, mandates }: Inviting): Promise<VerifiedMandate[]> {
  const names = new Set(mandates?.map(rootName) ?? (await home.store.logs()));
  const all = await Promise.all([...names].map((name) => mandateOf(home, name)));
  const parts = await Promise.all(all.map((mandate) => hasPart(home, mandate, member)));
  const chosen = all.filter((_, at) => parts[at]);
  if (all.length === 0) throw new InputError('There is no mandate here yet. `mandate issue FILE` makes one.');
  if (chosen.length === 0 || (mandates && chosen.length < all.length)) {
    const others = all.filter((mandate) => !chosen.includes(mandate)).map(({ name }) => name);
    throw new InputError(`${member} is neither an approver nor a guardian of ${others.join(', ')}.`);
  }
  if (chosen.length > mostLogs) {
    throw new InputError(`One invitation covers up to ${mostLogs} mandates. Name them with --mandate.`);
  }
  return chosen;
}

export async function principalSigner(home: Home, { name, principal }: VerifiedMandate): Promise<Signer> {
  const signer = await home.keys.signerFor(principal);
  if (!signer) throw new Failure('key_unavailable', `This needs the key of the principal of ${name}, ${principal}.`);
  return signer;
}

export function recordInvitation(
  draft: Draft,
  name: string,
  { invitation }: InvitationLink,
  membership?: Membership,
): void {
  const kept = Object.entries(draft.state.passkeys ?? {}).filter(
    ([, { enrolment, expires }]) => enrolment !== undefined || expires > draft.now,
  );
  if (kept.length >= mostPasskeys) {
    throw new InputError(`${name} has ${mostPasskeys} passkeys and invitations. See: mandate passkey revoke --help`);
  }
  const [passkey, { member }] = [passkeyId(invitation), invitation.subject];
  const invited = { member, expires: Date.parse(invitation.expires), membership };
  draft.state = { ...draft.state, passkeys: { ...Object.fromEntries(kept), [passkey]: invited } };
  const by = invitation.signatures.map(({ signer }) => signer);
  draft.append({ mandate: standingOf(draft, name).id, kind: 'passkey', action: 'invite', passkey, member, by });
}

export async function newLink(
  invited: Omit<InvitationLink['invitation']['subject'], 'key'>,
  expires: number,
  signers: Iterable<Signer>,
): Promise<InvitationLink> {
  const secret = randomHex(32);
  let invitation = newStatement('invitation', '', { ...invited, key: signerFromSeed(fromHex(secret)).did }, expires);
  for (const signer of signers) invitation = await signStatement(invitation, signer);
  return { invitation, secret };
}

/** The principal signs, and so does the member when its key is here. The link's secret is stored nowhere. */
export async function invite(
  home: Home,
  inviting: Inviting,
): Promise<{ link: InvitationLink; mandates: VerifiedMandate[] }> {
  const { member, lifetime = hour } = inviting;
  if (lifetime > 7 * 24 * hour) throw new InputError('An invitation lasts up to seven days.');
  const origin = passkeyOrigin(inviting.url);
  const mandates = await mandatesFor(home, inviting);
  const principals = await Promise.all(mandates.map((mandate) => principalSigner(home, mandate)));
  const own = member.startsWith(personPrefix) ? undefined : await home.keys.signerFor(member);
  const signers = new Map([...principals, ...(own ? [own] : [])].map((signer) => [signer.did, signer]));

  const logs = mandates.map(({ log }) => log);
  const link = await newLink({ member, origin, logs }, home.clock() + lifetime, signers.values());
  for (const { name } of mandates) await home.journal(name).write((draft) => recordInvitation(draft, name, link));
  return { link, mandates };
}
