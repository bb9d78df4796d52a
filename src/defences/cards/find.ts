import type { Outside } from '../../core/index.js';
import { type Operation, textsIn } from '../../core/operation/index.js';
import { type CardUse, mostNamed } from './judge.js';
import { cardsWith, housePrefix } from './records.js';
import { referencesUsed } from './references.js';

/** An approver is shown so much of a word. All of it stands in the arguments. */
const longestShown = 4096;

/** The links and paths of an operation that stand on cards in these logs. */
export async function findCardUses(
  { read, timeLeft }: Outside,
  logs: readonly string[],
  operation: Operation,
): Promise<CardUse[]> {
  const { cwd = process.cwd(), input, env } = operation.context;
  const used = new Map<string, string>();
  for (const text of textsIn([operation.args, input, env], true)) {
    for (const [reference, word] of referencesUsed(text, cwd)) {
      timeLeft();
      used.set(reference, word.slice(0, longestShown));
    }
  }
  const uses = new Map<string, CardUse>();
  for (const log of used.size > 0 ? logs : []) {
    await read(async (view) => {
      for (const [reference, value] of used) {
        timeLeft();
        const cards = uses.size < mostNamed ? await cardsWith(view, reference) : [];
        if (cards.length > 0) uses.set(`${log} ${value}`, { house: log.slice(housePrefix.length), cards, value });
      }
    }, log);
  }
  return [...uses.values()];
}
