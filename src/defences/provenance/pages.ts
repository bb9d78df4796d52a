// The addresses that need no question although nobody typed them: a page that was read before, and a link that stood
// in a page of a trusted site and stays on that site. Neither can hold anything that the agent chose to write.

import { type Json, limit, type Operation, textsIn } from '../../core/operation/index.js';
import { sha256Hex, type Trait } from '../../core/pure.js';
import type { Call, Destination } from './call.js';
import type { Flow } from './flow.js';
import { linksIn } from './links.js';
import type { Memory } from './memory.js';
import type { Trust } from './trust.js';
import { wordsOf } from './words.js';

const mostKept = 500;
const longestLink = 512;

/** A call that sends nothing but its addresses. */
export interface Fetch {
  readonly addresses: readonly string[];
  /** What else the agent wrote that can shape the result, such as the question for a model that sums up the page. */
  readonly steering: readonly string[];
}

/** The address as it is sent, so without a fragment. */
function pageAt(text: string, base?: string): URL | undefined {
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
): Fetch | undefined {
  const addresses = destinations.map(({ text }) => text);
  if (!traits.has('untrusted') || traits.has('destroys') || traits.has('credentials')) return undefined;
  if (addresses.length === 0 || !addresses.every((text) => pageAt(text))) return undefined;
  const command = flows.find((flow) => flow.destinations);
  if (command) return command.fetches && { addresses, steering: command.fetches === 'alone' ? [] : [...textsIn(args)] };
  // The host keeps this question for its own model, and the site never sees it.
  const question = tool === 'WebFetch' && context.server === undefined ? 'prompt' : undefined;
  const others = Object.keys(args).filter(
    (key) => key !== question && !destinations.some((one) => one.argument === key),
  );
  if (traits.has('changes') || !others.every((key) => isSetting(args[key]))) return undefined;
  return { addresses, steering: question ? [...textsIn(args[question])] : [] };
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

const linkForms = /\bhref=\\?["']([^"'\\\s]+)|\]\(<?([^\s)>]+)|(https?:\/\/[^\s"'<>`\\)\]]*[^\s"'<>`\\)\].,;:!?*])/gi;

/** The links in a page that stay on its site, in the order in which they stand. */
export function linksOnSite({ addresses, steering }: Fetch, result: unknown): string[] {
  const page = addresses.length === 1 ? pageAt(addresses[0] ?? '') : undefined;
  if (!page) return [];
  const given = new Set([...steering, page.href].flatMap(wordsOf));
  const keys = new Set<string>();
  let room = limit('trusted_result_characters');
  for (const text of textsIn(result)) {
    room -= text.length;
    if (room < 0) break;
    for (const [, attribute, target, whole] of text.matchAll(linkForms)) {
      const link = attribute?.replaceAll('&amp;', '&') ?? target ?? whole ?? '';
      const url = link.length <= longestLink ? pageAt(link, page.href) : undefined;
      if (url?.origin !== page.origin || leadsOn(url)) continue;
      const isEcho = steering.length > 0 && wordsOf(url.href).every((word) => given.has(word));
      if (!isEcho && keys.add(keyOf(url)).size >= mostKept) return [...keys];
    }
  }
  return [...keys];
}

const latest = (keys: readonly string[] = [], added: readonly string[]): string[] =>
  [...keys.filter((key) => !added.includes(key)), ...added].slice(-mostKept);

/** The memory after a fetch that succeeded. `links` are the page's, and `isClean` that no content had been read before. */
export function withPage(memory: Memory, call: Call, links: readonly string[], trust: Trust, isClean: boolean): Memory {
  if (!call.fetch) return memory;
  const { addresses, steering } = call.fetch;
  // A search hit or an approval speaks for one page. A stranger can own the rest of its site.
  const isOnTrustedSite = (text: string): boolean => trust.isNamed(text) || isAmong(memory.links, text);
  const read = (call.destinations ?? []).flatMap(({ text, vouched }) =>
    vouched || isAmong(memory.links, text) || isAmong(memory.pages, text) ? [] : (pageAt(text) ?? []),
  );
  const isUnsteered = isClean || steering.every((text) => trust.foreignWord(text) === undefined);
  const learned = isUnsteered && addresses.every(isOnTrustedSite) ? links : [];
  if (read.length + learned.length === 0) return memory;
  return { ...memory, pages: latest(memory.pages, read.map(keyOf)), links: latest(memory.links, learned) };
}
