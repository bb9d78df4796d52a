// The guardians' commands as functions. Like the commands, they act on the guard and on the mandate's account.

import { type Lease, mandateOf, renew as renewAtGuard, type Tally, castVote as voteAtGuard } from '../../core/index.js';
import type { Motion, Signer, StateAction } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import type { AccountReport } from './account.js';
import { act } from './act.js';
import { localDesk, type Outcome } from './desk.js';

export interface GuardianOptions {
  /** A node of the mandate's chain, if it has an account. Default: `MANDATE_RPC_URL`. */
  readonly rpc?: string;
}

/** `account` is there for a mandate that has one. */
type WithAccount<Result> = Result & { readonly account?: AccountReport };

async function actOnBoth(
  home: Home,
  name: string,
  motion: Motion | 'renew',
  guardian: Signer,
  { rpc = process.env.MANDATE_RPC_URL }: GuardianOptions = {},
): Promise<Outcome | undefined> {
  if (!(await mandateOf(home, name)).chain && !Object(motion).user) return undefined;
  const outcome = await act({ home, endpoints: rpc ? { rpc } : undefined }, localDesk(home, name), motion, guardian);
  const { tally, account } = outcome;
  // The guard has changed, so this cannot reject. A caller that reads only `met` must still hear of it.
  if (account?.todo && tally?.met !== false) process.emitWarning(account.todo, 'MandateWarning');
  return outcome;
}

export async function castVote(
  home: Home,
  name: string,
  given: Motion | StateAction,
  guardian: Signer,
  options?: GuardianOptions,
): Promise<WithAccount<Tally>> {
  const motion = typeof given === 'string' ? { action: given } : given;
  const { tally, account } = (await actOnBoth(home, name, motion, guardian, options)) ?? {};
  return tally ? { ...tally, account } : voteAtGuard(home, name, motion, guardian);
}

export async function renew(
  home: Home,
  name: string,
  guardian: Signer,
  options?: GuardianOptions,
): Promise<WithAccount<{ lease: Lease; receipt: number }>> {
  const { leased, account } = (await actOnBoth(home, name, 'renew', guardian, options)) ?? {};
  return leased ? { ...leased, account } : renewAtGuard(home, name, guardian);
}
