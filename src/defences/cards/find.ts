import type { Home } from '../../core/journal/home.js';
import type { Operation } from '../../core/operation/operation.js';
import { textsIn } from '../../core/operation/texts.js';
import { cardsWith, housePrefix } from './records.js';
import { referencesUsed } from './references.js';

export type CardUse = { readonly house: string; readonly cards: readonly string[]; readonly value: string };

const mostNamed = 5;

/** The links and paths of an operation that stand on cards in these logs. */
export async function findCardUses(home: Home, logs: readonly string[], operation: Operation): Promise<CardUse[]> {
  const { cwd = process.cwd(), input, env } = operation.context;
  const used = new Map<string, string>();
  for (const text of textsIn([operation.args, input, env], true)) {
    for (const [reference, word] of referencesUsed(text, cwd)) used.set(reference, word);
  }
  const uses = new Map<string, CardUse>();
  for (const log of used.size > 0 ? logs : []) {
    await home.journal(log).read(async (view) => {
      for (const [reference, value] of used) {
        const cards = uses.size < mostNamed ? await cardsWith(view, reference) : [];
        if (cards.length > 0) uses.set(`${log} ${value}`, { house: log.slice(housePrefix.length), cards, value });
      }
    });
  }
  return [...uses.values()];
}
