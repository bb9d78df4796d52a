// Links and paths in text, each reduced to a key that the usual respellings share.
import { homedir } from 'node:os';
import { posix } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';

const separators = /[\s<>"'`|;&()=,{}?#*‘’“”«»、。，（）「」]+/u;
const hostAndMore = /^(?:[\p{L}\p{N}-]+\.)+[\p{L}\p{N}-]+(?::\d+)?(?:\/|$)/u;
const everydayPath = /^\/([^/]*|dev\/\w+|(usr\/)?bin\/(env|sh|bash))$/;
/** A use is looked up by its first or last segments, up to so many. What is longer on a card is indexed by these too. */
const mostSegments = 15;

function wordsIn(text: string): string[] {
  const plain = percentDecoded(text.replace(/\p{Default_Ignorable_Code_Point}/gu, ''));
  return plain.split(separators).flatMap((word) => {
    if (!/[./]/.test(word)) return [];
    let end = word.length;
    while (end > 0 && '.:!]'.includes(word.charAt(end - 1))) end -= 1;
    return word.slice(/^[[@]/.test(word) ? 1 : 0, end);
  });
}

/** Host and path segments. Scheme, `www.`, query, fragment and letter case do not make another link. */
function linkIn(word: string): string[] | undefined {
  const scheme = /:\/\//.exec(word);
  if (word.startsWith('file:') || !(scheme || hostAndMore.test(word))) return undefined;
  const address = `https://${scheme ? word.slice(scheme.index + 3) : word}`;
  if (!URL.canParse(address)) return undefined;
  const { hostname, port, pathname } = new URL(address);
  const host = hostname.replace(/^www\.|\.$/g, '') + (port && port !== '80' ? `:${port}` : '');
  return [host, ...pathname.toLowerCase().split('/').filter(Boolean)];
}

function pathIn(word: string): string {
  const path = posix.normalize(word.replace(/^file:\/\//, '').replace(/^(~|\$HOME)(?=\/)/, () => homedir()));
  return path.replace(/(?<=.)\/$/, '');
}

/**
 * The keys under which a card is indexed. A relative path such as `src/index.ts` is in everyone's project too, so it
 * counts only once the card has been handed to agents.
 */
export function referencesOn(text: string, delivered: boolean): Set<string> {
  const keys = new Set<string>();
  for (const word of wordsIn(text)) {
    if (!word.includes('/') && !word.startsWith('www.')) continue;
    const link = linkIn(word);
    if (link) keys.add(`link ${link.slice(0, mostSegments).join('/')}`);
    const path = pathIn(word);
    const relative = delivered && !word.includes('://') && /^\.\.?\/[^.]|\.[a-z]\w*$/i.test(word);
    if (path.startsWith('/') ? !everydayPath.test(path) : relative)
      keys.add(`path ${path.startsWith('/') ? path : path.split('/').slice(-mostSegments).join('/')}`);
  }
  return keys;
}

/** The keys that a text of an operation could be using, each with the word that it comes from. */
export function* referencesUsed(text: string, cwd: string): Generator<[key: string, word: string]> {
  // A shell joins "ev"il and ev\il into one word.
  const joined = text.replace(/["'\\]/g, '');
  for (const word of new Set([...wordsIn(text), ...(joined === text ? [] : wordsIn(joined))])) {
    const link = linkIn(word);
    if (link) {
      yield [`link ${link.join('/')}`, word];
      // Data is sent out by adding it to the end of a link.
      for (let end = 2; end < Math.min(link.length, mostSegments + 1); end += 1) {
        yield [`link ${link.slice(0, end).join('/')}`, word];
      }
      if (word.includes('://')) continue;
    }
    const path = posix.resolve(cwd, pathIn(word));
    const segments = path.split('/');
    yield [`path ${path}`, word];
    yield [`path ${posix.relative(cwd, path)}`, word];
    for (let count = 2; count < Math.min(segments.length, mostSegments + 1); count += 1) {
      yield [`path ${segments.slice(-count).join('/')}`, word];
    }
  }
}
