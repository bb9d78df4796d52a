import { approverSigners, chainOf, type Draft, type View } from '../../core/index.js';
import { Failure, InputError, quoted } from '../../core/operation/index.js';
import {
  newStatement,
  type Signer,
  type Statement,
  signStatement,
  timestamp,
  verifyStatement,
} from '../../core/pure.js';
import { forgetReferences } from '../../defences/cards/records.js';
import { referencesOn } from '../../defences/cards/references.js';
import { type Card, gradeOf, outsideText, type Review } from './card.js';
import { type House, writeHouse } from './house.js';
import { statedText } from './questions.js';
import { findCard, getCard, replaceCard } from './records.js';

/** The subject of a statement of type `promotion`. The signature says who. */
export interface ReviewSubject {
  readonly card: string;
  readonly hash: string;
  readonly grade: Review['grade'];
  readonly reason: string;
  readonly at: string;
  /** The receipt of the review that this one replaces. It makes a statement good for one use. */
  readonly replaces: number | null;
}

export interface Reviewing {
  readonly card: string;
  readonly grade: Review['grade'];
  readonly reason: string;
  /** The hash of the card that the reviewer read. */
  readonly hash?: string;
}

const type = 'promotion';
const timeToSign = 60 * 60_000;

/** The unsigned statement, for a key that is held elsewhere or for a passkey. It changes nothing. */
export async function prepareReview(house: House, reviewing: Reviewing): Promise<Statement<ReviewSubject>> {
  const { grade } = reviewing;
  const reason = statedText('reason', reviewing.reason);
  const { id, hash, review } = (await findCard([house], reviewing.card)).card;
  if (reviewing.hash !== undefined && reviewing.hash.toLowerCase() !== hash) {
    throw new Failure('invalid_statement', `Card ${id} has the hash ${hash}, which is not the one that was given.`);
  }
  if (review?.grade === grade) throw new InputError(`Card ${id} was ${grade} already, at ${review.at}.`);
  return house.home.journal(house.mandate).read(async (view: View) => {
    const subject = { card: id, hash, grade, reason, at: timestamp(view.now), replaces: review?.receipt ?? null };
    return newStatement(type, (await chainOf(view, house.mandate))[0].id, subject, view.now + timeToSign);
  });
}

async function cardUnderReview(draft: Draft, subject: ReviewSubject): Promise<Card> {
  const { card: id, hash, grade, reason, replaces } = subject;
  const refuse = (cause: string): Failure => new Failure('invalid_statement', `The review ${cause}.`);
  if (typeof reason !== 'string' || !['promoted', 'dismissed'].includes(grade)) throw refuse('lacks a grade or reason');
  const card = await getCard(draft, String(id));
  if (card === undefined || card.hash !== hash) throw refuse(`is not for card ${quoted(String(id))} as it is here`);
  if (replaces !== (card.review?.receipt ?? null)) throw refuse(`is out of date: the card is now ${gradeOf(card)}`);
  return card;
}

/** Applies a signed review. This is the only way in which a grade changes. */
export function submitReview(house: House, signed: unknown): Promise<Card> {
  return writeHouse(house, async (draft, chain) => {
    const [{ id: mandate }] = chain;
    const reviewers = approverSigners(draft, chain);
    const check = verifyStatement<ReviewSubject>(signed, { type, mandate, ...reviewers, now: draft.now });
    if (!check.ok) {
      const next =
        check.problem === 'forged' ? ` \`mandate gate house --house ${house.name}\` shows the reviewers.` : '';
      throw new Failure('invalid_statement', check.reason + next);
    }
    const {
      statement,
      signers: [by = ''],
    } = check;
    const card = await cardUnderReview(draft, statement.subject);
    const { grade } = statement.subject;
    const reason = statedText('reason', statement.subject.reason);
    const fields = { mandate, kind: 'review', card: card.id, hash: card.hash, grade, by };
    const review = {
      grade,
      by,
      at: timestamp(draft.now),
      reason,
      receipt: draft.append(fields, { reason, statement }),
    };
    const reviewed = { ...card, review, delivered: card.delivered || grade === 'promoted' };
    await replaceCard(draft, reviewed);
    // Otherwise any feed could make agents ask about an everyday link for good.
    if (!reviewed.delivered) draft.apply(forgetReferences(card.id, referencesOn(outsideText(card), false)));
    return reviewed;
  });
}

export async function reviewCard(house: House, reviewing: Reviewing, reviewer: Signer): Promise<Card> {
  return submitReview(house, await signStatement(await prepareReview(house, reviewing), reviewer));
}
