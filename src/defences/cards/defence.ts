import type { Layer } from '../../core/call/defence.js';
import { quoted } from '../../core/operation/text.js';
import { ask } from '../../core/operation/verdict.js';
import type { CardUse } from './find.js';
import { housePrefix } from './records.js';

/**
 * A card can reach an agent by routes that the guard never sees, such as an exported catalog. So this holds for every
 * session and every house of the home, whatever the mandate says about provenance.
 */
const cards: Layer = {
  name: 'cards',
  // The root of a chain stands for all of it. The gate's own mandates fetch sources that their cards name.
  appliesTo: ({ name, gate_house }) => gate_house === undefined && !name.includes('/'),

  async resolve(operation, { home }) {
    const houses = await home.store.logs(housePrefix);
    if (houses.length === 0) return undefined;
    const uses = await (await import('./find.js')).findCardUses(home, houses, operation);
    return uses.length > 0 ? { context: uses } : undefined;
  },

  async review({ context }) {
    const uses = context.layers?.cards as readonly CardUse[] | undefined;
    if (!uses) return undefined;
    const found = uses.map(({ value, cards, house }) => `${quoted(value)} is on card ${cards.join(', ')} of ${house}`);
    return ask('from_card', `${found.join('; ')}. A card only informs, so a person decides.`, { layer: 'cards' });
  },
};

export const cardsLayers: readonly Layer[] = [cards];
