import type { Defence, Outside } from '../../core/index.js';
import { type Mandate, putRow } from '../../core/pure.js';
import type { Found } from './find.js';
import { judge } from './judge.js';
import { cardsWith, exposureTable, housePrefix } from './records.js';

// The root of a chain stands for all of it. The gate's own mandates fetch sources that their cards name.
const appliesTo = ({ name, gate_house }: Mandate): boolean => gate_house === undefined && !name.includes('/');

const houseLogs = new WeakMap<object, Promise<string[]>>();

/** Both defences of one attempt share the look-up. */
function housesOf(outside: Outside): Promise<string[]> {
  if (!houseLogs.has(outside)) houseLogs.set(outside, outside.logs(housePrefix));
  return houseLogs.get(outside) as Promise<string[]>;
}

/** It objects to nothing. It runs before provenance and the cards, and tells them which links are only cited. */
export const citations: Defence = {
  name: 'citations',
  appliesTo,
  call: {
    async observe(operation, { mandate }, outside) {
      const houses = await housesOf(outside);
      const cited: string[] = [];
      for (const link of houses.length > 0 ? (await import('./citations.js')).mightCite(mandate, operation) : []) {
        outside.timeLeft();
        const holders = await Promise.all(
          houses.map((log) => outside.read((view) => cardsWith(view, `cite ${link}`), log)),
        );
        if (holders.flat().length > 0) cited.push(link);
      }
      return { found: undefined, context: cited.length > 0 ? cited : undefined };
    },
  },
};

/**
 * A card can reach an agent by routes that the guard never sees, such as an exported catalog. So this holds for every
 * session and every house of the home, whatever the mandate says about provenance.
 */
export const cards: Defence = {
  name: 'cards',
  appliesTo,
  call: {
    async observe(operation, { mandate }, outside) {
      const houses = await housesOf(outside);
      if (houses.length === 0) return { found: [] };
      const { uses, opened } = await (await import('./find.js')).findCardUses(outside, houses, operation, mandate);
      return { found: opened, context: uses.length > 0 ? uses : undefined };
    },
    judge,
    record: ({ found }) => (found as Found['opened']).map((log) => putRow(exposureTable, log, 'opened')),
  },
};
