import type { Draft } from '../../core/index.js';
import { sha256Hex, table, timestamp } from '../../core/pure.js';
import { type Card, type CardBody, hashCard, type Quoted } from './card.js';
import { type House, writeHouse } from './house.js';
import { areNearCopies, bandsOf, factsOf, signatureOf, titlesAgree } from './likeness.js';
import { compileMatcher, type Matcher, tokenize } from './matcher.js';
import { longestExcerpt } from './parts.js';
import type { Question } from './questions.js';
import { addCard, getCard, noteSource, placeOf, replaceCard } from './records.js';
import type { Item } from './sources/item.js';

export interface Intake {
  items: number;
  matched: number;
  /** New cards. The other matches had one already. */
  cards: number;
  /** New revisions of cards, when there are any. */
  revisions?: number;
}

interface Hit {
  readonly question: string;
  readonly term: string;
}

/** What is worked out before the write lock is taken. */
interface Candidate extends Pick<CardBody, 'id' | 'questions' | 'terms' | 'quoted'> {
  readonly origin: string | undefined;
  readonly signature: string;
}

const cardsPerCommit = 500;

const hint = { retention: 'for ever', unprotected: 'It only shows a reviewer which cards are alike.' };
const bandTable = table<string>({ name: 'card-band', ...hint });
const signatureTable = table<string>({ name: 'card-signature', ...hint });
const originTable = table<string>({ name: 'card-origin', ...hint });

function clipped(text: string, most: number): string {
  return (text.length > most ? `${text.slice(0, most)}…` : text).toWellFormed();
}

const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** A long text is quoted from its first line with a term, so that the reviewer sees why it is here. */
function excerptOf(lines: readonly string[], match: Matcher<Hit>): string {
  const whole = lines.join('\n');
  const first = whole.length > longestExcerpt ? lines.findIndex((line) => match(tokenize(line)).size > 0) : 0;
  return clipped(first > 0 ? `…\n${lines.slice(first).join('\n')}` : whole, longestExcerpt);
}

function candidateFor(
  house: string,
  source: string,
  item: Item,
  match: Matcher<Hit>,
  always: readonly Hit[],
): Candidate | undefined {
  const [titleTokens, textTokens] = [tokenize(item.title), tokenize(item.text)];
  const hits = [...match(titleTokens), ...match(textTokens), ...always];
  if (hits.length === 0) return undefined;
  const [title, author, link] = [oneLine(item.title), oneLine(item.author), oneLine(item.link)];
  const lines = item.text.split(/[\n\r]/).flatMap((line) => oneLine(line) || []);
  const quoted: Quoted = {
    source: clipped(oneLine(source), 2000),
    title: clipped(title, 500),
    author: clipped(author, 500),
    link: clipped(link, 2000),
    published: clipped(oneLine(item.published), 100),
    excerpt: excerptOf(lines, match),
  };
  return {
    // Neither the date nor the feed's own id counts: feeds renew both on items that have not changed.
    id: sha256Hex(JSON.stringify([house, title, author, link, lines])).slice(0, 16),
    origin: item.key ? sha256Hex(JSON.stringify([source, item.key])).slice(0, 20) : undefined,
    questions: [...new Set(hits.map(({ question }) => question))],
    terms: [...new Set(hits.flatMap(({ term }) => term || []))],
    // A copy is often given a new title, which would outweigh a short text.
    signature: signatureOf(textTokens.length >= 30 ? textTokens : [...titleTokens, ...textTokens]),
    quoted,
  };
}

/** Joins the group of a near-copy, or starts one. Only a group's first card is indexed, so groups cannot drift. */
async function groupFor(draft: Draft, { id, signature, quoted }: Candidate): Promise<string> {
  const free: string[] = [];
  for (const band of bandsOf(signature, factsOf(quoted.excerpt))) {
    const first = await draft.get(bandTable, band);
    if (first === undefined) free.push(band);
    else if (
      areNearCopies(signature, (await draft.get(signatureTable, first)) ?? '') &&
      titlesAgree(quoted.title, (await getCard(draft, first))?.quoted.title ?? '')
    )
      return first;
  }
  draft.put(signatureTable, id, signature);
  for (const band of free) draft.put(bandTable, band, id);
  return id;
}

