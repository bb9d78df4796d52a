import { openDetail, type StoredEntry, tampered } from '../core/index.js';
import { type JsonObject, parseJson } from '../core/operation/index.js';
import {
  type Disclosure,
  inclusionRanges,
  leafHash,
  nodeHash,
  type Receipt,
  type ReceiptBody,
  rootOf,
  saltBytes,
  signReceipt,
  toHex,
} from '../core/pure.js';
import type { Home } from './home/open.js';

export interface ReceiptRange {
  /** The first index. Default: 0. */
  readonly from?: number;
  /** One past the last. Default: the log's size when reading starts. */
  readonly to?: number;
  readonly reverse?: boolean;
}

export interface LoggedReceipt {
  readonly body: ReceiptBody;
  /** The values behind its commitment, unless they were erased. */
  readonly detail?: JsonObject;
}

interface Proved extends Pick<Receipt, 'body' | 'leaf' | 'proof'> {
  readonly entry: StoredEntry;
}

/** A power of two, so that each block is one node of the tree and its receipts share the rest of their path. */
const blockSize = 64;

/** Every level of the tree over these leaves, from the leaves to the root. An odd node rises unchanged. */
function levelsOver(leaves: readonly Uint8Array[]): (readonly Uint8Array[])[] {
  const levels = [leaves];
  for (let level = leaves; level.length > 1; levels.push(level)) {
    const below = level;
    level = Array.from({ length: Math.ceil(below.length / 2) }, (_, at) => rootOf(below.slice(2 * at, 2 * at + 2)));
  }
  return levels;
}

/** Streams receipts, each rehashed from its stored body and proved against the signed head. */
async function* proved(home: Home, name: string, range: ReceiptRange): AsyncGenerator<Proved> {
  const journal = home.journal(name);
  const reader = home.store.reader(journal.name);
  const head = await journal.head();
  const { size } = head;
  const root = toHex(head.root);
  const [from, to] = [Math.max(range.from ?? 0, 0), Math.min(range.to ?? size, size)];
  const step = range.reverse ? -blockSize : blockSize;
  const firstBlock = Math.floor((range.reverse ? to - 1 : from) / blockSize) * blockSize;

  for (let start = firstBlock; start < to && start + blockSize > from; start += step) {
    const end = Math.min(start + blockSize, size);
    const above = inclusionRanges(start, size).filter(([first, last]) => first >= end || last <= start);
    const [entries, upperPath] = await Promise.all([reader.entries(start, end), journal.nodes(above)]);
    const levels = levelsOver(entries.map(({ body }) => leafHash(body)));
    const computed = upperPath.reduce(
      (hash, sibling, at) => ((above[at]?.[0] ?? 0) < start ? nodeHash(sibling, hash) : nodeHash(hash, sibling)),
      rootOf(levels.at(-1) ?? []),
    );
    if (entries.length !== end - start || toHex(computed) !== root) {
      throw tampered(journal.name, `a receipt from ${start} to ${end - 1} does not match the signed head`);
    }
    const [hexLevels, upperHex] = [levels.map((level) => level.map(toHex)), upperPath.map(toHex)];
    for (const entry of range.reverse ? entries.reverse() : entries) {
      if (entry.index < from || entry.index >= to) continue;
      const at = entry.index - start;
      const path = [...hexLevels.flatMap((level, height) => level[(at >> height) ^ 1] ?? []), ...upperHex];
      yield { entry, body: JSON.parse(entry.body), leaf: hexLevels[0]?.[at] ?? '', proof: { size, path, root } };
    }
  }
}

/** Receipts with their values, for reading here. An edited store ends the stream with a `Failure`. */
export async function* readReceipts(home: Home, name: string, range: ReceiptRange = {}): AsyncGenerator<LoggedReceipt> {
  for await (const { entry, body } of proved(home, name, range)) {
    const values = openDetail(name, entry, body);
    yield { body, detail: values === undefined ? undefined : (parseJson(values, Infinity) as JsonObject) };
  }
}

/** What an allowed call spent, without its other values. */
function spendingIn(body: ReceiptBody, values: string | undefined): Disclosure | undefined {
  const spends = body.kind === 'decision' ? body.decision === 'allow' : body.spending !== undefined;
  if (!spends || values === undefined) return undefined;
  const { spent, spending_salt: salt = '0'.repeat(saltBytes * 2) } = JSON.parse(values);
  return { salt, values: JSON.stringify({ spent }) };
}

/** Receipts for others to verify, all proved against one head and signed. Values leave only with `disclose`, and amounts also with `spending`. */
export async function* exportReceipts(
  home: Home,
  name: string,
  options: ReceiptRange & { readonly disclose?: boolean; readonly spending?: boolean } = {},
): AsyncGenerator<Receipt> {
  for await (const { entry, ...parts } of proved(home, name, options)) {
    const values = options.disclose ? openDetail(name, entry, parts.body) : undefined;
    const salt = entry.detail?.slice(0, saltBytes * 2);
    const disclosed = salt && values ? { ...parts, disclosure: { salt, values } } : parts;
    const spending = options.spending && spendingIn(parts.body, openDetail(name, entry, parts.body));
    yield await signReceipt({ ...disclosed, ...(spending && { spending }) }, await home.keys.signer('notary'));
  }
}
