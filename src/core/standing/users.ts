// The end users of one mandate. Each is named by the value that a `by` reads, and can be frozen alone.

import { hashedKey } from '../journal/keys.js';
import { table } from '../journal/table.js';
import type { Draft, View } from '../journal/view.js';
import type { Mandate } from '../mandate/mandate.js';
import type { Operation } from '../operation/operation.js';
import { quoted } from '../operation/text.js';
import { deny, type Verdict } from '../operation/verdict.js';
import type { Strike } from '../policy/breaker.js';
import { holderIn } from '../policy/costs.js';
import type { Holder } from '../policy/holder.js';
import { type Chain, standingOf, updateStanding } from './chain.js';

export interface UserStanding {
  /** The receipt of the freeze. */
  readonly frozenBy?: number;
  /** The last freeze or thaw. A vote that was cast before it is void. */
  readonly changed?: number;
  readonly strikes?: readonly Strike[];
  readonly votes?: readonly unknown[];
  /** When its strikes and votes have all lapsed. */
  readonly until: number;
}

export const users = table<UserStanding>({
  name: 'user',
  retention: 'while the user is frozen, or a strike or a vote could count',
  isSpent: ({ frozenBy, until }, { now }) => frozenBy === undefined && until <= now,
});

/** A vote lasts a day, and is signed by another machine's clock. */
export const userMemory = 2 * 86_400_000;

export const userKey = (view: View, name: string, { by }: Holder): string =>
  hashedKey(standingOf(view, name).since, by);

export const userPaths = ({ breaker, scope }: Mandate): string[] =>
  [breaker, ...[...scope.spend, ...scope.allow_calls].map(({ rate_limit }) => rate_limit)].flatMap(
    (term) => term?.by ?? [],
  );

/** `fields` are public, so the user's name goes with the values. */
export function changeUser(draft: Draft, name: string, user: Holder, freeze: boolean, fields: object, detail = {}) {
  const { id, frozenUsers = 0 } = standingOf(draft, name);
  const kind = freeze ? 'user_freeze' : 'user_unfreeze';
  const receipt = draft.append({ ...fields, mandate: id, kind }, { ...detail, user: user.written });
  const row = { frozenBy: freeze ? receipt : undefined, changed: draft.now, until: draft.now + userMemory };
  draft.put(users, userKey(draft, name, user), row);
  updateStanding(draft, name, { frozenUsers: frozenUsers + (freeze ? 1 : -1) || undefined });
  return receipt;
}

/** The refusal of a call that names a frozen user. */
export async function userStoppage(view: View, chain: Chain, operation: Operation): Promise<Verdict | undefined> {
  for (const { name } of chain.filter((mandate) => standingOf(view, mandate.name).frozenUsers)) {
    for (const user of [...new Set(chain.flatMap(userPaths))].flatMap((path) => holderIn(operation, path) ?? [])) {
      const { frozenBy } = (await view.get(users, userKey(view, name, user))) ?? {};
      const reason = `Calls for ${quoted(user.written)} are frozen until the guardians of ${name} thaw them. Stop, and tell the user.`;
      if (frozenBy !== undefined) return deny('frozen', reason, { cites: [frozenBy] });
    }
  }
  return undefined;
}
