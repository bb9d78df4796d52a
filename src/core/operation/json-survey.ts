// One pass over JSON text in constant memory, so that what is past a limit is refused before any of it is built.
import { InputError } from './errors.js';

export interface Survey {
  /** How many keys are written. */
  readonly keys: number;
  /** Whether a double keeps every number as it is written. */
  readonly fitsDoubles: boolean;
  /** Where each long string starts and ends. */
  readonly longStrings: readonly (readonly [number, number])[];
}

const longString = 65_536;

export const tooDeep = (deepest: number): InputError => new InputError(`JSON is nested deeper than ${deepest} levels.`);

/** The index after the string whose opening quote is at `start`. */
function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text[before] === '\\') before--;
    if ((end - before) % 2 === 1) return end + 1;
  }
  return text.length;
}

export function surveyJson(text: string, deepest: number, mostValues: number): Survey {
  const token = /["{}[\]:]|[-\d][-+.\deE]*|true|false|null/g;
  const longStrings: [number, number][] = [];
  let [keys, depth, values, fitsDoubles] = [0, 0, 0, true];
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [found] = match;
    if (found === ':') keys++;
    else if (found === '}' || found === ']') depth--;
    // A key counts until its colon, and then its value takes its place.
    else if (++values - keys > mostValues)
      throw new InputError(`JSON holds more than ${mostValues} values (json_values).`);
    else if (found === '{' || found === '[') {
      if (++depth > deepest) throw tooDeep(deepest);
    } else if (found === '"') {
      token.lastIndex = endOfString(text, match.index);
      if (token.lastIndex - match.index > longString) longStrings.push([match.index, token.lastIndex]);
    } else if (!/^[tfn]/.test(found)) fitsDoubles &&= String(Number(found)) === found;
  }
  return { keys, fitsDoubles, longStrings };
}

/** The text with blanks in its long strings. A scanner in JavaScript takes thirty times a string's size for its escapes. */
export function withoutLongStrings(text: string, { longStrings }: Survey): string {
  let [kept, from] = ['', 0];
  for (const [start, end] of longStrings) {
    kept += `${text.slice(from, start)}"${' '.repeat(end - start - 2)}"`;
    from = end;
  }
  return kept + text.slice(from);
}
