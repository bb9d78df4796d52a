// A whole log as a stream, for a backup or a move to another store. Nothing is loaded that the head does not vouch for.
import { createHash } from 'node:crypto';
import {
  type Changes,
  type LogReader,
  openDetail,
  type Seal,
  type SealedHead,
  type StoredEntry,
  type StoredHead,
  type StoredRecord,
  sharedTables,
  tampered,
} from '../../core/index.js';
import { Failure } from '../../core/operation/index.js';
import { appendLeaf, leafHash, rootOf, toHex } from '../../core/pure.js';

type KindedRecord = StoredRecord & { readonly kind: string };

/** The head, then each receipt, then each record, then a sealed digest of the records. */
export type Piece =
  | { readonly head: StoredHead }
  | { readonly receipt: Pick<StoredEntry, 'body' | 'detail'> }
  | { readonly record: KindedRecord }
  | { readonly end: string };

/** A head that the log is known to have had. */
export interface KnownHead {
  readonly size: number;
  readonly root: string;
  /** What to say when a log does not extend it. Default: that restoring it would lose receipts. */
  readonly refusal?: Error;
}

const page = 256;

export async function* allRecords(reader: LogReader): AsyncGenerator<KindedRecord> {
  for (const kind of await reader.kinds()) {
    if (sharedTables.includes(kind)) continue;
    // The bound is exclusive, so no range holds the empty key.
    const unnamed = await reader.record(kind, '');
    if (unnamed !== undefined) yield { kind, key: '', value: unnamed };
    for (let after: string | undefined = ''; after !== undefined; ) {
      const records: StoredRecord[] = await reader.records(kind, { after, limit: page });
      for (const record of records) yield { kind, ...record };
      after = records.at(-1)?.key;
    }
  }
}

export async function* piecesOf(reader: LogReader, seal: Seal): AsyncGenerator<Piece> {
  const head = await reader.head();
  if (!head) return;
  yield { head };
  for (let from = 0; from < head.size; from += page) {
    for (const { body, detail } of await reader.entries(from, Math.min(from + page, head.size)))
      yield { receipt: { body, detail } };
  }
  const digest = createHash('sha256').update(head.value);
  for await (const record of allRecords(reader)) {
    digest.update(record.value);
    yield { record };
  }
  yield { end: seal.close('end', '', digest.digest('hex')) };
}

function rolledBack(log: string, known: KnownHead, size: number): Error {
  if (known.refusal) return known.refusal;
  const loss =
    known.size > size ? `had ${known.size} receipts, and this has ${size}` : `had other receipts up to ${known.size}`;
  const next = 'Spending, freezes and used approvals would be forgotten. Restore a later backup, or add --accept-loss.';
  return new Failure('store_tampered', `The log of ${log} ${loss}. ${next}`);
}

/**
 * Checks the pieces of one log, up to its end, and turns them into writes. It throws on any fault, and when the log
 * does not extend one of the `known` heads, so the writes must go into a transaction.
 */
export async function* checkedChanges(
  log: string,
  seal: Seal,
  pieces: AsyncIterator<Piece>,
  known: readonly KnownHead[],
): AsyncGenerator<Changes> {
  const next = async (): Promise<Piece> => {
    const { done, value } = await pieces.next();
    if (done) throw tampered(log, 'the copy is cut short');
    return value;
  };
  const first = await next();
  if (!('head' in first)) throw tampered(log, 'the copy has no head');
  const { head } = first;
  const sealed = JSON.parse(seal.open('head', '', head.value)) as SealedHead;
  const ahead = known.find(({ size }) => size > sealed.size);
  if (ahead) throw rolledBack(log, ahead, sealed.size);

  const digest = createHash('sha256').update(head.value);
  let subtrees: Uint8Array[] = [];
  let size = 0;
  let batch = { head, entries: [] as StoredEntry[], records: [] as KindedRecord[] };
  let piece = await next();
  for (; 'receipt' in piece || 'record' in piece; piece = await next()) {
    if ('record' in piece) {
      const { kind, key, value } = piece.record;
      seal.open(kind, key, value);
      digest.update(value);
      batch.records.push(piece.record);
    } else {
      const grown = appendLeaf(subtrees, size, leafHash(piece.receipt.body));
      const entry = { ...piece.receipt, index: size, hashes: Buffer.concat(grown.completed) };
      openDetail(log, entry, JSON.parse(entry.body));
      batch.entries.push(entry);
      [subtrees, size] = [grown.subtrees, size + 1];
      const forked = known.find((other) => other.size === size && other.root !== toHex(rootOf(subtrees)));
      if (forked) throw rolledBack(log, forked, sealed.size);
    }
    if (batch.entries.length + batch.records.length < page) continue;
    yield batch;
    batch = { head, entries: [], records: [] };
  }
  if (size !== head.size || toHex(rootOf(subtrees)) !== sealed.root)
    throw tampered(log, 'the receipts do not match the signed head');
  if (!('end' in piece) || seal.open('end', '', piece.end) !== digest.digest('hex'))
    throw tampered(log, 'records are missing from the copy');
  yield batch;
}
