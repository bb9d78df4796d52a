import type { Draft, View } from '../../core/index.js';
import { InputError, quoted } from '../../core/operation/index.js';
import { table } from '../../core/pure.js';
import { indexReferences } from '../../defences/cards/records.js';
import { referencesOn } from '../../defences/cards/references.js';
import { type Card, outsideText } from './card.js';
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
  draft.apply(indexReferences(card.id, referencesOn(outsideText(card), false)));
}

export async function replaceCard(draft: Draft, card: Card): Promise<void> {
  const place = (await placeOf(draft, card.id)) as string;
  draft.put(cardTable, place, card);
  if (card.review?.grade === 'promoted') draft.put(catalogTable, place, card);
  else draft.delete(catalogTable, place);
  if (card.delivered) draft.apply(indexReferences(card.id, referencesOn(outsideText(card), true)));
}

/** All cards, or only the promoted ones, oldest first and a page at a time. */
export async function* readCards(house: House, shelf: 'card' | 'catalog' = 'card'): AsyncGenerator<Card> {
  let after: string | undefined;
  do {
    const page = await readHouse(house, [], (view) =>
      view.list(shelf === 'card' ? cardTable : catalogTable, { after, limit: pageSize }),
    );
    for (const { value } of page) yield value;
    after = page[pageSize - 1]?.key;
  } while (after !== undefined);
}

/** Ids are derived from the house's name too, so one id is in one house at most. */
export async function findCard(houses: readonly House[], id: string): Promise<{ house: House; card: Card }> {
  for (const house of houses) {
    const card = await readHouse(house, undefined, (view) => getCard(view, id.trim().toLowerCase()));
    if (card) return { house, card };
  }
  throw new InputError(`There is no card ${quoted(id)}. \`mandate gate cards --house NAME\` lists them.`);
}
