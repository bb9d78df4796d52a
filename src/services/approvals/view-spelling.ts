import { visible } from '../../core/operation/index.js';

const notAscii = /\P{ASCII}/u;
/** A JSON escape is matched first, so that the `n` of `\n` is not taken for a letter of the next word. */
const escapeOrWord = /\\u[0-9a-f]{4}|\\.|[\p{L}\p{M}\p{N}_.@\uff0e-]+/gu;
const words = /[\p{L}\p{M}\p{N}_.@\uff0e-]+/gu;
const address = /@|[^.][.\uff0e][^.]/u;
const latinLookAlike = /[\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Armenian}\p{sc=Cherokee}\p{sc=Coptic}\p{sc=Lisu}]/u;
const strayMarks = /^\p{M}|\p{M}{4}/u;
const urls = /\b(?:https?|wss?|ftp):\/\/[^\s"'<>`]+/giu;

function inAscii(text: string): string {
  return text.replace(/\P{ASCII}/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** Whether a reader could take the word for another. Ordinary prose, in any script, stays readable. */
function couldDeceive(word: string): boolean {
  if (!notAscii.test(word)) return false;
  const mixed = latinLookAlike.test(word) && /[\p{sc=Latin}\d]/u.test(word);
  return mixed || address.test(word) || strayMarks.test(word) || word.normalize('NFKC') !== word;
}

/**
 * JSON text with unseen characters and look-alike letters written as `\u{…}`. JSON has already doubled every
 * backslash of the value, so no two values are spelled alike.
 */
export function spell(json: string): string {
  return visible(json.replace(escapeOrWord, (word) => (couldDeceive(word) ? inAscii(word) : word)));
}

/**
 * One line of a command or a file as it was written, with no quotes. A tab is `⇥`, a carriage return `␍` and a space
 * at the end `␣`. Whatever could pass for one of those, or for an escape, is itself escaped.
 */
export function spellLine(line: string): string {
  const marked = line
    .replace(/\\(?=u\{)|[⇥␍␣]/g, (sign) => (sign === '\\' ? '\\u{5c}' : inAscii(sign)))
    .replace(words, (word) => (couldDeceive(word) ? inAscii(word) : word))
    .replace(/ $/, '␣')
    .replaceAll('\t', '⇥ ')
    .replaceAll('\r', '␍');
  return visible(marked);
}

/** The hosts that the URLs in a text lead to, as a URL parser reads them. */
export function hostsIn(text: string): string[] {
  return [...text.matchAll(urls)].flatMap(([url]) => URL.parse(url)?.host ?? []);
}

/** What a reader could miss in a text, even when all of it is in front of them. */
export function warningsAbout(text: string): string[] {
  const json = JSON.stringify(text);
  const warnings: string[] = [];
  const printed = text.replace(/\r?\n|\t/g, '');
  if (visible(printed) !== printed) warnings.push('Holds control or invisible characters, shown as escapes.');
  if (json.match(escapeOrWord)?.some(couldDeceive)) {
    warnings.push('Holds letters that can pass for others, shown as escapes.');
  } else if (notAscii.test(printed) && text.length <= 64 && !/\s/.test(text) && spell(json) === json) {
    warnings.push(`Not plain ASCII. It is spelled ${inAscii(json)}.`);
  }
  if (/[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u.test(text)) {
    warnings.push('Holds right-to-left writing, so its parts may be drawn in another order.');
  }
  for (const [written] of text.matchAll(urls)) {
    const url = URL.parse(written);
    const misleads = url && (url.host.includes('xn--') || !written.toLowerCase().includes(`://${url.hostname}`));
    if (url && (misleads || url.username)) warnings.push(`Leads to the host ${visible(url.host)}.`);
  }
  return [...new Set(warnings)];
}
