import { ExactNumber } from '../../core/operation/json.js';

/** A stretch of text between spaces, without the punctuation that a sentence puts around it. */
export interface Token {
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

const opening = new Set("([{'‘“«*_");
const closing = new Set(".,;:!?)]}'’”»*_");

export function tokensOf(text: string): Token[] {
  const tokens: Token[] = [];
  // A Markdown link has no space between its label and its target.
  for (const match of text.replaceAll('](', '  ').matchAll(/[^\s<>"`]+/g)) {
    let start = match.index;
    let end = start + match[0].length;
    while (start < end && opening.has(text.charAt(start))) start++;
    while (start < end && closing.has(text.charAt(end - 1))) end--;
    if (start < end) tokens.push({ text: text.slice(start, end), start, end });
  }
  return tokens;
}

/** Runs of letters and digits in one spelling. Escapes such as `\n`, left by a serializer, part words too. */
export function wordsOf(text: string): string[] {
  const plain = text.replace(/\\[nrt]/g, ' ').normalize('NFKC');
  return plain.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** Every string and number in a value, in order, with object keys when asked. Cycles and depth do no harm. */
export function* textsIn(value: unknown, withKeys = false): Generator<string> {
  const seen = new Set<object>();
  const open: Iterator<unknown>[] = [[value].values()];
  for (let top = open.at(-1); top; top = open.at(-1)) {
    const { done, value: next } = top.next();
    if (done) open.pop();
    else if (typeof next === 'string') yield next;
    else if (typeof next === 'number' || next instanceof ExactNumber) yield String(next);
    else if (typeof next === 'object' && next !== null && !ArrayBuffer.isView(next) && !seen.has(next)) {
      seen.add(next);
      open.push((withKeys && !Array.isArray(next) ? Object.entries(next).flat() : Object.values(next)).values());
    }
  }
}
