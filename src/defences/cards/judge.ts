import { ask, type Operation, quoted, type Verdict } from '../../core/operation/index.js';

export type CardUse = { readonly house: string; readonly cards: readonly string[]; readonly value: string };

/** One use is enough to ask, so the search ends once it has found so many. */
export const mostNamed = 5;

export function judge({ context }: Operation): Verdict | undefined {
  const uses = context.layers?.cards as readonly CardUse[] | undefined;
  if (!uses) return undefined;
  const found = uses.map(({ value, cards, house }) => `${quoted(value)} is on card ${cards.join(', ')} of ${house}`);
  if (uses.length >= mostNamed) found.push('further values may be');
  return ask('from_card', `${found.join('; ')}. A card only informs, so a person decides.`, { layer: 'cards' });
}
