import { randomHex } from '../../core/pure.js';
import { readReceipts } from '../../services/export.js';
import type { Home } from '../../services/home/open.js';
import { objectIn } from '../settings/values.js';

/**
 * A refusal alone could come from anything. The proof is its receipt in this home's log, holding a value made up just
 * now. `probe` makes the call; this resolves to its answer and to the receipt's index.
 */
export async function prove<Answer>(
  home: Home,
  mandate: string,
  probe: (nonce: string) => Promise<Answer>,
): Promise<{ answer: Answer; receipt: number }> {
  const nonce = randomHex(16);
  const from = await home.journal(mandate).read(async ({ size }) => size);
  const answer = await probe(nonce);
  for await (const { body, detail } of readReceipts(home, mandate, { from })) {
    if (body.decision === 'deny' && objectIn(detail, 'operation', 'args').nonce === nonce)
      return { answer, receipt: body.index };
  }
  throw new Error(`The call left no refusal in the log of ${mandate} here. Does the entry name another home?`);
}
