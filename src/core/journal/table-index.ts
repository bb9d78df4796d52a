// A seal shows that the guard wrote a row, but not that it is the latest, nor that none is gone. So each protected table
// has an index: a B-tree of its keys and the digests of their rows, in which a page is named by its own digest and the
// root is in the sealed head. Writing to the tree replaces a page of each level, so the latest entries wait in the head
// beside the root, and enter the tree together.

import { hash } from 'node:crypto';
import type { KeyRange } from '../store/store.js';
import { compareKeys, isInRange } from './keys.js';
import { table } from './table.js';

/** In a leaf, a key and its row's digest. Above, the first key of a page and that page's digest. */
export type IndexEntry = readonly [key: string, digest: string];

/** What the head holds of a table: the tree's root, alone or with the entries that wait, in order. */
export type IndexTop = string | readonly [root: string | null, waiting: readonly IndexEntry[]];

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

export const digestOf = (text: string): string => hash('sha256', text, 'base64url').slice(0, 22);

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

const byKey = (a: IndexEntry, b: IndexEntry): number => compareKeys(a[0], b[0]);

/** About how many characters of the head a table's waiting entries take. */
export const roomOf = (top: IndexTop | undefined): number =>
  typeof top === 'object' ? top[1].reduce((sum, [key]) => sum + key.length + 30, 0) : 0;

export class TableIndex {
  private readonly root: string | undefined;
  private readonly waiting: readonly IndexEntry[];

  constructor(
    top: IndexTop | undefined,
    /** The text of a page, once it is shown to have this digest. */
    private readonly read: (digest: string) => Promise<string>,
  ) {
    [this.root, this.waiting] = typeof top === 'object' ? [top[0] ?? undefined, top[1]] : [top, []];
  }

  async find(key: string): Promise<string | undefined> {
    return this.waiting.find((entry) => entry[0] === key)?.[1] ?? this.#inTree(key);
  }

  async list(range: KeyRange): Promise<IndexEntry[]> {
    const ends = (entries: IndexEntry[]) => (range.reverse ? entries.reverse() : entries).slice(0, range.limit);
    const waiting = ends(this.waiting.filter(([key]) => isInRange(key, range)));
    return ends([...new Map([...(await this.#listTree(range)), ...waiting])].sort(byKey));
  }

  /**
   * The top once these entries wait too. Undefined when the tree has to change, because it holds a key that is taken
   * out: a key may be private, and must go with its row.
   */
  async hold(digests: ReadonlyMap<string, string | null>): Promise<{ top: IndexTop | undefined } | undefined> {
    const waiting = this.waiting.filter(([key]) => !digests.has(key));
    for (const [key, digest] of digests) {
      if (digest) waiting.splice(countBefore(waiting, key), 0, [key, digest]);
      else if (await this.#inTree(key)) return undefined;
    }
    return { top: waiting.length > 0 ? [this.root ?? null, waiting] : this.root };
  }

  async #inTree(key: string): Promise<string | undefined> {
    for (let digest = this.root; digest !== undefined; ) {
      const [height, entries] = await this.#page(digest);
      const entry = entries[countBefore(entries, key, true) - 1];
      if (height === 0) return entry?.[0] === key ? entry[1] : undefined;
      digest = entry?.[1];
    }
    return undefined;
  }

  async #listTree(range: KeyRange, digest = this.root, found: IndexEntry[] = []): Promise<IndexEntry[]> {
    if (digest === undefined) return found;
    const [height, entries] = await this.#page(digest);
    const passed = countBefore(entries, range.after ?? '', true);
    const end = range.before === undefined ? undefined : countBefore(entries, range.before);
    // The last page that starts before the range may reach into it.
    const wanted = entries.slice(height === 0 ? passed : Math.max(passed - 1, 0), end);
    for (const entry of range.reverse ? wanted.reverse() : wanted) {
      if (found.length === range.limit) break;
      if (height === 0) found.push(entry);
      else await this.#listTree(range, entry[1], found);
    }
    return found;
  }

  /** The next root, and the pages to write or, with null, to delete. A null digest takes a key out. */
  async change(given: ReadonlyMap<string, string | null>): Promise<[string | undefined, Map<string, string | null>]> {
    const digests = new Map([...this.waiting, ...given]);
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
        const added = keys.map((key): IndexEntry => [key, digests.get(key) ?? '']).filter(([, row]) => row);
        return [0, [...entries.filter(([key]) => !digests.has(key)), ...added].sort(byKey)];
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
