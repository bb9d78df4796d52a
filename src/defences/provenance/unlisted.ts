// A list of destinations that misses one must not leave it free. These guesses can only add a question.
import { distance } from 'fastest-levenshtein';
import { isJsonList, isJsonObject, type Json, type JsonObject, textsIn } from '../../core/operation/index.js';
import { namesProse, namesRecipient, namesSender } from './names.js';

/** A mail address, a phone number, an IBAN or an account on a chain. */
const address = /[^\s@]@[^\s@]|^\+\d{7,15}$|^[A-Z]{2}\d\d[A-Z\d]{11,30}$|^0x[\da-fA-F]{40}$/;
const dateLike = /^\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?$/;
/** Room for a name beside each address. With more words it is prose that mentions one. */
const mostWordsEach = 5;

function holdsAddresses(text: string): boolean {
  const words = text.split(/[\s,;]+/);
  const found = words.filter((word) => address.test(word)).length;
  return found > 0 && words.length <= found * mostWordsEach;
}

const isTypoOf = (listed: string, path: string): boolean =>
  Math.abs(listed.length - path.length) <= 2 && distance(listed, path) <= Math.min(2, Math.floor(listed.length / 4));

/** The values outside the listed destinations that, by their name or their form, pick a recipient too. */
export function unlistedDestinations(args: JsonObject, listed: readonly string[]): { argument: string; value: Json }[] {
  const found: { argument: string; value: Json }[] = [];
  const walk = (value: Json, argument: string, isNamed: boolean): void => {
    if (listed.includes(argument)) return;
    if (isJsonList(value)) for (const element of value) walk(element, argument, isNamed);
    else if (isJsonObject(value)) {
      for (const [key, member] of Object.entries(value)) {
        const path = argument ? `${argument}.${key}` : key;
        if (holdsAddresses(key) && !listed.includes(path)) found.push({ argument: path, value: key });
        if (namesSender(key)) continue;
        // Beside a listed `to.email`, a `to.name` picks nobody.
        const holdsListed = listed.some((one) => one.startsWith(`${path}.`));
        const picks = isNamed || namesRecipient(key) || listed.some((one) => isTypoOf(one, path));
        walk(member, path, picks && !holdsListed);
      }
    } else {
      const [text] = textsIn(value);
      if (text && (isNamed ? !dateLike.test(text) : !namesProse(argument) && holdsAddresses(text)))
        found.push({ argument, value });
    }
  };
  walk(args, '', false);
  return found;
}
