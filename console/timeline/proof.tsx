import { canonical, fromHex, inclusionRanges, leafHash, nodeHash, type Receipt, toHex } from '../../src/core/pure.js';
import type { ReceiptChecks } from '../../src/verify/receipt.js';
import type { Check } from '../../src/verify/report.js';
import { count } from '../lib/format.js';

const meanings: Record<keyof ReceiptChecks, readonly [name: string, held: string, broken: string]> = {
  schema: ['Schema', 'It has the form of a receipt.', 'It is not a receipt, or it is cut short.'],
  leaf: ['Leaf hash', 'Its contents hash to its leaf.', 'Its contents were changed.'],
  proof: ['Merkle proof', "Its path leads to the log's root.", "Its path does not lead to the log's root."],
  signature: ['Signature', 'The notary signed it as it stands.', 'This key did not sign it as it stands.'],
  approval: ['Approval', 'What ran is what people signed.', 'What ran is not what was signed.'],
};

export function checksInWords(checks: Partial<ReceiptChecks>): Record<string, Check> {
  return Object.fromEntries(
    Object.entries(meanings).flatMap(([key, [name, held, broken]]) => {
      const passed = checks[key as keyof ReceiptChecks];
      return passed === undefined ? [] : [[name, { status: passed ? 'pass' : 'fail', reason: passed ? held : broken }]];
    }),
  );
}

const [width, rise, box] = [400, 34, 76];
const middle = width / 2;

function Node({ x, y, hash, look }: { x: number; y: number; hash: string; look: string }) {
  return (
    <g className={look}>
      <title>{hash}</title>
      <rect x={x - box / 2} y={y - 10} width={box} height={20} rx={5} />
      <text x={x} y={y + 4} textAnchor="middle">
        {hash.slice(0, 8)}
      </text>
    </g>
  );
}

/** Every hash on the spine is computed here from the body, so an edit shows as a root that differs. */
export function MerklePath({ receipt: { body, proof } }: { receipt: Receipt }) {
  let hash = leafHash(canonical(body));
  const leaf = toHex(hash);
  const ranges = inclusionRanges(body.index, proof.size);
  const levels = proof.path.slice(0, ranges.length).map((sibling, at) => {
    const [from = 0, to = 0] = ranges[at] ?? [];
    const left = from < body.index;
    hash = left ? nodeHash(fromHex(sibling), hash) : nodeHash(hash, fromHex(sibling));
    return { sibling, side: left ? -1 : 1, covers: to - from, parent: toHex(hash), from };
  });
  const reaches = toHex(hash) === proof.root;
  const spine = reaches ? 'spine good' : 'spine bad';
  const bottom = 30 + levels.length * rise;
  const top = reaches ? `Root of ${count(proof.size)} receipts` : `Not the signed root, ${proof.root.slice(0, 8)}`;
  return (
    <svg className="merkle" viewBox={`0 0 ${width} ${bottom + 32}`} role="img" aria-label={`Merkle path. ${top}`}>
      <text x={middle} y={12} textAnchor="middle" className="caption">
        {top}
      </text>
      <path className={spine} d={`M${middle} 30V${bottom}`} />
      {levels.map(({ sibling, side, covers, parent, from }, at) => {
        const [x, y] = [middle + side * 96, bottom - at * rise];
        return (
          <g key={from}>
            <path d={`M${x} ${y - 10}V${y - rise + 8}q0 -8 ${-side * 8} -8H${middle}`} />
            <Node x={x} y={y} hash={sibling} look="sibling" />
            <text x={x + side * 44} y={y + 4} textAnchor={side < 0 ? 'end' : 'start'} className="caption">
              {covers === 1 ? `#${from}` : `×${count(covers)}`}
            </text>
            <Node x={middle} y={y - rise} hash={parent} look={spine} />
          </g>
        );
      })}
      <Node x={middle} y={bottom} hash={leaf} look={spine} />
      <text x={middle} y={bottom + 26} textAnchor="middle" className="caption">
        Receipt #{body.index}
      </text>
    </svg>
  );
}
