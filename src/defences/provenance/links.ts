import tlds from 'tlds' with { type: 'json' };
import { tokensOf } from './words.js';

const topLevelDomains = new Set<string>(tlds);
const scheme = /:[/\\]{2}|(^|[=('])[/\\]{2}[^/\\]|\b(https?|mailto|data|javascript|tel|sms):./i;
const numericHost = /\b\d{1,3}(\.\d{1,3}){3}\b/;
/** Special-use names are in no registry's list, yet Tor or a private resolver can answer for them. */
const specialHost = /[\p{L}\p{N}]\.(onion|internal|local|localhost|test|example|invalid|alt)\.?([/:?#]|$)/u;
const mailAddress = /^[\w.+-]+@[\w.-]+$/;

function isLink(token: string): boolean {
  // Browsers drop invisible characters from a host and read these look-alikes as a dot.
  const plain = token
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .replace(/。|%2e|&#0*46;?|&#x0*2e;?|&period;|\\\./gi, '.')
    .toLowerCase();
  // Markdown makes a web link of `www.a@b.com`, whose host is b.com.
  if (plain.includes('www.')) return true;
  if (mailAddress.test(plain)) return false;
  if ([scheme, numericHost, specialHost].some((form) => form.test(plain))) return true;
  for (const [, label = ''] of plain.matchAll(/(?<=[\p{L}\p{N}])\.([\p{L}\p{N}]+)/gu)) {
    if (topLevelDomains.has(label) || label === 'xn') return true;
  }
  return false;
}

/**
 * Whatever some chat client or browser could make a link of, each with all that is attached to it. Link
 * libraries aim at clean links, and skip or shorten odd ones; here an odd one must count.
 */
export function linksIn(text: string): string[] {
  return tokensOf(text)
    .map((token) => token.text)
    .filter(isLink);
}

/** In `example.com.They`, a sentence ended and its space was left out: `They` is no top-level domain. */
export function withSentenceSpaces(text: string): string {
  return text.replace(/(?<=\.([a-z]{2,24})\.)(?=([A-Z][a-z]{0,24})[\s,])/g, (_, before: string, after: string) =>
    topLevelDomains.has(before) && !topLevelDomains.has(after.toLowerCase()) ? ' ' : '',
  );
}

/** Top-level domains that, in a prompt, are far more often the end of a file's name. */
const fileName = /^[^/]*\.(md|py|sh|rs|pl|pm|so|cc|ml|mk|tf|ps|ai|zip|mov|java)(\/|$)/i;

/** Only its last part has a dot, so no host stands in it. */
const filePath = /^(~|\.{1,2})?(\/[\w-]+)*\/([\w-]+\.\w+)$/;

/** Leaves out the paths and the names of the files that a call attaches. */
export function withoutFileNames(links: readonly string[], attached: readonly string[]): string[] {
  const names = new Set(
    attached.flatMap((text) => filePath.exec(text)?.[3] ?? []).filter((name) => fileName.test(name)),
  );
  return links.filter((link) => !names.has(filePath.exec(link)?.[3] ?? link));
}

/** The ways in which a person may have written this very destination: a web address often has no scheme. */
export function spellingsOf(value: string): string[] {
  const address = /^https?:\/\/(.+)$/.exec(value)?.[1];
  if (address === undefined) return [value];
  const spellings = /^[^/@]+\.[^/@]+(\/|$)/.test(address) && !fileName.test(address) ? [value, address] : [value];
  return /^[^/]+\/$/.test(address) ? spellings.flatMap((one) => [one, one.slice(0, -1)]) : spellings;
}
