import { equalBytes } from '@noble/curves/utils.js';
import { type Did, fromHex, isHex, type TreeHead, verifyConsistency } from '../core/pure.js';
import { verifyCheckpoint } from './checkpoint.js';
import type { Evidence } from './presentation.js';

/** The log's account of its own past: the root that it had at `size`, and the proof from there to its head. */
export interface Earlier {
  readonly size: number;
  readonly root: string;
  readonly path: readonly string[];
}

/** What a guardian or witness is shown. */
export interface Observation extends Evidence {
  readonly earlier?: Earlier;
}

/**
 * - `forked`: the two heads cannot both be true, and anyone can check that.
 * - `shrank`: the head is an older one, which is a rollback or only a stale copy.
 * - `unproven`: no valid proof joins the two heads.
 */
export type Growth = 'grew' | 'forked' | 'shrank' | 'unproven';

export function growthOf(seen: TreeHead, head: TreeHead, earlier: Earlier | undefined): Growth {
  if (head.size < seen.size) return 'shrank';
  if (head.size === seen.size) return equalBytes(head.root, seen.root) ? 'grew' : 'forked';
  const wellFormed = Array.isArray(earlier?.path) && [earlier.root, ...earlier.path].every((hash) => isHex(hash, 32));
  if (!earlier || !wellFormed) return 'unproven';
  const root = fromHex(earlier.root);
  // A proof that merely fails could be anyone's forgery. One that holds for another root convicts the notary.
  if (!verifyConsistency({ size: seen.size, root }, head, earlier.path.map(fromHex))) return 'unproven';
  return equalBytes(root, seen.root) ? 'grew' : 'forked';
}

/** Two heads that one log's notary signed, and that cannot both be true. */
export interface Fork {
  readonly log: string;
  readonly notary: Did;
  readonly seen: string;
  readonly shown: string;
  /** When `shown` is larger: the proof that it grew from another root than `seen` has. */
  readonly earlier?: Earlier;
}

/** Whether the evidence proves that this notary signed two histories. */
export function verifyFork(fork: Fork, notary: Did): boolean {
  const [seen, shown] = [fork?.seen, fork?.shown].map((note) => verifyCheckpoint(String(note), notary));
  return !!seen && seen.log === shown?.log && growthOf(seen, shown, fork.earlier) === 'forked';
}
