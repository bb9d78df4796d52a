import { canonical, toHex } from '../../../src/core/keys/bytes.js';
import { signerFromSeed } from '../../../src/core/keys/signer.js';
import { signCheckpoint } from '../../../src/core/receipts/checkpoint.js';
import { inclusionRanges, leafHash, nodeHash } from '../../../src/core/receipts/merkle.js';
import { commit, signReceipt } from '../../../src/core/receipts/receipt.js';

export const keyOf = (seed: number) => signerFromSeed(new Uint8Array(32).fill(seed));
export const [notary, stranger] = [keyOf(1), keyOf(2)];
export const [log, mandate, salt] = ['a'.repeat(64), 'b'.repeat(64), 'c'.repeat(32)];
export const timeOf = (index: number) => new Date(Date.UTC(2030, 0, 1, 0, 0, index)).toISOString();

/** RFC 6962's recursive definition of a tree's hash. */
export function treeHash(leaves: Uint8Array[]): Uint8Array {
  if (leaves.length === 1) return leaves[0];
  const half = 2 ** Math.ceil(Math.log2(leaves.length) - 1);
  return nodeHash(treeHash(leaves.slice(0, half)), treeHash(leaves.slice(half)));
}

/** A signed log, with no store. Each entry is laid over a body; its `values` are committed to and disclosed. */
export async function logOf(entries: any[]) {
  const leaves: Uint8Array[] = [];
  const parts = entries.map(({ values, ...fields }, index) => {
    const disclosure = values && { salt, values: JSON.stringify(values) };
    const body = {
      ...{ log, mandate, index, kind: 'decision', time: timeOf(index), prev: index ? toHex(leaves[index - 1]) : null },
      ...(disclosure && { commitment: commit(salt, disclosure.values) }),
      ...fields,
    };
    leaves.push(leafHash(canonical(body)));
    return { body, leaf: toHex(leaves[index]), ...(disclosure && { disclosure }) };
  });
  const [size, root] = [leaves.length, toHex(treeHash(leaves))];
  const pathOf = (index) => inclusionRanges(index, size).map((range) => toHex(treeHash(leaves.slice(...range))));
  const receipts = await Promise.all(
    parts.map((part, index) => signReceipt({ ...part, proof: { size, root, path: pathOf(index) } }, notary)),
  );
  return {
    receipts,
    root,
    leaves,
    lines: receipts.map((receipt) => JSON.stringify(receipt)),
    checkpoint: (at = size, signer = notary, more = {}) =>
      signCheckpoint({ log, size: at, root: treeHash(leaves.slice(0, at)), ...more }, signer),
  };
}
