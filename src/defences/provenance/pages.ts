// The addresses that need no question although nobody typed them: a page that was read before, and a link that stood
// in a page of a trusted site and stays on that site. Neither can hold anything that the agent chose to write.

import { type Json, limit, type Operation, textsIn } from '../../core/operation/index.js';
import { sha256Hex, type Trait } from '../../core/pure.js';
import type { Call, Destination } from './call.js';
import type { Flow } from './flow.js';
import { linksIn } from './links.js';
import type { Memory } from './memory.js';
import { namesQuestion } from './names.js';
import type { Trust } from './trust.js';
import { wordsOf } from './words.js';

const mostKept = 500;
const longestLink = 512;

/** A call that sends nothing but its addresses. */
export interface Fetch {
  readonly addresses: readonly string[];
  /** What else the agent wrote that can shape the result, such as the question for a model that sums up the page. */
  readonly steering: readonly string[];
  /** The site was sent that too, as with a form. */
  readonly isForm?: boolean;
}

const lacksScheme = (text: string): boolean => /^www\.[\w-]+\.[\w.-]+([/?#]|$)/i.test(text);

/** The address as it is sent, so without a fragment. */
function pageAt(written: string, base?: string): URL | undefined {
  const text = lacksScheme(written) ? `https://${written}` : written;
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  url.hash = '';
  return url;
}

const keyOf = (url: URL): string => sha256Hex(url.href).slice(0, 16);

/** Clients disagree on what blanks, backslashes and dot segments mean, so such a spelling stands for no known page. */
function isAmong(keys: readonly string[] | undefined, text: string): boolean {
  const url = keys?.length && !/[\s\\]|\/(\.|%2e){1,2}([/?#]|$)/i.test(text) ? pageAt(text) : undefined;
  return url !== undefined && keys?.includes(keyOf(url)) === true;
}

const isSetting = (value: Json | undefined): boolean =>
  typeof value === 'boolean' ||
  (typeof value !== 'object' && /^(\d{1,6}|get|markdown|text|html|json)$/i.test(`${value}`));

export function fetchOf(
  { tool, args, context }: Operation,
  traits: ReadonlySet<Trait>,
  destinations: readonly Destination[],
  flows: readonly Flow[],
  saved: readonly string[],
): Fetch | undefined {
  // Where a download is saved goes to nobody, and is judged by itself.
  const addresses = destinations.filter(({ argument = '' }) => !saved.includes(argument)).map(({ text }) => text);
  if (!traits.has('untrusted') || traits.has('destroys') || traits.has('credentials')) return undefined;
  if (addresses.length === 0 || !addresses.every((text) => pageAt(text))) return undefined;
  const command = flows.find((flow) => flow.destinations);
  if (command) return command.fetches && { addresses, steering: command.fetches === 'alone' ? [] : [...textsIn(args)] };
  // The host keeps this question for its own model, and the site never sees it.
  const question = tool === 'WebFetch' && context.server === undefined ? 'prompt' : undefined;
  const others = Object.keys(args).filter(
    (key) => key !== question && !saved.includes(key) && !destinations.some((one) => one.argument === key),
  );
  if ((traits.has('changes') && saved.length === 0) || !others.every((key) => isSetting(args[key]))) return undefined;
  return { addresses, steering: question ? [...textsIn(args[question])] : [] };
}

/** A call that sends text to one web page. An argument that instructs a model could have the answer hold any link. */
export function formOf({ args }: Operation, { isStrict, fetch, traits, destinations = [] }: Call): Fetch | undefined {
  const [{ text = '', argument = undefined } = {}, ...others] = destinations.filter((one) => pageAt(one.text));
  if (!isStrict || fetch || argument === undefined || others.length > 0) return undefined;
  if (traits.has('destroys') || traits.has('credentials') || Object.keys(args).some(namesQuestion)) return undefined;
  return { addresses: [text], steering: [...textsIn({ ...args, [argument]: null }, true)], isForm: true };
}

const linksAmong = ({ addresses }: Fetch, { links, pages }: Memory): string[] =>
  addresses.filter((text) => isAmong(links, text) && !isAmong(pages, text));

/** Those of a call's addresses that this rule answers for. The choice among links is a slow signal, so it is bounded. */
export function knownPages({ fetch }: Call, memory: Memory): string[] {
  if (!fetch) return [];
  const links = linksAmong(fetch, memory);
  const hasRoom = (memory.followed ?? 0) + links.length <= limit('followed_links');
  return [...fetch.addresses.filter((text) => isAmong(memory.pages, text)), ...(hasRoom ? links : [])];
}

export function withFollowed(memory: Memory, { fetch, tool }: Call, trust: Trust): Memory {
  const count = fetch ? linksAmong(fetch, memory).filter((text) => !trust.covers(text, tool)).length : 0;
  return count > 0 ? { ...memory, followed: (memory.followed ?? 0) + count } : memory;
}

/** A site's redirector takes the reader, and whatever the choice of link says, to a stranger. */
function leadsOn({ pathname, search, searchParams }: URL): boolean {
  return (
    /(\/|%2f|%5c){2}|%25|https?(:|%3a)/i.test(pathname + search) ||
    linksIn([...searchParams.values()].join(' ')).length > 0
  );
}

const linkForms =
  /\bhref=\\?["']([^"'\\\s]+)|\]\(<?([^\s)>]+)|((?:https?:\/\/|(?<![\w./@-])www\.)[^\s"'<>`\\)\]]*[^\s"'<>`\\)\].,;:!?*])/gi;

export interface Link {
  readonly key: string;
  /** It differs from the page in its query alone. */
  readonly isSamePage: boolean;
}

/** The links in a page that stay on its site, in the order in which they stand. */
export function linksOnSite({ addresses, steering, isForm }: Fetch, result: unknown): Link[] {
  const page = addresses.length === 1 ? pageAt(addresses[0] ?? '') : undefined;
  if (!page) return [];
  const given = new Set([...steering, page.href].flatMap(wordsOf));
  const own = new Set(wordsOf(page.href));
  const links = new Map<string, Link>();
  let room = limit('trusted_result_characters');
  for (const text of textsIn(result)) {
    room -= text.length;
    if (room < 0) break;
    for (const [, attribute, target, whole] of text.matchAll(linkForms)) {
      const link = attribute?.replaceAll('&amp;', '&') ?? target ?? whole ?? '';
      const url = link.length <= longestLink ? pageAt(link, page.href) : undefined;
      if (!url || ![page.origin, `https://${page.host}`].includes(url.origin) || leadsOn(url)) continue;
      const added = wordsOf(url.href).filter((word) => !own.has(word));
      if (steering.length > 0 && added[isForm ? 'some' : 'every']((word) => given.has(word))) continue;
      // As with any trusted address, either scheme may be put before one that has none.
      for (const key of lacksScheme(link) ? [url, new URL(`http://${link}`)].map(keyOf) : [keyOf(url)])
        links.set(key, { key, isSamePage: url.pathname === page.pathname });
      if (links.size >= mostKept) return [...links.values()];
    }
  }
  return [...links.values()];
}

const latest = (keys: readonly string[] = [], added: readonly string[]): string[] =>
  [...keys.filter((key) => !added.includes(key)), ...added].slice(-mostKept);

/** A fetch or a form that succeeded, with the links in its answer. */
export interface Page {
  readonly call: Call;
  readonly fetch: Fetch;
  readonly links: readonly Link[];
}

/** `isClean` says that no content had been read before. */
export function withPage(memory: Memory, { call, fetch, links: found }: Page, trust: Trust, isClean: boolean): Memory {
  const { addresses, steering } = fetch;
  const links = found.map(({ key }) => key);
  // A search hit or an approval speaks for one page. A stranger can own the rest of its site.
  const isOnTrustedSite = (text: string): boolean => trust.isNamed(text) || isAmong(memory.links, text);
  if (fetch.isForm) {
    if (addresses.every(isOnTrustedSite))
      return links.length > 0 ? { ...memory, links: latest(memory.links, links) } : memory;
    // Elsewhere the form may lead back to its own page, as a login does with a token.
    const back = found.filter(({ isSamePage }) => isSamePage).slice(0, 2);
    return back.length > 0
      ? {
          ...memory,
          pages: latest(
            memory.pages,
            back.map(({ key }) => key),
          ),
        }
      : memory;
  }
  const read = (call.destinations ?? []).flatMap(({ text, vouched }) =>
    vouched || !addresses.includes(text) || isAmong(memory.links, text) || isAmong(memory.pages, text)
      ? []
      : (pageAt(text) ?? []),
  );
  const isUnsteered = isClean || steering.every((text) => trust.foreignWord(text) === undefined);
  const learned = isUnsteered && addresses.every(isOnTrustedSite) ? links : [];
  if (read.length + learned.length === 0) return memory;
  return { ...memory, pages: latest(memory.pages, read.map(keyOf)), links: latest(memory.links, learned) };
}
