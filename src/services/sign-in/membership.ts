// What a company sign-in changes in a log. The notary invites a group's member where the principal would, so an
// approval is the same passkey signature as any other. The core counts it while the provider's word is fresh.
import { chainOf, type Draft, groupsNow, type Membership, type PasskeyEntry, type View } from '../../core/index.js';
import type { Mandate } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { dropPasskey } from './enrol.js';
import type { InvitationLink } from './invitation.js';
import { mostLogs, mostPasskeys, newLink, passkeyOrigin, recordInvitation, rootAndTeams } from './invite.js';

/** A person, as their provider has just described them. */
export interface Employee extends Membership {
  readonly member: string;
}

export interface Part {
  readonly name: string;
  readonly log: string;
  readonly reads: boolean;
  readonly approves: boolean;
  readonly isEnrolled: boolean;
}

/** So that one person cannot take every place in a log. */
const mostDevices = 4;
const timeToEnrol = 10 * 60_000;

const readersOf = ({ sign_in }: Mandate): string[] => [...(sign_in?.viewers ?? []), ...(sign_in?.approvers ?? [])];

export function mayRead(view: View, root: Mandate, membership: Membership): boolean {
  return groupsNow(view, root, membership).some((group) => readersOf(root).includes(group));
}

/** The passkeys and invitations of a log, less those of people whose sign-in has lapsed. */
export async function currentPasskeys(view: View, name: string): Promise<Record<string, PasskeyEntry>> {
  const [root] = await chainOf(view, name);
  const entries = Object.entries(view.state.passkeys ?? {});
  return Object.fromEntries(entries.filter(([, { membership }]) => !membership || mayRead(view, root, membership)));
}

/** The entries that a provider vouched for, the oldest first. */
const vouchedIn = ({ state }: View): [string, PasskeyEntry][] =>
  Object.entries(state.passkeys ?? {})
    .filter(([, { membership }]) => membership)
    .sort(([, one], [, other]) => one.expires - other.expires);

const isOf = ({ member, account }: Employee, entry: PasskeyEntry): boolean =>
  entry.member === member || entry.membership?.account === account;

/** The sealed state is rewritten at every commit, so it holds only the groups that the log's mandates name. */
function membershipIn(mandates: readonly Mandate[], { issuer, account, at, groups }: Employee): Membership {
  const named = new Set(mandates.flatMap(readersOf));
  return { issuer, account, at, groups: groups.filter((group) => named.has(group)) };
}

async function renew(draft: Draft, name: string, employee: Employee): Promise<void> {
  const mandates = await rootAndTeams(draft, name);
  const [{ id: mandate, notary }] = mandates;
  const { member, account } = employee;
  const membership = membershipIn(mandates, employee);
  for (const [id, entry] of vouchedIn(draft).filter(([, entry]) => isOf(employee, entry))) {
    // Under two names one person would count twice, and a name that is given anew must not revive its last holder.
    if (entry.member !== member || entry.membership?.account !== account) dropPasskey(draft, name, id, [notary]);
    else draft.state = { ...draft.state, passkeys: { ...draft.state.passkeys, [id]: { ...entry, membership } } };
  }
  draft.append({ mandate, kind: 'passkey', action: 'sign_in', member, groups: membership.groups });
}

/** Gives the person's passkeys in one log the groups that they have now, which may be none. */
export async function confirm(home: Home, name: string, employee: Employee): Promise<Part> {
  const journal = home.journal(name);
  const own = (view: View): PasskeyEntry[] => vouchedIn(view).flatMap(([, one]) => (isOf(employee, one) ? one : []));
  if ((await journal.read(own)).length > 0) await journal.write((draft) => renew(draft, name, employee));
  return journal.read(async (view) => {
    const mandates = await rootAndTeams(view, name);
    const reads = mayRead(view, mandates[0], employee);
    const isNamed = mandates.some(({ sign_in }) => sign_in?.approvers?.some((one) => employee.groups.includes(one)));
    const isEnrolled = own(view).some(({ enrolment }) => enrolment);
    return { name, log: view.state.log, reads, approves: reads && isNamed, isEnrolled };
  });
}

/** Ends the person's earlier invitation and their oldest devices and, in a full log, a passkey that counts no more. */
async function makeRoom(draft: Draft, name: string, employee: Employee): Promise<void> {
  const [root] = await chainOf(draft, name);
  const own = vouchedIn(draft).filter(([, entry]) => isOf(employee, entry));
  const kept = own.filter(([, { enrolment }]) => enrolment).slice(1 - mostDevices);
  for (const [id] of own.filter((one) => !kept.includes(one))) dropPasskey(draft, name, id, [root.notary]);
  if (Object.keys(draft.state.passkeys ?? {}).length < mostPasskeys) return;
  const [lapsed] = vouchedIn(draft).find(([, { membership }]) => membership && !mayRead(draft, root, membership)) ?? [];
  if (lapsed) dropPasskey(draft, name, lapsed, [root.notary]);
}

/** One passkey covers a bounded number of logs, so the next sign-in offers another for the rest. */
export async function inviteEmployee(
  home: Home,
  employee: Employee,
  parts: readonly Part[],
  url: string,
): Promise<InvitationLink> {
  const covered = parts.slice(0, mostLogs);
  const invited = { member: employee.member, origin: passkeyOrigin(url), logs: covered.map(({ log }) => log) };
  const link = await newLink(invited, home.clock() + timeToEnrol, [await home.keys.signer('notary')]);
  const refusals: unknown[] = [];
  for (const { name } of covered) {
    const record = async (draft: Draft): Promise<void> => {
      await makeRoom(draft, name, employee);
      recordInvitation(draft, name, link, membershipIn(await rootAndTeams(draft, name), employee));
    };
    await home
      .journal(name)
      .write(record)
      .catch((error) => refusals.push(error));
  }
  // A log that is full must not keep them from the others. Their next sign-in meets it alone, and says why.
  if (refusals.length === covered.length) throw refusals[0];
  return link;
}
