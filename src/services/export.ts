import { openDetail, type StoredEntry, tampered } from '../core/index.js';
import { type JsonObject, parseJson } from '../core/operation/index.js';
import {
  type ChainedReceipt,
  type Disclosure,
  inclusionRanges,
  leafHash,
  leafHex,
  nodeHash,
  type Receipt,
  type ReceiptBody,
  rootOf,
  saltBytes,
  signReceipt,
  toHex,
  withDisclosed,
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

export interface Disclosing {
  /** Every value. */
  readonly disclose?: boolean;
  /** What each call spent. */
  readonly spending?: boolean;
}

function shownOf(
  name: string,
  entry: StoredEntry,
  body: ReceiptBody,
  options: Disclosing,
): Omit<ChainedReceipt, 'body'> {
  const values = options.disclose || options.spending ? openDetail(name, entry, body) : undefined;
  const salt = options.disclose && entry.detail?.slice(0, saltBytes * 2);
  const spending = options.spending && spendingIn(body, values);
  return { ...(salt && values && { disclosure: { salt, values } }), ...(spending && { spending }) };
}

/** Receipts that can each be verified alone, all proved against one head and signed. */
export async function* exportReceipts(
  home: Home,
  name: string,
  options: ReceiptRange & Disclosing = {},
): AsyncGenerator<Receipt> {
  for await (const { entry, ...parts } of proved(home, name, options)) {
    const shown = shownOf(name, entry, parts.body, options);
    yield await signReceipt({ ...parts, ...shown }, await home.keys.signer('notary'));
  }
}

/** It is not yet shown to be the notary's. */
export function bodyOf(log: string, { index, body }: Pick<StoredEntry, 'index' | 'body'>): ReceiptBody {
  try {
    return { ...JSON.parse(body) };
  } catch {
    throw tampered(log, `receipt ${index} is missing or cut short`);
  }
}

const bodiesPerRead = 128;
const prevKey = ',"prev":"';

const follows = (body: string, leaf: string): boolean =>
  body.startsWith(leaf, body.indexOf(prevKey) + prevKey.length) || body.includes(prevKey + leaf);

export interface ExportTerms extends Omit<ReceiptRange, 'reverse'>, Disclosing {
  /** The receipts whose values may leave. Default: all. */
  readonly mayShow?: (body: ReceiptBody) => boolean;
}

/**
 * The lines of an export, many at a time. Only the last is proved and signed, and the chain of leaves leads back from
 * it. An edited store ends the stream with a `Failure` before anything is signed.
 */
export async function* exportLines(home: Home, name: string, terms: ExportTerms = {}): AsyncGenerator<string[]> {
  const journal = home.journal(name);
  const reader = home.store.reader(journal.name);
  // Without an end, the last line must be the last of the very head that proves it, though the log grows meanwhile.
  const { value: last } = await proved(home, name, { from: terms.from, to: terms.to, reverse: true }).next();
  if (!last) return;
  const { entry: lastEntry, ...lastParts } = last as Proved;
  const shown = (entry: StoredEntry, body: ReceiptBody): Omit<ChainedReceipt, 'body'> =>
    terms.mayShow?.(body) === false ? {} : shownOf(name, entry, body, terms);
  let leaf: string | undefined;
  let earlier: string | undefined;
  const checkChain = (bodies: readonly string[], from: number, to: number): void => {
    let isUnbroken = bodies.length === to - from;
    for (const body of bodies) {
      isUnbroken &&= leaf === undefined || follows(body, leaf);
      leaf = leafHex(body);
    }
    if (!isUnbroken)
      throw tampered(
        journal.name,
        `a receipt from ${Math.max(from - 1, 0)} to ${to - 1} does not match the signed head`,
      );
  };
  const withValues = (entry: StoredEntry): string => {
    const body = bodyOf(journal.name, entry);
    const parts = shown(entry, body);
    earlier = withDisclosed(earlier, { body, ...parts });
    const rest = JSON.stringify(parts).slice(1);
    return `{"body":${entry.body}${rest === '}' ? '' : ','}${rest}`;
  };

  for (let from = Math.max(terms.from ?? 0, 0); from < lastEntry.index; from += bodiesPerRead) {
    const to = Math.min(from + bodiesPerRead, lastEntry.index);
    const entries = terms.disclose || terms.spending ? await reader.entries(from, to) : undefined;
    const bodies = entries?.map(({ body }) => body) ?? (await reader.bodies(from, to)).split('\n');
    checkChain(bodies, from, to);
    yield entries?.map(withValues) ?? bodies.map((body) => `{"body":${body}}`);
  }
  checkChain([lastEntry.body], lastEntry.index, lastEntry.index + 1);
  const parts = { ...lastParts, ...shown(lastEntry, lastParts.body), ...(earlier && { earlier }) };
  yield [JSON.stringify(await signReceipt(parts, await home.keys.signer('notary')))];
}
