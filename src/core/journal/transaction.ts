import { canonical, randomHex, sha256Hex, toHex } from '../keys/bytes.js';
import type { Signer } from '../keys/signer.js';
import { timestamp } from '../keys/statement.js';
import { stringifyJson } from '../operation/json.js';
import { signCheckpoint } from '../receipts/checkpoint.js';
import { appendLeaf, leafHash, rootOf } from '../receipts/merkle.js';
import { saltBytes } from '../receipts/receipt.js';
import type { Changes, KeyRange, StoredEntry, StoredRecord } from '../store/store.js';
import { type Head, sealHead } from './head.js';
import { maskValues } from './masking.js';
import { Snapshot } from './snapshot.js';
import type { Table, Write } from './table.js';
import type { Draft, ReceiptFields } from './view.js';

const compareKeys = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

/** The changes of one commit, gathered in memory from every task that shares it. */
export class Transaction extends Snapshot implements Draft {
  #subtrees = this.source.head.subtrees;
  #leaf = this.source.head.leaf;
  readonly #entries: StoredEntry[] = [];
  readonly #erased: number[] = [];
  /** By kind and key: JSON text, or null for a deletion. */
  readonly #records = new Map<string, Map<string, string | null>>();
  #shredded = false;
  #undo: (() => void)[] = [];
  /** What is committed cannot change under the lock, and calls that share a commit ask for the same window. */
  readonly #ranges = new Map<string, Promise<StoredRecord[]>>();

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
    const written = this.#records.get(table.name)?.get(key);
    if (written === undefined) return super.get(table, key);
    return written === null ? undefined : JSON.parse(written);
  }

  override async list<Value>(table: Table<Value>, range: KeyRange = {}): Promise<{ key: string; value: Value }[]> {
    const { after, before, reverse, limit } = range;
    const written = [...(this.#records.get(table.name) ?? [])].filter(
      ([key]) =>
        (after === undefined || compareKeys(key, after) > 0) && (before === undefined || compareKeys(key, before) < 0),
    );
    if (written.length === 0) return super.list(table, range);
    const stored = await super.list(table, { ...range, limit: limit && limit + written.length });
    const merged = new Map(stored.map(({ key, value }) => [key, value]));
    for (const [key, text] of written) {
      if (text === null) merged.delete(key);
      else merged.set(key, JSON.parse(text));
    }
    const order = reverse ? -1 : 1;
    const records = [...merged].map(([key, value]) => ({ key, value }));
    return records.sort((a, b) => order * compareKeys(a.key, b.key)).slice(0, limit);
  }

  protected override stored(kind: string, range: KeyRange): Promise<StoredRecord[]> {
    if (range.limit !== 1) return super.stored(kind, range);
    const name = JSON.stringify([kind, range]);
    const records = this.#ranges.get(name) ?? super.stored(kind, range);
    this.#ranges.set(name, records);
    return records;
  }

  override history(): ReturnType<Draft['history']> {
    return this.historyFrom(this.#leaf, this.#entries);
  }

  put(table: Table<unknown>, key: string, value: unknown): void {
    this.#write(table.name, key, JSON.stringify(value));
  }

  delete(table: Table<unknown>, key: string): void {
    this.#write(table.name, key, null);
  }

  apply(writes: Iterable<Write>): void {
    for (const { table, key, row } of writes) this.#write(table.name, key, JSON.stringify(row) ?? null);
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
    const records = [...this.#records].flatMap(([kind, values]) =>
      [...values].map(([key, value]) => ({ kind, key, value: value === null ? null : seal.close(kind, key, value) })),
    );
    const unchanged = this.state === base.state && this.#entries.length + records.length + this.#erased.length === 0;
    if (unchanged || this.size === 0) return undefined;
    const { size } = this;
    const root = rootOf(this.#subtrees);
    const checkpoint =
      size === base.size ? base.checkpoint : await signCheckpoint({ log: this.state.log, size, root }, notary);
    const sealed = { size, root: toHex(root), leaf: this.#leaf, checkpoint, state: { ...this.state, time: this.now } };
    const stored = sealHead(sealed, seal);
    return {
      head: { ...sealed, subtrees: this.#subtrees, stored },
      changes: { head: stored, entries: this.#entries, records, erase: this.#erased, shred: this.#shredded },
    };
  }

  #write(kind: string, key: string, value: string | null): void {
    const values = this.#records.get(kind) ?? new Map<string, string | null>();
    this.#records.set(kind, values);
    const earlier = values.get(key);
    this.#undo.push(() => (earlier === undefined ? values.delete(key) : values.set(key, earlier)));
    values.set(key, value);
  }
}
