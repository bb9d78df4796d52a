import { type Statement, sha256Hex, signedBytes } from '../core/pure.js';
import { clockSkew, Unproven } from './evidence.js';
import type { ReplayStore } from './replays.js';

/** The replay store failed, so the fault is the counterparty's own. */
export class ReplaysUnavailable extends Unproven {}

/** Call it only for a verified statement, so that a stranger can neither fill the store nor use up another's. */
export async function useOnce(
  statement: Statement<{ readonly issued: string }>,
  replays: ReplayStore,
  now: number,
): Promise<void> {
  let first: boolean;
  try {
    first = await replays.claim({
      id: sha256Hex(signedBytes(statement)),
      issued: Date.parse(statement.subject.issued),
      // A node whose clock is behind still accepts the statement after this one would not.
      keepFor: Date.parse(statement.expires) - now + clockSkew,
    });
  } catch (cause) {
    throw new ReplaysUnavailable('The replay store cannot be reached, so nothing is accepted.', { cause });
  }
  if (!first) throw new Unproven(`The ${statement.type} has been used already, or is older than the replay store.`);
}
