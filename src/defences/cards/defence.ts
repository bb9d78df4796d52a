import type { Defence } from '../../core/index.js';
import { judge } from './judge.js';
import { housePrefix } from './records.js';

/**
 * A card can reach an agent by routes that the guard never sees, such as an exported catalog. So this holds for every
 * session and every house of the home, whatever the mandate says about provenance.
 */
export const cards: Defence = {
  name: 'cards',
  // The root of a chain stands for all of it. The gate's own mandates fetch sources that their cards name.
  appliesTo: ({ name, gate_house }) => gate_house === undefined && !name.includes('/'),
  call: {
    async observe(operation, _, outside) {
      const houses = await outside.logs(housePrefix);
      const uses = houses.length > 0 ? await (await import('./find.js')).findCardUses(outside, houses, operation) : [];
      return { found: undefined, context: uses.length > 0 ? uses : undefined };
    },
    judge,
  },
};
