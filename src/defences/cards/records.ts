import type { View } from '../../core/index.js';
import { deleteRow, putRow, sha256Hex, table, type Write } from '../../core/pure.js';

/** A house keeps its cards in the log of the mandate whose name is this prefix and the house's name. */
export const housePrefix = 'gate-';

const prefixOf = (reference: string): string => sha256Hex(reference).slice(0, 20);

/** Of the cards that agents were given. */
const referenceTable = table<string>({ name: 'card-reference', retention: 'as long as its card' });

/** Of all cards, by their place in line. `isPost` marks the address of the item itself, or of its source. */
const unreadTable = table<{ readonly card: string; readonly isPost?: true }>({
  name: 'card-unread',
  retention: 'until its card is dismissed',
});

/** In a house: the place of the last card that a program has listed. In an agent's log: the houses whose posts it has opened. */
export const exposureTable = table<string>({ name: 'card-exposure', retention: 'for ever' });

export function indexReferences(card: string, references: Iterable<string>): Write[] {
  return Array.from(references, (reference) => putRow(referenceTable, prefixOf(reference) + card, card));
}

export function forgetReferences(card: string, references: Iterable<string>): Write[] {
  return Array.from(references, (reference) => deleteRow(referenceTable, prefixOf(reference) + card));
}

export function indexUnread(
  card: string,
  place: string,
  references: Iterable<string>,
  posts: ReadonlySet<string>,
): Write[] {
  return Array.from(references, (reference) =>
    putRow(unreadTable, prefixOf(reference) + place, posts.has(reference) ? { card, isPost: true } : { card }),
  );
}

export function forgetUnread(place: string, references: Iterable<string>): Write[] {
  return Array.from(references, (reference) => deleteRow(unreadTable, prefixOf(reference) + place));
}

const rangeOf = (reference: string) => ({ after: prefixOf(reference), before: `${prefixOf(reference)}~`, limit: 3 });

/** A few of the cards that hold a reference, among those that agents were given. */
export async function cardsWith(view: View, reference: string): Promise<string[]> {
  return (await view.list(referenceTable, rangeOf(reference))).map(({ value }) => value);
}

/** The earliest few among all cards. */
export async function unreadWith(view: View, reference: string) {
  return (await view.list(unreadTable, rangeOf(reference))).map(({ key, value }) => ({
    ...value,
    place: key.slice(20),
  }));
}

/** A program was given the cards up to this place. */
export async function noteListed(view: View, place: string): Promise<Write[]> {
  return place > ((await view.get(exposureTable, 'listed')) ?? '') ? [putRow(exposureTable, 'listed', place)] : [];
}
