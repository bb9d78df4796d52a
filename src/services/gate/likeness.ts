// MinHash over pairs of words. Texts that share most of their pairs agree in most places of their signatures.
import { isWord } from './matcher.js';

const places = 48;
const bands = 6;
const placesPerBand = 3;
const leastAgreement = 0.6;

function hashText(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at += 1) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

function mix(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** Four hexadecimal digits a place. */
export function signatureOf(tokens: readonly string[]): string {
  const words = tokens.filter(isWord);
  const least = new Uint32Array(places).fill(0xffffffff);
  for (let at = 0; at < Math.max(words.length - 1, 1); at += 1) {
    const pair = hashText(`${words[at]} ${words[at + 1]}`);
    for (let place = 0; place < places; place += 1) {
      least[place] = Math.min(least[place] ?? 0, mix(pair + Math.imul(place, 0x9e3779b9)));
    }
  }
  return Buffer.from(Uint16Array.from(least).buffer).toString('hex');
}

/** The numbers, identifiers, paths and links of a text. Texts that differ in these are no copies, whatever template they share. */
export function factsOf(text: string): string {
  const words = text
    .toLowerCase()
    .split(/\s+/)
    .filter((word) => /\d|\w[./_]\w|\w-\w+-\w+-\w/.test(word));
  const facts = new Set(words.map((word) => /\w(.{0,2000}\w)?/.exec(word)?.[0]));
  return facts.size === 0 ? '' : hashText([...facts].sort().join(' ')).toString(36);
}

/** A copy is often given a new title, so only two titles that both state facts can tell texts apart. */
export const titlesAgree = (first: string, second: string): boolean =>
  new Set([factsOf(first), factsOf(second)].filter(Boolean)).size < 2;

/** Keys of which near-copies are likely to share one, so that no card is compared with all the others. */
export function bandsOf(signature: string, facts: string): string[] {
  const width = placesPerBand * 4;
  return Array.from({ length: bands }, (_, band) => band + signature.slice(band * width, (band + 1) * width) + facts);
}

export function areNearCopies(first: string, second: string): boolean {
  let agreed = 0;
  for (let at = 0; at < first.length; at += 4) if (first.startsWith(second.slice(at, at + 4), at)) agreed += 1;
  return agreed >= places * leastAgreement;
}
