import { sha256Hex, toHex } from '../keys/bytes.js';
import { parseJson } from '../operation/json.js';
import { inclusionRanges, leafHash, rootOf, verifyInclusion } from '../receipts/merkle.js';
import { type ReceiptBody, saltBytes } from '../receipts/receipt.js';
import type { KeyRange, LogReader, StoredEntry } from '../store/store.js';
import { type Head, readSubtrees } from './head.js';
import { storable, storableRange } from './keys.js';
import { type Seal, tampered } from './seal.js';
import type { LogState } from './state.js';
import type { Table } from './table.js';
import { digestOf, indexPages, TableIndex } from './table-index.js';
import type { View } from './view.js';

export interface Source {
  readonly log: string;
  readonly reader: LogReader;
  readonly head: Head;
  readonly seal: Seal;
  readonly clock: number;
  /** The fleeting rows that this process wrote, by their digests. */
  readonly written?: Map<string, string>;
}

/** The values of a stored receipt, as JSON text, once they are shown to be those that its body commits to. */
export function openDetail(log: string, { index, detail }: StoredEntry, body: ReceiptBody): string | undefined {
  if (detail === null) return undefined;
  if (sha256Hex(detail) !== body.commitment) throw tampered(log, `the values of receipt ${index} were changed`);
  return detail.slice(saltBytes * 2);
}

function valuesOf<Value>(log: string, entry: StoredEntry, body: ReceiptBody): Value | undefined {
  const values = openDetail(log, entry, body);
  return values === undefined ? undefined : (parseJson(values, Infinity) as Value);
}

const entriesPerRead = 256;

/** A view of what is committed. */
export class Snapshot implements View {
  state: LogState;
  size: number;
  readonly clock: number;

  constructor(protected readonly source: Source) {
    this.state = source.head.state;
    this.size = source.head.size;
    this.clock = source.clock;
  }

  get root(): string {
    return this.source.head.root;
  }

  get now(): number {
    return Math.max(this.clock, this.state.time);
  }

  async get<Row>(table: Table<Row>, given: string): Promise<Row | undefined> {
    const key = storable(given);
    if (this.#isIndexed(table)) {
      const digest = await this.indexOf(table.name).find(key);
      if (digest === undefined) return undefined;
      const remembered = this.source.written?.get(digest);
      this.source.written?.delete(digest);
      return JSON.parse(remembered ?? (await this.#vouched(table.name, key, digest)));
    }
    const sealed = await this.source.reader.record(table.name, key);
    return sealed === undefined ? undefined : JSON.parse(this.source.seal.open(table.name, key, sealed));
  }

  async list<Row>(table: Table<Row>, given: KeyRange = {}): Promise<{ key: string; value: Row }[]> {
    if (this.#isIndexed(table) && !this.source.head.state.tables?.[table.name]) return [];
    const [{ name }, { reader, seal }, range] = [table, this.source, storableRange(given)];
    if (!this.#isIndexed(table)) {
      const records = await reader.records(name, range);
      return records.map(({ key, value }) => ({ key, value: JSON.parse(seal.open(name, key, value)) }));
    }
    // The index says which rows there are, so a deleted row that was put back is passed over.
    const entries = await this.indexOf(name).list(range);
    const records = entries.length > 1 ? await reader.records(name, { ...range, limit: entries.length }) : [];
    const fetched = new Map(records.map(({ key, value }) => [key, value]));
    const rows: { key: string; value: Row }[] = [];
    for (const [key, digest] of entries)
      rows.push({ key, value: JSON.parse(await this.#vouched(name, key, digest, fetched.get(key))) });
    return rows;
  }

  indexOf(name: string): TableIndex {
    const top = this.source.head.state.tables?.[name];
    return new TableIndex(top, (digest) => this.#vouched(indexPages.name, `${name} ${digest}`, digest));
  }

  #isIndexed({ unprotected }: Table<unknown>): boolean {
    return !unprotected && this.source.head.state.format !== undefined;
  }

  async #vouched(name: string, key: string, digest: string, fetched?: string): Promise<string> {
    const sealed = fetched ?? (await this.source.reader.record(name, key));
    const text = sealed && this.source.seal.open(name, key, sealed);
    if (text && digestOf(text) === digest) return text;
    throw tampered(this.source.log, `a ${name} record is missing, or an older one was put back`);
  }

  history(): ReturnType<View['history']> {
    return this.historyFrom(this.source.head.leaf, []);
  }

  protected async *historyFrom(latest: Head['leaf'], pending: readonly StoredEntry[]): ReturnType<View['history']> {
    const { log, reader, head } = this.source;
    let [expected, entries] = [latest, [...pending]];
    for (let left = head.size + pending.length; left > 0; left -= 1) {
      if (entries.length === 0) entries = await reader.entries(Math.max(0, left - entriesPerRead), left);
      const entry = entries.pop();
      if (!entry || toHex(leafHash(entry.body)) !== expected)
        throw tampered(log, `receipt ${left - 1} does not match the signed head`);
      const body: ReceiptBody = JSON.parse(entry.body);
      expected = body.prev;
      yield { body, values: <Value>() => valuesOf<Value>(log, entry, body) };
    }
  }

  async detail<Value>(index: number): Promise<Value | undefined> {
    const { log, reader, head } = this.source;
    if (!(index >= 0 && index < head.size)) return undefined;
    const [[entry], nodes] = await Promise.all([
      reader.entries(index, index + 1),
      readSubtrees(log, reader, inclusionRanges(index, head.size)),
    ]);
    const proof = { index, size: head.size, path: nodes.map(rootOf), root: rootOf(head.subtrees) };
    if (!entry || !verifyInclusion({ ...proof, leaf: leafHash(entry.body) })) {
      throw tampered(log, `receipt ${index} does not match the signed head`);
    }
    return valuesOf(log, entry, JSON.parse(entry.body));
  }
}
