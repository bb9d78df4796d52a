import { canonical, randomHex, sha256Hex, toHex } from '../keys/bytes.js';
import type { Signer } from '../keys/signer.js';
import { timestamp } from '../keys/statement.js';
import { stringifyJson } from '../operation/json.js';
import { signCheckpoint } from '../receipts/checkpoint.js';
import { appendLeaf, leafHash, rootOf } from '../receipts/merkle.js';
import { saltBytes } from '../receipts/receipt.js';
import type { Changes, KeyRange, StoredEntry } from '../store/store.js';
import { type Head, sealHead } from './head.js';
import { compareKeys, isInRange, storable, storableRange } from './keys.js';
import { maskValues } from './masking.js';
import { Snapshot } from './snapshot.js';
import type { Table, Write } from './table.js';
import { digestOf, type IndexTop, indexPages, roomOf } from './table-index.js';
import type { Draft, ReceiptFields } from './view.js';

const within = <Value>(maps: Map<string, Map<string, Value>>, name: string): Map<string, Value> =>
  maps.get(name) ?? (maps.set(name, new Map()).get(name) as Map<string, Value>);

/** The room in the head for index entries that wait. With it, a head still fits one page of SQLite. */
const waitingRoom = 2000;

/** The changes of one commit, gathered in memory from every task that shares it. */
export class Transaction extends Snapshot implements Draft {
  #subtrees = this.source.head.subtrees;
  #leaf = this.source.head.leaf;
  readonly #entries: StoredEntry[] = [];
  readonly #erased: number[] = [];
  /** By kind and key: JSON text, or null for a deletion. */
  readonly #records = new Map<string, Map<string, string | null>>();
  /** By table and key: what its index is to hold. */
  readonly #digests = new Map<string, Map<string, string | null>>();
  #shredded = false;
  #undo: (() => void)[] = [];
  /** What is committed cannot change under the lock, and calls that share a commit ask for the same windows. */
  readonly #ranges = new Map<string, Promise<unknown>>();

