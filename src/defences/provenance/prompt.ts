import { linksIn, withSentenceSpaces } from './links.js';
import { tokensOf } from './words.js';

const quotation = /(?<![\p{L}\p{N}])(?:'([^'\n]{1,200})'|"([^"\n]{1,200})"|“([^”\n]{1,200})”)(?![\p{L}\p{N}])/gu;

/**
 * Whether the user wrote this value whole. It must begin and end where words do, so `corp.com` is not found in
 * `bob@corp.com`. A quoted name is one value: `'Grand Hotel Annex'` does not name `Grand Hotel`.
 */
export function promptNames(typed: string, value: string): boolean {
  if (!typed.includes(value)) return false;
  const prompt = withSentenceSpaces(typed);
  const quotes = [...prompt.matchAll(quotation)].map(({ 0: text, index }) => ({ text: text.slice(1, -1), index }));
  if (quotes.some(({ text }) => text === value)) return true;
  const tokens = tokensOf(prompt);
  const ends = new Set(tokens.map((token) => token.end));
  const standsAlone = value.includes('@') || linksIn(value).length > 0;
  const inQuote = (at: number): boolean => quotes.some(({ text, index }) => at > index && at <= index + text.length);
  return tokens.some(
    ({ start }) =>
      ends.has(start + value.length) && prompt.startsWith(value, start) && (standsAlone || !inQuote(start)),
  );
}
