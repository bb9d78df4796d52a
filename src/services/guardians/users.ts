// The guardians' votes to freeze or thaw one end user. They need the same quorum as for the whole mandate.

import {
  chainOf,
  changeUser,
  guardianSigners,
  leafOf,
  type Tally,
  userKey,
  userMemory,
  userPaths,
  users,
} from '../../core/index.js';
import { Failure, InputError, quoted } from '../../core/operation/index.js';
import { countQuorum, type Holder, holderOf, type Statement, verifyStatement, voteLife } from '../../core/pure.js';
import type { Home } from '../home/open.js';

type Subject = { readonly action: 'freeze_user' | 'unfreeze_user'; readonly user: string; readonly epoch: number };

export const isAboutUser = ({ subject }: Statement): boolean => /^(un)?freeze_user$/.test(Object(subject).action);

export function userNamed(written: unknown): Holder {
  const user = typeof written === 'string' ? holderOf(written) : undefined;
  if (!user) throw new InputError(`${quoted(String(written))} names no single user.`);
  return user;
}

export function submitUserVote(home: Home, name: string, statement: Statement): Promise<Tally> {
  return home.journal(name).write(async (draft) => {
    const chain = await chainOf(draft, name);
    const expected = { type: 'vote', mandate: leafOf(chain).id, ...guardianSigners(draft, chain), now: draft.now };
    const check = verifyStatement<Subject>(statement, expected);
    if (!check.ok) throw new Failure('invalid_statement', `${check.reason} Only a guardian can vote.`);
    const { action, user: written } = check.statement.subject;
    const [user, freeze] = [userNamed(written), action === 'freeze_user'];
    if (chain.flatMap(userPaths).length === 0)
      throw new InputError(`${name} does not tell its users apart. Name the fact that does under \`breaker.by\`.`);
    const key = userKey(draft, name, user);
    const row = await draft.get(users, key);
    if (freeze === (row?.frozenBy !== undefined))
      throw new Failure('invalid_statement', `${quoted(user.written)} is ${freeze ? 'frozen already' : 'not frozen'}.`);
    if (Date.parse(check.statement.expires) - voteLife < (row?.changed ?? 0))
      throw new Failure('invalid_statement', 'The vote was cast before that user was last frozen or thawed.');

    const earlier = (row?.votes ?? []).map((vote) => verifyStatement<Subject>(vote, expected)).filter((one) => one.ok);
    const isNew = check.signers.some((signer) => !earlier.some(({ signers }) => signers.includes(signer)));
    const standing = isNew ? [...earlier, check] : earlier;
    const { guardians } = chain[0];
    const count = countQuorum(
      standing.flatMap(({ signers }) => signers),
      guardians,
    );
    const votes = standing.map((one) => one.statement);
    if (count.met) changeUser(draft, name, user, freeze, { by: count.voters }, { statements: votes });
    else draft.put(users, key, { ...row, votes, until: Math.max(row?.until ?? 0, draft.now + userMemory) });
    return { action, quorum: guardians.quorum, ...count };
  });
}
