import { sha256Hex, toHex } from '../keys/bytes.js';
import { parseJson } from '../operation/json.js';
import { inclusionRanges, leafHash, rootOf, verifyInclusion } from '../receipts/merkle.js';
import { type ReceiptBody, saltBytes } from '../receipts/receipt.js';
import type { KeyRange, LogReader, StoredEntry, StoredRecord } from '../store/store.js';
import { type Head, readSubtrees } from './head.js';
import { type Seal, tampered } from './seal.js';
import type { LogState } from './state.js';
import type { Table } from './table.js';
import type { View } from './view.js';

export interface Source {
  readonly log: string;
  readonly reader: LogReader;
  readonly head: Head;
  readonly seal: Seal;
  readonly clock: number;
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

  async get<Value>({ name: kind }: Table<Value>, key: string): Promise<Value | undefined> {
    const sealed = await this.source.reader.record(kind, key);
    return sealed === undefined ? undefined : JSON.parse(this.source.seal.open(kind, key, sealed));
  }

  async list<Value>({ name: kind }: Table<Value>, range: KeyRange = {}): Promise<{ key: string; value: Value }[]> {
    const records = await this.stored(kind, range);
    return records.map(({ key, value }) => ({ key, value: JSON.parse(this.source.seal.open(kind, key, value)) }));
  }

  protected stored(kind: string, range: KeyRange): Promise<StoredRecord[]> {
    return this.source.reader.records(kind, range);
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
