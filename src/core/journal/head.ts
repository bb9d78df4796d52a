import { toHex } from '../keys/bytes.js';
import { hashSize, leafHash, type Range, rootOf, subtreesOf } from '../receipts/merkle.js';
import type { LogReader, StoredHead } from '../store/store.js';
import { type Seal, tampered } from './seal.js';
import type { LogState } from './state.js';

/** What each commit seals. */
export interface SealedHead {
  readonly size: number;
  readonly root: string;
  /** The last leaf. */
  readonly leaf: string | null;
  /** The signed tree head, as a C2SP note. */
  readonly checkpoint: string;
  readonly state: LogState;
}

/** A commit, with what appending to it needs. */
export interface Head extends SealedHead {
  readonly subtrees: readonly Uint8Array[];
  /** As the store has it; undefined for a log that does not exist yet. */
  readonly stored?: StoredHead;
}

export const emptyHead: Head = {
  size: 0,
  root: toHex(rootOf([])),
  leaf: null,
  checkpoint: '',
  state: { log: '', time: 0, mandates: {}, format: 2 },
  subtrees: [],
};

export function sealHead({ size, root, leaf, checkpoint, state }: SealedHead, seal: Seal): StoredHead {
  return { size, value: seal.close('head', '', JSON.stringify({ size, root, leaf, checkpoint, state })) };
}

/** The stored hashes of the complete subtrees that make up each range, in one request to the store. */
export async function readSubtrees(log: string, reader: LogReader, ranges: readonly Range[]): Promise<Uint8Array[][]> {
  const wanted = ranges.map(subtreesOf);
  const rows = (await reader.hashes(wanted.flat().map(({ last }) => last))).values();
  return wanted.map((subtrees) =>
    subtrees.map(({ last, height }) => {
      const hash = rows.next().value?.subarray(height * hashSize, (height + 1) * hashSize);
      if (hash?.length !== hashSize) throw tampered(log, `receipt ${last} is missing or cut short`);
      return hash;
    }),
  );
}

/** Opens a stored head, and checks the tree's edge and its last receipt against it. Exports check all the rest. */
export async function openHead(log: string, reader: LogReader, stored: StoredHead, seal: Seal): Promise<Head> {
  const head = JSON.parse(seal.open('head', '', stored.value)) as SealedHead;
  const [[subtrees = []], [last]] = await Promise.all([
    readSubtrees(log, reader, [[0, head.size]]),
    reader.entries(head.size - 1, head.size),
  ]);
  if (head.size !== stored.size || toHex(rootOf(subtrees)) !== head.root)
    throw tampered(log, 'the tree does not match its signed head');
  if (!last || toHex(leafHash(last.body)) !== head.leaf)
    throw tampered(log, 'the last receipt does not match the signed head');
  return { ...head, subtrees, stored };
}
