import { guardianSigners } from '../approvals/admitted.js';
import type { Home } from '../journal/home.js';
import type { Standing } from '../journal/state.js';
import { table } from '../journal/table.js';
import type { Draft, View } from '../journal/view.js';
import { canonical } from '../keys/bytes.js';
import type { Did } from '../keys/did.js';
import type { Signer } from '../keys/signer.js';
import { countQuorum, signStatement, verifyStatement } from '../keys/statement.js';
import { type Motion, newVote, type StateAction, type Vote } from '../mandate/statements.js';
import { Failure } from '../operation/errors.js';
import { type Chain, chainOf, leafOf, standingOf, updateStanding } from './chain.js';

export { type Motion, newVote, type StateAction, type Vote };

export interface Tally {
  readonly action: Motion['action'];
  readonly voters: readonly Did[];
  readonly quorum: number;
  readonly met: boolean;
}

const appliesTo: Readonly<Partial<Record<Motion['action'], readonly Standing['status'][]>>> = {
  freeze: ['active'],
  unfreeze: ['frozen'],
  revoke: ['active', 'frozen'],
  replace: ['frozen', 'revoked'],
};

const voteTable = table<Vote[]>({ name: 'votes', retention: 'until it is replaced' });

/** The votes on the mandate's present state that have not expired, each with who cast it. */
async function standingVotes(view: View, chain: Chain): Promise<{ vote: Vote; signers: readonly Did[] }[]> {
  const { id, name } = leafOf(chain);
  const expected = { type: 'vote', mandate: id, ...guardianSigners(view, chain), now: view.now };
  return ((await view.get(voteTable, name)) ?? []).flatMap((vote) => {
    const check = verifyStatement(vote, expected);
    return check.ok && vote.subject.epoch === standingOf(view, name).epoch ? [{ vote, signers: check.signers }] : [];
  });
}

export async function tally(view: View, chain: Chain, motion: Motion, alsoFor: readonly Did[] = []): Promise<Tally> {
  const subject = canonical({ ...motion, epoch: standingOf(view, leafOf(chain).name).epoch });
  const inFavour = (await standingVotes(view, chain)).filter(({ vote }) => canonical(vote.subject) === subject);
  const { guardians } = chain[0];
  return {
    action: motion.action,
    quorum: guardians.quorum,
    ...countQuorum([...alsoFor, ...inFavour.flatMap(({ signers }) => signers)], guardians),
  };
}

/** Freezes, thaws or revokes, on a receipt that says who or what did it. */
export function changeState(draft: Draft, name: string, action: StateAction, cause: object, agent?: Did): number {
  const { id, epoch } = standingOf(draft, name);
  const receipt = draft.append({ ...cause, mandate: id, kind: action });
  const change: Partial<Standing> =
    action === 'unfreeze'
      ? { status: 'active', stoppedBy: undefined, thawed: draft.now }
      : { status: action === 'freeze' ? 'frozen' : 'revoked', stoppedBy: receipt };
  updateStanding(draft, name, { ...change, epoch: epoch + 1, strikes: undefined });
  draft.delete(voteTable, name);
  if (action === 'revoke' && agent)
    draft.state = { ...draft.state, revokedAgents: [...(draft.state.revokedAgents ?? []), agent] };
  return receipt;
}

async function accept(draft: Draft, name: string, statement: unknown): Promise<Tally> {
  const chain = await chainOf(draft, name);
  const { id, agent } = leafOf(chain);
  const { status, epoch } = standingOf(draft, name);
  const check = verifyStatement<Vote['subject']>(statement, {
    type: 'vote',
    mandate: id,
    ...guardianSigners(draft, chain),
    now: draft.now,
  });
  if (!check.ok) throw new Failure('invalid_statement', `${check.reason} Only a guardian can vote.`);
  const { epoch: votedOn, ...motion } = check.statement.subject;
  if (!Object.hasOwn(appliesTo, motion.action))
    throw new Failure('invalid_statement', 'The vote is for an unknown action.');
  if (votedOn !== epoch)
    throw new Failure('invalid_statement', 'The vote was cast on an earlier state of the mandate. Vote again.');
  if (!appliesTo[motion.action]?.includes(status)) {
    const state = status === 'active' ? 'not frozen' : status;
    throw new Failure(
      status === 'active' ? 'invalid_statement' : status,
      `The mandate ${name} is ${state}, so there is nothing to ${motion.action}.`,
    );
  }

  const before = await tally(draft, chain, motion);
  if (check.signers.every((signer) => before.voters.includes(signer))) return before;
  const earlier = (await standingVotes(draft, chain)).map(({ vote }) => vote);
  draft.put(voteTable, name, [...earlier, check.statement]);
  draft.append({ mandate: id, kind: 'vote', action: motion.action, by: check.signers, statement: check.statement });
  const after = await tally(draft, chain, motion);
  if (after.met && motion.action !== 'replace')
    changeState(draft, name, motion.action as StateAction, { by: after.voters }, agent);
  return after;
}

/** Takes a vote that a guardian signed elsewhere. The vote that completes the quorum carries the motion out. */
export function submitVote(home: Home, name: string, statement: unknown): Promise<Tally> {
  return home.journal(name).write((draft) => accept(draft, name, statement));
}

export function castVote(home: Home, name: string, motion: Motion | StateAction, guardian: Signer): Promise<Tally> {
  return home.journal(name).write(async (draft) => {
    const vote = newVote(standingOf(draft, name), typeof motion === 'string' ? { action: motion } : motion, draft.now);
    return accept(draft, name, await signStatement(vote, guardian));
  });
}
