import { Failure, InputError } from '../../../core/operation/index.js';
import type { Home } from '../../../services/home/open.js';
import { formatInvitation } from '../../../services/sign-in/invitation.js';
import { confirm, inviteEmployee } from '../../../services/sign-in/membership.js';
import { finishSignIn, type Provider } from '../../../services/sign-in/provider.js';
import { shortKey } from '../../../verify/sentence.js';
import type { CompanyAnswer } from './answers.js';
import { sessionsOf } from './tokens.js';
import { eachLog } from './viewer.js';

export interface Returning {
  /** What the provider added to the console's address. */
  readonly query: string;
  readonly secret: string;
  /** They want a passkey, though they may have one on another device. */
  readonly enrol: boolean;
}

/** Only this answer carries an invitation, so a session's token that is stolen later still cannot sign. */
export async function signInByCompany(
  home: Home,
  provider: Provider,
  origin: string,
  { query, secret, enrol }: Returning,
): Promise<CompanyAnswer> {
  const returned = Object.assign(new URL(origin), { search: query });
  const employee = await finishSignIn(provider, returned, secret, home.clock());
  const { items: parts } = await eachLog(await home.store.logs(), (name) => confirm(home, name, employee));
  if (!parts.some(({ reads }) => reads)) {
    const cause =
      employee.groups.length > 0
        ? `no mandate here lets a group of yours at ${provider.issuer} read it`
        : 'the provider gave no groups';
    throw new Failure('forbidden', `You are ${shortKey(employee.member)}, and ${cause}.`);
  }
  const token = sessionsOf(home).issue({ employee });
  const lacking = parts.filter(({ approves, isEnrolled }) => approves && (enrol || !isEnrolled));
  if (lacking.length === 0) return { token };
  try {
    return { token, invitation: formatInvitation(await inviteEmployee(home, employee, lacking, origin)) };
  } catch (error) {
    // A log that has no room for a passkey can still be read.
    if (error instanceof InputError) return { token, problem: error.message };
    throw error;
  }
}