/** Some feeds give several items one id, and a new item must not hide an old one. */
function isRevisionOf({ quoted: old }: Card, { quoted }: Candidate): boolean {
  if (old.title !== '' && old.title === quoted.title) return true;
  const [before = '', after = ''] = [old, quoted].map(({ excerpt }) => signatureOf(tokenize(excerpt)));
  const withoutCounts = (title: string): string => title.replace(/\d+/g, '0');
  const isAlike = areNearCopies(before, after) || withoutCounts(old.title) === withoutCounts(quoted.title);
  return old.link === quoted.link && isAlike;
}

/** Cards, their indexes and their receipt land together, so a run that is killed leaves each item done or undone. */
function file(house: House, source: string, candidates: readonly Candidate[]): Promise<Card[]> {
  return writeHouse(house, async (draft, [mandate]) => {
    const filed: Card[] = [];
    for (const candidate of candidates) {
      const { id, questions, terms, quoted, origin } = candidate;
      if ((await placeOf(draft, id)) !== undefined) continue;
      const edits = origin && (await draft.get(originTable, origin));
      if (origin) draft.put(originTable, origin, id);
      const earlier = edits === undefined ? undefined : await getCard(draft, edits);
      const revises = earlier && isRevisionOf(earlier, candidate) ? earlier : undefined;
      if (revises) await replaceCard(draft, { ...revises, revised: id });
      const found = await groupFor(draft, candidate);
      // An item is no copy of its own past.
      const group = revises && [revises.id, revises.first].includes(found) ? id : found;
      const body = { id, house: house.name, seen: timestamp(draft.now), questions, terms, quoted, group, edits };
      filed.push({ ...body, hash: hashCard(body), first: revises && (revises.first ?? revises.id) });
      await addCard(draft, filed.at(-1) as Card);
    }
    if (filed.length === 0) return filed;
    noteSource(draft, source);
    const hashes = Object.fromEntries(filed.map(({ id, hash }) => [id, hash]));
    draft.append({ mandate: mandate.id, kind: 'cards', count: filed.length }, { source, hashes });
    return filed;
  });
}

export interface Reading {
  readonly source: string;
  readonly items: Iterable<Item> | AsyncIterable<Item>;
  /** The items were asked for, and need no term. */
  readonly isWanted?: boolean;
  /** Hears of old cards too. */
  onMatch?(card: string, item: Item): void;
  onNew?(card: Card): void;
}

export const matcherFor = (questions: readonly Question[]): Matcher<Hit> =>
  compileMatcher(
    questions.flatMap(({ id, terms }) => terms.map((term): [string, Hit] => [term, { question: id, term }])),
  );

/** Makes a card of each item that matches a question and has none yet. */
export async function quarantine(house: House, questions: readonly Question[], reading: Reading): Promise<Intake> {
  const { source, items, isWanted, onMatch, onNew } = reading;
  const match = matcherFor(questions);
  const always = isWanted ? questions.map(({ id }) => ({ question: id, term: '' })) : [];
  const intake: Intake = { items: 0, matched: 0, cards: 0 };
  const [waiting, origins] = [[] as Candidate[], new Set<string | undefined>()];
  async function commit(): Promise<void> {
    for (const card of await file(house, source, waiting.splice(0))) {
      if (card.first) intake.revisions = (intake.revisions ?? 0) + 1;
      else intake.cards += 1;
      if (!card.first) onNew?.(card);
    }
  }
  for await (const item of items) {
    intake.items += 1;
    const candidate = candidateFor(house.name, source, item, match, always);
    if (!candidate) continue;
    intake.matched += 1;
    onMatch?.(candidate.id, item);
    // Two items of one document are never revisions of each other.
    waiting.push(origins.has(candidate.origin) ? { ...candidate, origin: undefined } : candidate);
    origins.add(candidate.origin);
    if (waiting.length === cardsPerCommit) await commit();
  }
  if (waiting.length > 0) await commit();
  return intake;
}
