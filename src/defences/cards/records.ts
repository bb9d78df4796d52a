import type { View } from '../../core/index.js';
import { deleteRow, putRow, sha256Hex, table, type Write } from '../../core/pure.js';

/** A house keeps its cards in the log of the mandate whose name is this prefix and the house's name. */
export const housePrefix = 'gate-';

const prefixOf = (reference: string): string => sha256Hex(reference).slice(0, 20);

const referenceTable = table<string>({ name: 'card-reference', retention: 'as long as its card' });

export function indexReferences(card: string, references: Iterable<string>): Write[] {
  return Array.from(references, (reference) => putRow(referenceTable, prefixOf(reference) + card, card));
}

export function forgetReferences(card: string, references: Iterable<string>): Write[] {
  return Array.from(references, (reference) => deleteRow(referenceTable, prefixOf(reference) + card));
}

/** A few of the cards that hold a reference. */
export async function cardsWith(view: View, reference: string): Promise<string[]> {
  const prefix = prefixOf(reference);
  return (await view.list(referenceTable, { after: prefix, before: `${prefix}~`, limit: 3 })).map(({ value }) => value);
}
