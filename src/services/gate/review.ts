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
import { type Card, gradeOf, type Review } from './card.js';
import { type House, writeHouse } from './house.js';
import { statedText } from './questions.js';
import { findCard, getCard, replaceCard } from './records.js';

interface Reviewed {
  readonly card: string;
  readonly hash: string;
  /** The receipt of the review that this one replaces. It makes a statement good for one use. */
  readonly replaces: number | null;
}

/** The subject of a statement of type `promotion`. The signature says who. */
export interface ReviewSubject extends Reviewed {
  readonly grade: Review['grade'];
  readonly reason: string;
  readonly at: string;
  /** Further cards, which get the same grade. */
  readonly also?: readonly Reviewed[];
}

export interface Reviewing {
  readonly card: string;
  readonly grade: Review['grade'];
  readonly reason: string;
  /** The hash of the card that the reviewer read. */
  readonly hash?: string;
  /** Further cards under the same signature. */
  readonly also?: readonly Pick<Reviewing, 'card' | 'hash'>[];
}

const type = 'promotion';
const timeToSign = 60 * 60_000;

async function reviewedOf(
  house: House,
  { card, hash: read }: Pick<Reviewing, 'card' | 'hash'>,
  grade: Review['grade'],
): Promise<Reviewed> {
  const { id, hash, review } = (await findCard([house], card)).card;
  if (read !== undefined && read.toLowerCase() !== hash) {
    throw new Failure('invalid_statement', `Card ${id} has the hash ${hash}, which is not the one that was given.`);
  }
  if (review?.grade === grade) throw new InputError(`Card ${id} was ${grade} already, at ${review.at}.`);
  return { card: id, hash, replaces: review?.receipt ?? null };
}

/** The unsigned statement, for a key that is held elsewhere or for a passkey. It changes nothing. */
export async function prepareReview(house: House, reviewing: Reviewing): Promise<Statement<ReviewSubject>> {
  const { grade, also: others = [] } = reviewing;
  const reason = statedText('reason', reviewing.reason);
  const first = await reviewedOf(house, reviewing, grade);
  const also = await Promise.all(others.map((one) => reviewedOf(house, one, grade)));
  return house.home.journal(house.mandate).read(async (view: View) => {
    const subject = { ...first, grade, reason, at: timestamp(view.now), ...(also.length > 0 && { also }) };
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

/** This is the only way in which a grade changes. It holds for all the cards, or for none. */
function applyReview(house: House, signed: unknown): Promise<Card[]> {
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
    const { subject } = statement;
    const [cards, first] = [[] as Card[], draft.size];
    for (const one of [subject, ...(Array.isArray(subject.also) ? subject.also : [])]) {
      const card = await cardUnderReview(draft, {
        ...subject,
        card: one?.card,
        hash: one?.hash,
        replaces: one?.replaces,
      });
      const [{ grade }, reason] = [subject, statedText('reason', subject.reason)];
      const fields = { mandate, kind: 'review', card: card.id, hash: card.hash, grade, by };
      // The first receipt keeps the statement for all.
      const receipt =
        cards.length === 0
          ? draft.append(fields, { reason, statement })
          : draft.append({ ...fields, cites: [first] }, { reason });
      const review = { grade, by, at: timestamp(draft.now), reason, receipt };
      cards.push({ ...card, review, delivered: card.delivered || grade === 'promoted' });
      await replaceCard(draft, cards.at(-1) as Card);
    }
    return cards;
  });
}

/** Applies a signed review, and gives its first card. */
export async function submitReview(house: House, signed: unknown): Promise<Card> {
  return (await applyReview(house, signed))[0] as Card;
}

export async function reviewCards(house: House, reviewing: Reviewing, reviewer: Signer): Promise<Card[]> {
  return applyReview(house, await signStatement(await prepareReview(house, reviewing), reviewer));
}

export async function reviewCard(house: House, reviewing: Reviewing, reviewer: Signer): Promise<Card> {
  return (await reviewCards(house, reviewing, reviewer))[0] as Card;
}
