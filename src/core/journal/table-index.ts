// A seal shows that the guard wrote a row, but not that it is the latest, nor that none is gone. So each protected table
// has an index: a B-tree of its keys and the digests of their rows, in which a page is named by its own digest and the
// root is in the sealed head. Reading or writing a row touches one page of each level.

import { createHash } from 'node:crypto';
import type { KeyRange } from '../store/store.js';
import { compareKeys } from './keys.js';
import { table } from './table.js';

/** In a leaf, a key and its row's digest. Above, the first key of a page and that page's digest. */
export type IndexEntry = readonly [key: string, digest: string];

type Page = readonly [height: number, entries: readonly IndexEntry[]];

export const indexPages = table<Page>({
  name: 'index',
  retention: 'until it is replaced',
  unprotected: 'A page is checked against the digest that names it, and the first digest is in the head.',
});

const pageSize = 32;
const mostCached = 2048;

/** A digest names one content, so an entry is never out of date. */
export const cachedPages = new Map<string, Page>();

export const digestOf = (text: string): string => createHash('sha256').update(text).digest('base64url').slice(0, 22);

function remember(digest: string, page: Page): Page {
  if (cachedPages.size >= mostCached) cachedPages.clear();
  cachedPages.set(digest, page);
  return page;
}

/** How many entries sort before the key or, with `orAt`, no later than it. */
function countBefore(entries: readonly IndexEntry[], key: string, orAt = false): number {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (compareKeys((entries[middle] as IndexEntry)[0], key) < Number(orAt)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class TableIndex {
  constructor(
    private readonly root: string | undefined,
    /** The text of a page, once it is shown to have this digest. */
    private readonly read: (digest: string) => Promise<string>,
  ) {}

  async find(key: string): Promise<string | undefined> {
    for (let digest = this.root; digest !== undefined; ) {
      const [height, entries] = await this.#page(digest);
      const entry = entries[countBefore(entries, key, true) - 1];
      if (height === 0) return entry?.[0] === key ? entry[1] : undefined;
      digest = entry?.[1];
    }
    return undefined;
  }

  async list(range: KeyRange, digest = this.root, found: IndexEntry[] = []): Promise<IndexEntry[]> {
    if (digest === undefined) return found;
    const [height, entries] = await this.#page(digest);
    const passed = countBefore(entries, range.after ?? '', true);
    const end = range.before === undefined ? undefined : countBefore(entries, range.before);
    // The last page that starts before the range may reach into it.
    const wanted = entries.slice(height === 0 ? passed : Math.max(passed - 1, 0), end);
    for (const entry of range.reverse ? wanted.reverse() : wanted) {
      if (found.length === range.limit) break;
      if (height === 0) found.push(entry);
      else await this.list(range, entry[1], found);
    }
    return found;
  }

  /** The next root, and the pages to write or, with null, to delete. A null digest takes a key out. */
  async change(digests: ReadonlyMap<string, string | null>): Promise<[string | undefined, Map<string, string | null>]> {
    const pages = new Map<string, string | null>();
    const packed = ([height, entries]: Page): IndexEntry[] => {
      const size = Math.ceil(entries.length / Math.ceil(entries.length / pageSize));
      return Array.from({ length: Math.ceil(entries.length / size) }, (_, at): IndexEntry => {
        const page: Page = [height, entries.slice(at * size, (at + 1) * size)];
        const text = JSON.stringify(page);
        const digest = digestOf(text);
        pages.set(digest, text);
        remember(digest, page);
        return [page[1][0]?.[0] ?? '', digest];
      });
    };
    const changed = async (digest: string | undefined, keys: readonly string[]): Promise<Page> => {
      const [height, entries]: Page = digest === undefined ? [0, []] : await this.#page(digest);
      if (digest !== undefined) pages.set(digest, null);
      if (height === 0) {
        const given = keys.map((key): IndexEntry => [key, digests.get(key) ?? '']).filter(([, row]) => row);
        return [0, [...entries.filter(([key]) => !digests.has(key)), ...given].sort(([a], [b]) => compareKeys(a, b))];
      }
      const children: IndexEntry[] = [];
      let to = 0;
      for (const [at, entry] of entries.entries()) {
        const [from, next] = [to, entries[at + 1]?.[0]];
        while (to < keys.length && (next === undefined || compareKeys(keys[to] as string, next) < 0)) to += 1;
        if (to > from) children.push(...packed(await changed(entry[1], keys.slice(from, to))));
        else children.push(entry);
      }
      return [height, children];
    };
    let [height, entries] = await changed(this.root, [...digests.keys()].sort(compareKeys));
    while (height === 0 || entries.length > 1) [height, entries] = [height + 1, packed([height, entries])];
    return [entries[0]?.[1], pages];
  }

  async #page(digest: string): Promise<Page> {
    return cachedPages.get(digest) ?? remember(digest, JSON.parse(await this.read(digest)));
  }
}
