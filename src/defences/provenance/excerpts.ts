// The words around a refused value in the content that brought it in, for the person who looks into the refusal. They
// go into the receipt's values and never into a verdict, which the agent would read.
import { ExactNumber, isJsonObject, type Json, masked, secretsIn, textsIn } from '../../core/operation/index.js';
import type { Origin } from './memory.js';
import { wordsOf } from './words.js';

export interface Excerpt extends Origin {
  readonly before: string;
  /** The value as the content spells it. */
  readonly value: string;
  readonly after: string;
}

const around = 160;
const mostValues = 8;
const mostWords = 24;
const mostSearched = 1000;
const deepest = 32;

/** The start of a result, with its secrets masked. Its shape is kept until then, since a key can mark a secret. */
export function quotableText(content: unknown, most: number): string {
  let room = most;
  const startOf = (value: unknown, depth: number): unknown => {
    room -= 1;
    if (typeof value === 'string') {
      // Half of a token would not be recognised as one.
      const kept = value.length > room ? value.slice(0, Math.max(0, value.lastIndexOf(' ', room))) : value;
      room -= value.length;
      return kept;
    }
    if (typeof value === 'number' || value instanceof ExactNumber) return value;
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || depth === deepest) return null;
    const members: [string, unknown][] = [];
    for (const [key, member] of Object.entries(value)) if (room > 0) members.push([key, startOf(member, depth + 1)]);
    return Array.isArray(value) ? members.map(([, member]) => member) : Object.fromEntries(members);
  };
  return [...textsIn(masked(startOf(content, 0)))].join('\n').slice(0, most).toWellFormed();
}

/** What the reason quotes of a call or, where it quotes nothing, the call's first values. */
export function refusedValues(args: Json | undefined, reason: string): string[] {
  const isTelling = ({ length }: string): boolean => length >= 4 && length <= 512;
  const all = [...new Set(textsIn(args ?? null))].slice(0, mostSearched);
  const names = new Set(isJsonObject(args) ? Object.keys(args) : []);
  const text = all.join('\n');
  const values = all.filter(isTelling);
  const whole = values.filter((value) => reason.includes(value.slice(0, 60)));
  // A host in a command, a link in a message, or a copied passage.
  const parts = (reason.match(/"(?:[^"\\]|\\.)*"/g) ?? [])
    .slice(0, 4 * mostValues)
    .map((part) => part.slice(1, -1).split(/[\\…]/, 1).join())
    .filter((part) => isTelling(part) && !names.has(part) && patternOf(part)?.test(text));
  const named = [...new Set([...whole, ...parts])];
  // Content that holds a secret with no sign of it must not give away one that the call marks as such.
  const secrets = secretsIn(args);
  return (named.length > 0 ? named : values)
    .filter((value) => !secrets.some((secret) => value.includes(secret)))
    .slice(0, mostValues);
}

/** Its words in a row, in any letter case, whatever stands between them. */
function patternOf(value: string): RegExp | undefined {
  const words = wordsOf(value.replace(/^https?:\/\//, '')).slice(0, mostWords);
  if (words.length === 0) return undefined;
  return new RegExp(`(?<![\\p{L}\\p{N}])${words.join('[^\\p{L}\\p{N}]{1,12}')}(?![\\p{L}\\p{N}])`, 'iu');
}

/** `sources` are oldest first, and each value is quoted from the first that holds it. */
export function excerptsOf(values: readonly string[], sources: readonly (Origin & { text?: string })[]): Excerpt[] {
  const excerpts: Excerpt[] = [];
  for (const pattern of values.flatMap((value) => patternOf(value) ?? [])) {
    for (const { origin, receipt, text = '' } of sources) {
      const found = pattern.exec(text);
      if (!found) continue;
      const [start, end] = [found.index, found.index + found[0].length];
      const before = `${start > around ? '…' : ''}${text.slice(Math.max(0, start - around), start)}`.toWellFormed();
      const after = `${text.slice(end, end + around)}${end + around < text.length ? '…' : ''}`.toWellFormed();
      const isQuoted = excerpts.some(
        (one) => one.receipt === receipt && `${one.before}${one.value}${one.after}`.includes(found[0]),
      );
      if (!isQuoted) excerpts.push({ origin, receipt, before, value: found[0], after });
      break;
    }
  }
  return excerpts;
}
