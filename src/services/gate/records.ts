import type { Draft, View } from '../../core/index.js';
import { InputError, quoted } from '../../core/operation/index.js';
import { table } from '../../core/pure.js';
import {
  forgetReferences,
  forgetUnread,
  indexReferences,
  indexUnread,
  noteListed,
} from '../../defences/cards/records.js';
import { referencesOn, referencesUsed } from '../../defences/cards/references.js';
import { type Card, gradeOf, outsideText, type Revision } from './card.js';
import { type House, houseTable, readHouse } from './house.js';

// A card is stored under its place in line, so that new cards go to the end of the table and are listed in order.

const pageSize = 500;

const places = table<string>({ name: 'card-place', retention: 'for ever' });
export const cardTable = table<Card>({ name: 'card', retention: 'for ever' });
export const catalogTable = table<Card>({ name: 'catalog', retention: 'while the card is promoted' });

export function placeOf(view: View, id: string): Promise<string | undefined> {
  return view.get(places, id);
}

export async function getCard(view: View, id: string): Promise<Card | undefined> {
  const place = await placeOf(view, id);
  return place === undefined ? undefined : view.get(cardTable, place);
}

export async function addCard(draft: Draft, card: Card): Promise<void> {
  const count = Number((await draft.get(houseTable, 'cards')) ?? 0);
  const place = String(count).padStart(10, '0');
  draft.put(houseTable, 'cards', count + 1);
  draft.put(places, card.id, place);
  draft.put(cardTable, place, card);
  draft.apply(
    indexUnread(card.id, place, referencesOn(outsideText(card), false), referencesOn(card.quoted.link, false)),
  );
}

/** An agent that opens a source reads what its cards quote. */
export function noteSource(draft: Draft, source: string): void {
  const [own] = referencesUsed(source, '/');
  if (own) draft.apply(indexUnread('', 'source', [own[0]], new Set([own[0]])));
}

export async function replaceCard(draft: Draft, card: Card): Promise<void> {
  const place = (await placeOf(draft, card.id)) as string;
  draft.put(cardTable, place, card);
  if (card.review?.grade === 'promoted') draft.put(catalogTable, place, card);
  else draft.delete(catalogTable, place);
  const [text, citation] = [outsideText(card), [`cite ${card.quoted.link}`]];
  draft.apply((gradeOf(card) === 'promoted' ? indexReferences : forgetReferences)(card.id, citation));
  const page = card.quoted.link === card.quoted.source ? [`page ${card.quoted.link}`] : [];
  if (card.delivered) draft.apply(indexReferences(card.id, [...referencesOn(text, true), ...page]));
  else if (gradeOf(card) === 'dismissed') {
    // Otherwise any feed could make agents ask about an everyday link for good.
    const references = referencesOn(text, false);
    draft.apply([...forgetUnread(place, references), ...forgetReferences(card.id, references)]);
  }
}

/** Notes that a program is given a card, and so that an agent may read it. It only tightens, so a frozen house takes it too. */
export function handOut(house: House, id: string): Promise<void> {
  return house.home.journal(house.mandate).write(async (draft) => {
    const place = (await placeOf(draft, id)) ?? '';
    draft.apply(await noteListed(draft, place));
  });
}

/** Every revision of all cards, or only the promoted ones, oldest first and a page at a time. */
export async function* everyCard(
  house: House,
  shelf: 'card' | 'catalog' = 'card',
  toProgram = false,
): AsyncGenerator<Card> {
  let after: string | undefined;
  do {
    const page = await readHouse(house, [], (view) =>
      view.list(shelf === 'card' ? cardTable : catalogTable, { after, limit: pageSize }),
    );
    const last = page.at(-1);
    if (last && toProgram) await handOut(house, last.value.id);
    for (const { value } of page) yield value;
    after = page[pageSize - 1]?.key;
  } while (after !== undefined);
}

/** The earlier revisions of a card, latest first. */
async function revisionsOf(view: View, card: Card): Promise<Revision[]> {
  const revisions: Revision[] = [];
  for (let one: Card | undefined = card; one?.first && one.edits; ) {
    one = await getCard(view, one.edits);
    if (one) revisions.push({ id: one.id, seen: one.seen, grade: gradeOf(one) });
  }
  return revisions;
}

/** One card for each item, as it is now. With `catalog`, the promoted cards, whatever has become of their items. */
export async function* listCards(house: House, shelf: 'card' | 'catalog', toProgram: boolean): AsyncGenerator<Card> {
  for await (const card of everyCard(house, shelf, toProgram && shelf === 'card')) {
    if (card.revised && shelf === 'card') continue;
    yield card.first ? { ...card, revisions: await readHouse(house, [], (view) => revisionsOf(view, card)) } : card;
  }
}

export const readCards = (house: House, shelf: 'card' | 'catalog' = 'card'): AsyncGenerator<Card> =>
  listCards(house, shelf, true);

/** Ids are derived from the house's name too, so one id is in one house at most. */
export async function findCard(houses: readonly House[], id: string): Promise<{ house: House; card: Card }> {
  for (const house of houses) {
    const card = await readHouse(house, undefined, (view) => getCard(view, id.trim().toLowerCase()));
    if (card) return { house, card };
  }
  throw new InputError(`There is no card ${quoted(id)}. \`mandate gate cards --house NAME\` lists them.`);
}
