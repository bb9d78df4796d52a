import { closest, distance } from 'fastest-levenshtein';
import { folded } from '../../core/operation/index.js';

const letters = (word: string): string => [...word].sort().join('');

/** The known word that this one is a slip of the hand away from. A word that only looks alike would mislead. */
export function closeMatch(written: string, known: readonly string[]): string | undefined {
  const word = folded(written.slice(0, 64));
  const near = known.filter((one) => {
    const slips = distance(word, one);
    const isSwap = slips === 2 && letters(word) === letters(one);
    return slips <= (one.length > 8 ? 2 : 1) || isSwap || (word.length > 3 && one.startsWith(word));
  });
  return near.length > 0 ? closest(word, near) : undefined;
}
