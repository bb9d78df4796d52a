import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { toHex } from '../../../src/core/keys/bytes.js';
import {
  appendLeaf,
  consistencyRanges,
  inclusionRanges,
  leafHash,
  nodeHash,
  rootOf,
  subtreesOf,
  verifyConsistency,
  verifyInclusion,
} from '../../../src/core/receipts/merkle.js';
import { treeHash } from './support.js';

const leaves = Array.from({ length: 9 }, (_, index) => leafHash(`leaf ${index}`));
const other = leafHash('other');
const node = (range) => treeHash(leaves.slice(...range));
const head = (size) => ({ size, root: node([0, size]) });
const upTo = (count) => [...Array(count).keys()];
const inclusion = (index, size) => ({
  ...head(size),
  index,
  leaf: leaves[index],
  path: inclusionRanges(index, size).map(node),
});

test("hashes carry RFC 6962's prefixes", () => {
  const sha = (...parts) => createHash('sha256').update(Buffer.concat(parts)).digest('hex');
  expect(toHex(leafHash('é'))).toBe(sha(Buffer.of(0), Buffer.from('é')));
  expect(toHex(leafHash(Uint8Array.of(7, 255)))).toBe(sha(Buffer.of(0, 7, 255)));
  expect(toHex(nodeHash(leaves[0], other))).toBe(sha(Buffer.of(1), leaves[0], other));
  expect(toHex(rootOf([]))).toBe(sha());
});

test('appending keeps the complete subtrees, and reports those that it completes', () => {
  let subtrees = [];
  for (const [size, leaf] of leaves.entries()) {
    const step = appendLeaf(subtrees, size, leaf);
    subtrees = step.subtrees;
    const named = subtreesOf([0, size + 1]);
    expect(subtrees).toEqual(named.map(({ last, height }) => node([last + 1 - 2 ** height, last + 1])));
    expect(step.completed).toEqual(upTo(named.at(-1).height + 1).map((up) => node([size + 1 - 2 ** up, size + 1])));
    expect(rootOf(subtrees)).toEqual(head(size + 1).root);
  }
});

test("proofs have the nodes of RFC 6962's example of seven leaves", () => {
  const shown = (ranges) => ranges.map((range) => range.join('-')).join(' ');
  expect([0, 3, 4, 6].map((index) => shown(inclusionRanges(index, 7)))).toEqual([
    '1-2 2-4 4-7',
    '2-3 0-2 4-7',
    '5-6 6-7 0-4',
    '4-6 0-4',
  ]);
  const proofs = [3, 4, 6, 0, 7].map((size) => shown(consistencyRanges(size, 7)));
  expect(proofs).toEqual(['2-3 3-4 0-2 4-7', '4-7', '4-6 6-7 0-4', '', '']);
});

test('each leaf is proved in each tree, and no other leaf is', () => {
  for (const size of [1, 2, 3, 6, 7, 8, 9]) {
    for (const index of upTo(size)) {
      expect(verifyInclusion(inclusion(index, size))).toBe(true);
      expect(verifyInclusion({ ...inclusion(index, size), leaf: other })).toBe(false);
    }
  }
});

test.each(
  Object.entries({
    'a negative index': { ...inclusion(0, 4), index: -1 },
    'a fractional index': { ...inclusion(0, 4), index: 0.5 },
    'a fractional size': { ...inclusion(0, 4), size: 3.5 },
    'the index after the last': { ...inclusion(3, 4), index: 4 },
    'an inner node as its leaf': { ...inclusion(0, 4), leaf: node([0, 2]), path: [node([2, 4])] },
    'a short hash': { ...inclusion(0, 1), leaf: other.subarray(1), root: other.subarray(1) },
    'a long hash in its path': { ...inclusion(1, 2), path: [Uint8Array.of(...leaves[0], 0)] },
  }),
)('an inclusion proof with %s fails', (_, proof) => expect(verifyInclusion(proof)).toBe(false));

test('each tree is proved to extend each earlier one, and no other', () => {
  for (const size of [1, 2, 6, 7, 8, 9]) {
    for (let old = 1; old <= size; old++) {
      const proof = consistencyRanges(old, size).map(node);
      expect(verifyConsistency(head(old), head(size), proof)).toBe(true);
      expect(verifyConsistency({ size: old, root: other }, head(size), proof)).toBe(false);
      expect(verifyConsistency(head(old), { size, root: other }, proof)).toBe(false);
      expect(verifyConsistency(head(old), head(size), [...proof, other])).toBe(false);
    }
  }
});

test.each(
  Object.entries({
    'from an empty tree': [{ ...head(1), size: 0 }, head(1), []],
    'from a negative size': [{ ...head(1), size: -1 }, { ...head(1), size: -1 }, []],
    'to a fractional size': [head(1), { ...head(2), size: 1.5 }, [leaves[1]]],
    'to a smaller tree': [{ ...head(1), size: 2 }, head(1), []],
    'that is cut short': [head(2), { ...head(2), size: 4 }, []],
    'from a long root': [{ size: 1, root: Uint8Array.of(...leaves[0], 0) }, head(2), [leaves[1]]],
  }),
)('a consistency proof %s fails', (_, parts) => expect(verifyConsistency(...parts)).toBe(false));

test('a head is consistent with itself whatever its root, as the public vectors demand', () => {
  const head = { size: 1, root: Uint8Array.of(1) };

  expect(verifyConsistency(head, head, [])).toBe(true);
});
