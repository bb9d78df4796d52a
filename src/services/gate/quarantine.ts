import type { Draft } from '../../core/index.js';
import { sha256Hex, table, timestamp } from '../../core/pure.js';
import { type CardBody, hashCard, type Quoted } from './card.js';
import { type House, writeHouse } from './house.js';
import { areNearCopies, bandsOf, signatureOf } from './likeness.js';
import { compileMatcher, type Matcher, tokenize } from './matcher.js';
import type { Question } from './questions.js';
import { addCard, placeOf } from './records.js';
import type { Item } from './sources/item.js';

export interface Intake {
  items: number;
  matched: number;
  /** New cards. The other matches had one already. */
  cards: number;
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

const longestExcerpt = 4000;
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

function candidateFor(house: string, source: string, item: Item, match: Matcher<Hit>): Candidate | undefined {
  const [titleTokens, textTokens] = [tokenize(item.title), tokenize(item.text)];
  const hits = [...match(titleTokens), ...match(textTokens)];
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
    terms: [...new Set(hits.map(({ term }) => term))],
    // A copy is often given a new title, which would outweigh a short text.
    signature: signatureOf(textTokens.length >= 30 ? textTokens : [...titleTokens, ...textTokens]),
    quoted,
  };
}

/** Joins the group of a near-copy, or starts one. Only a group's first card is indexed, so groups cannot drift. */
async function groupFor(draft: Draft, { id, signature }: Candidate): Promise<string> {
  const free: string[] = [];
  for (const band of bandsOf(signature)) {
    const first = await draft.get(bandTable, band);
    if (first === undefined) free.push(band);
    else if (areNearCopies(signature, (await draft.get(signatureTable, first)) ?? '')) return first;
  }
  draft.put(signatureTable, id, signature);
  for (const band of free) draft.put(bandTable, band, id);
  return id;
}

/** Cards, their indexes and their receipt land together, so a run that is killed leaves each item done or undone. */
function file(house: House, source: string, candidates: readonly Candidate[]): Promise<number> {
  return writeHouse(house, async (draft, [mandate]) => {
    const filed: Record<string, string> = {};
    for (const candidate of candidates) {
      const { id, questions, terms, quoted, origin } = candidate;
      if ((await placeOf(draft, id)) !== undefined) continue;
      const edits = origin && (await draft.get(originTable, origin));
      if (origin) draft.put(originTable, origin, id);
      const group = await groupFor(draft, candidate);
      const body = { id, house: house.name, seen: timestamp(draft.now), questions, terms, quoted, group, edits };
      filed[id] = hashCard(body);
      await addCard(draft, { ...body, hash: filed[id] });
    }
    const count = Object.keys(filed).length;
    if (count > 0) draft.append({ mandate: mandate.id, kind: 'cards', count }, { source, hashes: filed });
    return count;
  });
}

/** Makes a card of each item that matches a question and has none yet. `onMatch` hears of old cards too. */
export async function quarantine(
  house: House,
  questions: readonly Question[],
  { source, items }: { readonly source: string; readonly items: Iterable<Item> },
  onMatch?: (card: string) => void,
): Promise<Intake> {
  const match = compileMatcher(
    questions.flatMap(({ id, terms }) => terms.map((term): [string, Hit] => [term, { question: id, term }])),
  );
  const intake = { items: 0, matched: 0, cards: 0 };
  const waiting: Candidate[] = [];
  for (const item of items) {
    intake.items += 1;
    const candidate = candidateFor(house.name, source, item, match);
    if (!candidate) continue;
    intake.matched += 1;
    onMatch?.(candidate.id);
    if (waiting.push(candidate) === cardsPerCommit) intake.cards += await file(house, source, waiting.splice(0));
  }
  if (waiting.length > 0) intake.cards += await file(house, source, waiting);
  return intake;
}
