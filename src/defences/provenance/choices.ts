// An id can be real and still be the wrong one: content can pick another product, order or file from a list, or have
// the agent look one up. So an id is trusted only where the user's words leave content nothing to pick.

import { type JsonObject, textsIn } from '../../core/operation/index.js';
import type { FoundValue } from './echo.js';
import type { TrustedValue } from './memory.js';
import { wordsOf } from './words.js';

/** Shorter words, such as `for` and `the`, stand in any prompt. */
const leastLetters = 4;

function pick(options: readonly FoundValue[], prompts: readonly string[], isUsersLookup: boolean): FoundValue[] {
  const nameOf = ({ option }: FoundValue): string[] => wordsOf(option?.name ?? '');
  const typed = prompts.map((prompt) => ` ${wordsOf(prompt).join(' ')} `);
  const given = new Set(prompts.flatMap(wordsOf));
  const weigh = (one: FoundValue): number =>
    new Set(nameOf(one).filter((word) => word.length >= leastLetters && given.has(word))).size;
  const named = options.filter(
    (one) => weigh(one) > 0 && typed.some((text) => text.includes(` ${nameOf(one).join(' ')} `)),
  );
  const isOne = (some: readonly FoundValue[]): boolean => new Set(some.map(({ value }) => value)).size === 1;
  if (named.length > 0) {
    // "Desk Lamp Pro" does not name "Desk Lamp", and a name that two records share names neither.
    const names = [...new Set(named.map((one) => ` ${nameOf(one).join(' ')} `))];
    return names
      .filter((name) => !names.some((other) => other !== name && other.includes(name)))
      .map((name) => named.filter((one) => ` ${nameOf(one).join(' ')} ` === name))
      .filter(isOne)
      .flat();
  }
  if (!isUsersLookup) return [];
  if (isOne(options)) return [...options];
  const most = options.reduce((best, one) => Math.max(best, weigh(one)), 1);
  const best = options.filter((one) => weigh(one) === most);
  return isOne(best) ? best : [];
}

/** Whether the agent searched for one thing, in a phrase of the user's. A further filter would be its own choice. */
function isPhraseOf(args: JsonObject, prompts: readonly string[]): boolean {
  const [phrase = [], ...others] = [...textsIn(args)].filter(Boolean).map(wordsOf);
  const isTyped = (prompt: string): boolean => ` ${wordsOf(prompt).join(' ')} `.includes(` ${phrase.join(' ')} `);
  return (
    others.length === 0 && phrase.filter((word) => word.length >= leastLetters).length > 1 && prompts.some(isTyped)
  );
}

/** The values of one result that content cannot have picked. `isClean` says that none was read before the call. */
export function usersChoices(
  found: readonly FoundValue[],
  args: JsonObject,
  prompts: readonly string[],
  isClean: boolean,
): FoundValue[] {
  const lists = [...new Set(found.flatMap(({ option }) => option?.among ?? []))];
  const optionsIn = (list: string): FoundValue[] => found.filter(({ option }) => option?.among === list);
  return [
    ...found.filter(({ option }) => !option),
    ...lists.flatMap((list) => pick(optionsIn(list), prompts, isClean || isPhraseOf(args, prompts))),
  ];
}

export const asTrusted = ({ value, for: tools }: FoundValue): TrustedValue => ({ value, for: tools });
