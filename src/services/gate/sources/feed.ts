import { parseAtomFeed, parseJsonFeed, parseRdfFeed, parseRssFeed } from 'feedsmith';
import { InputError } from '../../../core/operation/index.js';
import { isWebAddress } from '../../fetch/hops.js';
import { htmlToText } from '../../fetch/text.js';
import type { Item } from './item.js';
import { basesIn } from './xml.js';

const plain = (html: string = ''): string => (/[<&]/.test(html) ? htmlToText(html).text : html);

/** A summary often repeats the start of the content. */
function joined(summary: string, content: string): string {
  return content.includes(summary) ? content : `${summary}\n${content}`.trim();
}

/** An absolute link stays as it was written. Each base is relative to the one before. One that is not for the web is dropped. */
function absolute(link: string = '', source: string, site: string = '', bases: readonly string[] = []): string {
  if (!link || isWebAddress(link)) return link;
  const within = (base: string, next: string): string =>
    URL.canParse(next, base || undefined) ? new URL(next, base || undefined).href : '';
  const resolved = [...bases, link].reduce(within, [source, site].find(isWebAddress) ?? '');
  return isWebAddress(resolved) ? resolved : '';
}

function names(people: readonly { name?: string; email?: string }[] | undefined): string | undefined {
  return people?.map(({ name, email }) => name ?? email).join(', ');
}

export function rssItems(xml: string, source: string): Item[] {
  const [feed, basesOf] = [parseRssFeed(xml), basesIn(xml)];
  return (feed.items ?? []).map((item) => {
    const permalink = item.guid?.isPermaLink !== false && isWebAddress(item.guid?.value ?? '') ? item.guid?.value : '';
    return {
      key: item.guid?.value ?? item.link ?? '',
      title: item.title ?? '',
      author: item.dc?.creators?.join(', ') ?? names(item.authors) ?? item.itunes?.author ?? '',
      link: absolute(item.link ?? permalink, source, feed.link, basesOf(item.link)),
      published: item.pubDate ?? item.dc?.dates?.[0] ?? '',
      text: joined(plain(item.description), plain(item.content?.encoded)),
    };
  });
}

export function rdfItems(xml: string, source: string): Item[] {
  const [feed, basesOf] = [parseRdfFeed(xml), basesIn(xml)];
  return (feed.items ?? []).map((item) => ({
    key: item.rdf?.about ?? item.link ?? '',
    title: item.title ?? '',
    author: item.dc?.creators?.join(', ') ?? '',
    link: absolute(item.link, source, feed.link, basesOf(item.link)),
    published: item.dc?.dates?.[0] ?? '',
    text: joined(plain(item.description), plain(item.content?.encoded)),
  }));
}

function atomText({ value = '', type = 'text' }: { value?: string; type?: string } = {}): string {
  return type.includes('html') ? plain(value) : value;
}

function alternate(links: readonly { href?: string; rel?: string }[] = []): string | undefined {
  return links.find(({ rel = 'alternate' }) => rel === 'alternate')?.href;
}

export function atomItems(xml: string, source: string): Item[] {
  const [feed, basesOf] = [parseAtomFeed(xml), basesIn(xml)];
  return (feed.entries ?? []).map((entry) => ({
    key: entry.id ?? alternate(entry.links) ?? '',
    title: atomText(entry.title),
    author: names(entry.authors ?? feed.authors) ?? '',
    link: absolute(alternate(entry.links), source, alternate(feed.links), basesOf(alternate(entry.links))),
    published: entry.published ?? entry.updated ?? '',
    text: joined(atomText(entry.summary), atomText(entry.content ?? entry.media?.groups?.[0]?.description)),
  }));
}

const itemsAtOnce = 1000;

export function* jsonItems(json: string, source: string): Generator<Item> {
  // A reader must take a numeric id as text, and a long one would be rounded on the way.
  const exact = json.replace(/("id"\s*:\s*)(-?\d[\d.eE+-]*)/g, '$1"$2"');
  const { items, version, title, authors, author, home_page_url } = JSON.parse(exact);
  if (!Array.isArray(items)) throw new InputError('It is JSON, but not a JSON Feed: it has no list of items.');
  for (let start = 0; start < items.length; start += itemsAtOnce) {
    const feed = parseJsonFeed({
      version,
      title,
      authors,
      author,
      home_page_url,
      items: items.slice(start, start + itemsAtOnce),
    });
    for (const item of feed.items ?? []) {
      yield {
        key: item.id ?? item.url ?? '',
        title: item.title ?? '',
        author: names(item.authors ?? feed.authors) ?? '',
        link: absolute(item.url ?? item.external_url, source, feed.home_page_url),
        published: item.date_published ?? '',
        text: joined(item.summary ?? '', item.content_text ?? plain(item.content_html)),
      };
    }
  }
}
