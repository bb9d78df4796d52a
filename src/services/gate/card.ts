import { quoted, visible } from '../../core/operation/index.js';
import { canonical, type Did, sha256Hex } from '../../core/pure.js';
import { fence } from '../../defences/provenance/fence.js';

export type Grade = 'quarantined' | 'promoted' | 'dismissed';

export const outsideFields = ['source', 'title', 'author', 'link', 'published', 'excerpt'] as const;

/** All that outsiders have a say in. */
export type Quoted = Readonly<Record<(typeof outsideFields)[number], string>>;

export interface Review {
  readonly grade: Exclude<Grade, 'quarantined'>;
  readonly by: Did;
  readonly at: string;
  readonly reason: string;
  readonly receipt: number;
}

export interface Revision {
  readonly id: string;
  readonly seen: string;
  readonly grade: Grade;
}

/** The part that never changes. */
export interface CardBody {
  readonly id: string;
  readonly house: string;
  readonly seen: string;
  /** The ids of the questions that it matched, and the terms that did. */
  readonly questions: readonly string[];
  readonly terms: readonly string[];
  readonly quoted: Quoted;
  /** The first card of its near-copies: its own id, if it is the first. */
  readonly group: string;
  /** The card of the same item before it was edited at its source. */
  readonly edits?: string;
}

export interface Card extends CardBody {
  readonly hash: string;
  /** The latest review. The grade comes from it alone. */
  readonly review?: Review;
  /** Whether agents have been handed it, by the catalog or by research. */
  readonly delivered?: boolean;
  /** The first revision of its item, if this is a later one. Each has an id of its own, so a review names the text that was read. */
  readonly first?: string;
  /** The revision that came after it. */
  readonly revised?: string;
  /** In a list: the earlier revisions, latest first. */
  readonly revisions?: readonly Revision[];
  /** In a search: the near-copies and other revisions that also matched, and are not shown. */
  readonly folded?: readonly string[];
}

export function gradeOf(card: Card): Grade {
  return card.review?.grade ?? 'quarantined';
}

export function fieldHashes(fields: Quoted): Record<string, string> {
  return Object.fromEntries(outsideFields.map((field) => [field, sha256Hex(fields[field])]));
}

export function hashCard({ id, house, seen, questions, terms, quoted, group, edits }: CardBody): string {
  const body = { id, house, seen, questions, terms, group, edits, quoted: fieldHashes(quoted) };
  return sha256Hex(`proof-of-mandate/card/v1\n${canonical(body)}`);
}

/** What an agent could take a link or path from. A local source's own path is the user's, not an outsider's. */
export function outsideText({ quoted }: CardBody): string {
  return outsideFields.flatMap((field) => (field === 'source' ? [] : quoted[field])).join('\n');
}

/** The whole card as an agent reads it. Outside text never starts a line, so it can pass for no marker or heading. */
export function renderCard(card: Card): string {
  const { id, house, hash, seen, questions, group, edits, review, revised, folded = [] } = card;
  const lines = outsideFields.flatMap((field) =>
    card.quoted[field] ? card.quoted[field].split('\n').map((line) => `${field} | ${visible(line)}`) : [],
  );
  return [
    `card ${id} of ${house}`,
    `grade: ${gradeOf(card)}`,
    `hash: ${hash}`,
    `seen: ${seen}, for question ${questions.join(', ')}`,
    ...(group === id ? [] : [`near-copy of: ${group}, so not a second source`]),
    ...(edits ? [`edit of: ${edits}`] : []),
    ...(revised ? [`changed at its source since: ${revised}, which this card's grade does not cover`] : []),
    ...(folded.length > 0 ? [`folded into this one, as near-copies or revisions: ${folded.join(', ')}`] : []),
    ...(review ? [`review: by ${review.by} at ${review.at}, because ${quoted(review.reason, Infinity)}`] : []),
    fence(lines.join('\n'), `card ${id}`),
  ].join('\n');
}