  /** Runs one task. If it throws, nothing that it wrote is kept. */
  async run<Result>(task: (draft: Draft) => Result | Promise<Result>): Promise<Result> {
    const before = [this.state, this.size, this.#subtrees, this.#leaf] as const;
    const [entries, erased] = [this.#entries.length, this.#erased.length];
    this.#undo = [];
    try {
      return await task(this);
    } catch (error) {
      [this.state, this.size, this.#subtrees, this.#leaf] = before;
      this.#entries.length = entries;
      this.#erased.length = erased;
      for (const undo of this.#undo.reverse()) undo();
      throw error;
    }
  }

  override async get<Value>(table: Table<Value>, key: string): Promise<Value | undefined> {
    const written = this.#records.get(table.name)?.get(storable(key));
    if (written === undefined) return super.get(table, key);
    return written === null ? undefined : JSON.parse(written);
  }

  override async list<Value>(table: Table<Value>, range: KeyRange = {}): Promise<{ key: string; value: Value }[]> {
    const { reverse, limit } = range;
    const bounds = storableRange(range);
    const written = [...(this.#records.get(table.name) ?? [])].filter(([key]) => isInRange(key, bounds));
    const deleted = written.filter(([, text]) => text === null).length;
    const stored = await this.#committed(table, { ...range, limit: limit && limit + deleted });
    if (written.length === 0) return stored;
    const merged = new Map(stored.map(({ key, value }) => [key, value]));
    for (const [key, text] of written) {
      if (text === null) merged.delete(key);
      else merged.set(key, JSON.parse(text));
    }
    const order = reverse ? -1 : 1;
    const records = [...merged].map(([key, value]) => ({ key, value }));
    return records.sort((a, b) => order * compareKeys(a.key, b.key)).slice(0, limit);
  }

  #committed<Row>(table: Table<Row>, range: KeyRange): Promise<{ key: string; value: Row }[]> {
    if (range.limit !== 1) return super.list(table, range);
    const name = `${table.name} ${JSON.stringify(range)}`;
    if (!this.#ranges.has(name)) this.#ranges.set(name, super.list(table, range));
    return this.#ranges.get(name) as Promise<{ key: string; value: Row }[]>;
  }

  override history(): ReturnType<Draft['history']> {
    return this.historyFrom(this.#leaf, this.#entries);
  }

  put(table: Table<unknown>, key: string, value: unknown): void {
    this.#write(table, key, JSON.stringify(value));
  }

  delete(table: Table<unknown>, key: string): void {
    this.#write(table, key, null);
  }

  apply(writes: Iterable<Write>): void {
    for (const { table, key, row } of writes) this.#write(table, key, JSON.stringify(row) ?? null);
  }

  /** Enters a row that is stored already in its table's index. */
  vouch(name: string, key: string, digest: string): void {
    this.#set(this.#digests, name, key, digest);
  }

  append(fields: ReceiptFields, values?: object): number {
    const index = this.size;
    const detail = values ? randomHex(saltBytes) + stringifyJson(maskValues(values)) : null;
    const commitment = detail === null ? undefined : sha256Hex(detail);
    const body = canonical({
      ...fields,
      log: this.state.log,
      index,
      prev: this.#leaf,
      time: timestamp(this.now),
      commitment,
    });
    const leaf = leafHash(body);
    const { subtrees, completed } = appendLeaf(this.#subtrees, index, leaf);
    this.#entries.push({ index, body, detail, hashes: Buffer.concat(completed) });
    [this.size, this.#subtrees, this.#leaf] = [index + 1, subtrees, toHex(leaf)];
    return index;
  }

  erase(index: number): void {
    this.#erased.push(index);
  }

  shred(): void {
    this.#shredded = true;
  }

  /** The next head and what the store must write for it; undefined when nothing changed. */
  async finish(notary: Signer): Promise<{ head: Head; changes: Changes } | undefined> {
    const { head: base, seal } = this.source;
    const tables = await this.#indexTops();
    const records = [...this.#records].flatMap(([kind, values]) =>
      [...values].map(([key, value]) => ({ kind, key, value: value === null ? null : seal.close(kind, key, value) })),
    );
    const unchanged = this.state === base.state && this.#entries.length + records.length + this.#erased.length === 0;
    if ((unchanged && !this.#shredded) || this.size === 0) return undefined;
    const { size } = this;
    const root = rootOf(this.#subtrees);
    const checkpoint =
      size === base.size ? base.checkpoint : await signCheckpoint({ log: this.state.log, size, root }, notary);
    const sealed = {
      size,
      root: toHex(root),
      leaf: this.#leaf,
      checkpoint,
      state: { ...this.state, tables, time: this.now },
    };
    const stored = sealHead(sealed, seal);
    return {
      head: { ...sealed, subtrees: this.#subtrees, stored },
      changes: { head: stored, entries: this.#entries, records, erase: this.#erased, shred: this.#shredded },
    };
  }

  async #indexTops(): Promise<Record<string, IndexTop | undefined>> {
    const tops = { ...this.source.head.state.tables };
    const enter = async (name: string): Promise<void> => {
      const [root, pages] = await this.indexOf(name).change(this.#digests.get(name) ?? new Map());
      tops[name] = root;
      for (const [digest, text] of pages) within(this.#records, indexPages.name).set(`${name} ${digest}`, text);
    };
    for (const [name, digests] of this.#digests) {
      if (digests.size === 0) continue;
      const held = digests.size < waitingRoom && (await this.indexOf(name).hold(digests));
      if (held) tops[name] = held.top;
      else await enter(name);
    }
    // Until an entry enters the tree, the tree keeps the digest of the row that it replaced.
    let room = this.#shredded || this.#erased.length > 0 ? 0 : waitingRoom;
    const needs = Object.keys(tops).map((name) => [name, roomOf(tops[name])] as const);
    for (const [name, need] of needs.sort((a, b) => a[1] - b[1])) {
      if (need > room) await enter(name);
      else room -= need;
    }
    return tops;
  }

  #write({ name, unprotected, fleeting }: Table<unknown>, key: string, text: string | null): void {
    this.#set(this.#records, name, storable(key), text);
    if (unprotected) return;
    const digest = text && digestOf(text);
    this.#set(this.#digests, name, storable(key), digest);
    if (fleeting && text && digest) this.source.written?.set(digest, text);
  }

  #set(changes: Map<string, Map<string, string | null>>, name: string, key: string, value: string | null): void {
    const values = within(changes, name);
    const earlier = values.get(key);
    this.#undo.push(() => (earlier === undefined ? values.delete(key) : values.set(key, earlier)));
    values.set(key, value);
  }
}
