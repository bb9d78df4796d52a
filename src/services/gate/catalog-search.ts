import MiniSearch from 'minisearch';
import { stemmer } from 'stemmer';
import type { Home } from '../home/open.js';
import { type Card, outsideText } from './card.js';
import type { House } from './house.js';
import { factsOf, titlesAgree } from './likeness.js';
import { compileMatcher, isWord, tokenize } from './matcher.js';
import { everyCard } from './records.js';

const kept = new WeakMap<Home, Map<string, MiniSearch<Card>>>();

function newIndex(): MiniSearch<Card> {
  return new MiniSearch<Card>({
    fields: ['title', 'text'],
    extractField: (card, field) =>
      field === 'id' ? card.id : field === 'title' ? card.quoted.title : `${card.id} ${outsideText(card)}`,
    tokenize: (text) => tokenize(text).filter(isWord),
    processTerm: (word) => (/^[a-z]+$/.test(word) ? stemmer(word) : word),
    searchOptions: { combineWith: 'AND', boost: { title: 2 } },
    autoVacuum: false,
  });
}

/** A card's text never changes, so the index only gains. What has left the catalog is dropped from the results. */
function indexOf({ home, name }: House, cards: readonly Card[]): MiniSearch<Card> {
  const indexes = kept.get(home) ?? new Map<string, MiniSearch<Card>>();
  const index = indexes.get(name) ?? newIndex();
  kept.set(home, indexes.set(name, index));
  index.addAll(cards.filter(({ id }) => !index.has(id)));
  return index;
}

/** `cards` has the latest first, and so do those that rank alike. */
function ranked(house: House, cards: readonly Card[], query: string): readonly Card[] {
  const words = query.split(/\s+/).map((word) => [word, tokenize(word).filter(isWord).length] as const);
  if (words.every(([, parts]) => parts === 0)) return cards;
  const scores = new Map(
    indexOf(house, cards)
      .search(query)
      .map(({ id, score }) => [id as string, score]),
  );
  // An identifier such as CVE-2024-1, or a word of Chinese, means its parts in their order.
  const whole = new Set(words.flatMap(([word, parts]) => (parts > 1 && !/^[a-z'-]+$/i.test(word) ? word : [])));
  const match = compileMatcher([...whole].map((word) => [word, word]));
  return cards
    .filter(
      (card) => scores.has(card.id) && (whole.size === 0 || match(tokenize(outsideText(card))).size === whole.size),
    )
    .sort((a, b) => (scores.get(b.id) ?? 0) - (scores.get(a.id) ?? 0));
}

/** One card stands for its near-copies and its other revisions, and names them. */
export function foldAlike(cards: Iterable<Card>): Card[] {
  const shown: (Card & { folded: string[] })[] = [];
  const [byItem, byText] = [new Map<string, (typeof shown)[number]>(), new Map<string, typeof shown>()];
  for (const card of cards) {
    // A group that an earlier release made may hold cards that differ in their facts.
    const [item, text] = [card.first ?? card.id, `${card.group} ${factsOf(card.quoted.excerpt)}`];
    const alike = byText.get(text) ?? [];
    const earlier = byItem.get(item) ?? alike.find(({ quoted }) => titlesAgree(quoted.title, card.quoted.title));
    const standing = earlier ?? { ...card, folded: [] };
    if (earlier) earlier.folded.push(card.id);
    else for (const list of [shown, alike]) list.push(standing);
    byItem.set(item, standing);
    byText.set(text, alike);
  }
  return shown;
}

/** The promoted cards that hold every word of the query in some form, the best first. With no words, the latest. */
export async function searchCatalog(house: House, query: string, most: number): Promise<Card[]> {
  const cards: Card[] = [];
  for await (const card of everyCard(house, 'catalog')) cards.push(card);
  const found = ranked(house, cards.reverse(), query);
  const matching = new Set(found);
  // Of one item's revisions, the latest that matches takes the place of the best.
  const latest = new Map(
    cards
      .filter((card) => matching.has(card))
      .reverse()
      .map((card) => [card.first ?? card.id, card]),
  );
  return foldAlike(new Set(found.flatMap((card) => [latest.get(card.first ?? card.id) ?? card, card]))).slice(0, most);
}
