// RFC 6962 trees. Sizes pass 2^32, so this file divides where others would shift.
import { equalBytes } from '@noble/curves/utils.js';
import { sha256, sha256Hex } from '../keys/bytes.js';

/** The leaves from `from` up to but not including `to`. */
export type Range = readonly [from: number, to: number];

export const hashSize = 32;

export function leafHash(data: string | Uint8Array): Uint8Array {
  if (typeof data === 'string') return sha256(`\0${data}`);
  const prefixed = new Uint8Array(data.length + 1);
  prefixed.set(data, 1);
  return sha256(prefixed);
}

/** Several times faster than `toHex(leafHash(body))`, which makes a buffer. */
export const leafHex = (body: string): string => sha256Hex(`\0${body}`);

const nodeInput = new Uint8Array(1 + 2 * hashSize).fill(1);

export function nodeHash(left: Uint8Array, right: Uint8Array): Uint8Array {
  nodeInput.set(left, 1);
  nodeInput.set(right, 1 + hashSize);
  return sha256(nodeInput);
}

function largestPowerOfTwoBelow(count: number): number {
  let power = 1;
  while (power * 2 < count) power *= 2;
  return power;
}

/** The complete subtrees that make up a node of the tree, largest first. Each is named by its last leaf. */
export function subtreesOf([from, to]: Range): { last: number; height: number }[] {
  const subtrees: { last: number; height: number }[] = [];
  for (let at = from; at < to; ) {
    const size = largestPowerOfTwoBelow(to - at + 1);
    at += size;
    subtrees.push({ last: at - 1, height: Math.round(Math.log2(size)) });
  }
  return subtrees;
}

/** The hash of a node, from the hashes of `subtreesOf` it. */
export function rootOf(subtrees: readonly Uint8Array[]): Uint8Array {
  return subtrees.length === 0 ? sha256('') : subtrees.reduceRight((right, left) => nodeHash(left, right));
}

/**
 * Adds a leaf to a tree of `size` leaves, given as its complete subtrees. `completed` is the leaf and then the root
 * of each subtree that it completes: all that must be stored for later proofs.
 */
export function appendLeaf(
  subtrees: readonly Uint8Array[],
  size: number,
  leaf: Uint8Array,
): { subtrees: Uint8Array[]; completed: Uint8Array[] } {
  const next = [...subtrees];
  const completed = [leaf];
  let hash = leaf;
  for (let below = size; below % 2 === 1; below = (below - 1) / 2) {
    hash = nodeHash(next.pop() as Uint8Array, hash);
    completed.push(hash);
  }
  next.push(hash);
  return { subtrees: next, completed };
}

/** The nodes of an inclusion proof, from the leaf's sibling upward. */
export function inclusionRanges(index: number, size: number): Range[] {
  const ranges: Range[] = [];
  for (let [from, to] = [0, size]; to - from > 1; ) {
    const split = from + largestPowerOfTwoBelow(to - from);
    ranges.push(index < split ? [split, to] : [from, split]);
    if (index < split) to = split;
    else from = split;
  }
  return ranges.reverse();
}

/** The nodes of a consistency proof, in its order. */
export function consistencyRanges(oldSize: number, size: number): Range[] {
  if (oldSize === 0 || oldSize === size) return [];
  // The old tree's last subtree is a node of the new tree, and the proof is that node's path to the root.
  const start = oldSize - 2 ** (subtreesOf([0, oldSize]).at(-1)?.height ?? 0);
  const above = inclusionRanges(oldSize - 1, size).filter(([from, to]) => to <= start || from >= oldSize);
  return start === 0 ? above : [[start, oldSize], ...above];
}

const isCount = (value: number): boolean => Number.isSafeInteger(value) && value >= 0;
const areHashes = (hashes: readonly Uint8Array[]): boolean => hashes.every(({ length }) => length === hashSize);

export interface Inclusion {
  readonly index: number;
  readonly size: number;
  readonly leaf: Uint8Array;
  readonly path: readonly Uint8Array[];
  readonly root: Uint8Array;
}

export function verifyInclusion({ index, size, leaf, path, root }: Inclusion): boolean {
  if (!isCount(index) || !isCount(size) || index >= size || !areHashes([leaf, ...path])) return false;
  const ranges = inclusionRanges(index, size);
  if (ranges.length !== path.length) return false;
  const onTheLeft = ranges.map(([from]) => from < index);
  const computed = path.reduce(
    (hash, sibling, at) => (onTheLeft[at] ? nodeHash(sibling, hash) : nodeHash(hash, sibling)),
    leaf,
  );
  return equalBytes(computed, root);
}

export interface TreeHead {
  readonly size: number;
  readonly root: Uint8Array;
}

/** Whether `newer` holds all that `older` held, unchanged. A proof from an empty tree proves nothing, so it fails. */
export function verifyConsistency(older: TreeHead, newer: TreeHead, proof: readonly Uint8Array[]): boolean {
  if (!isCount(older.size) || !isCount(newer.size) || older.size === 0 || older.size > newer.size) return false;
  if (older.size === newer.size) return proof.length === 0 && equalBytes(older.root, newer.root);
  const ranges = consistencyRanges(older.size, newer.size);
  if (ranges.length !== proof.length || !areHashes([older.root, ...proof])) return false;
  const startsInProof = ranges[0]?.[1] === older.size;
  let oldRoot = startsInProof ? (proof[0] as Uint8Array) : older.root;
  let newRoot = oldRoot;
  for (const [at, hash] of proof.entries()) {
    if (startsInProof && at === 0) continue;
    const inOldTree = (ranges[at] as Range)[0] < older.size;
    if (inOldTree) oldRoot = nodeHash(hash, oldRoot);
    newRoot = inOldTree ? nodeHash(hash, newRoot) : nodeHash(newRoot, hash);
  }
  return equalBytes(oldRoot, older.root) && equalBytes(newRoot, newer.root);
}
