import { type Mandate, signerFromSeed } from '../../core/pure.js';
import type { MandateFile } from '../../services/issuing/file/schema.js';
import { readMandate } from '../../services/issuing/source.js';
import { whatBecameWider } from '../../services/worst-case/wider.js';
import type { Widened } from '../../services/worst-case/wider-calls.js';

/** Where the second file gives more than the first. Both are read at one moment, so equal durations are equal. */
export async function widerFile(old: string, next: string, now: number): Promise<Widened[]> {
  // The file that is being replaced may well have run out.
  const before = await readMandate({ file: old, mayHaveEnded: true }, now);
  const after = await readMandate({ file: next }, now);
  const [someone, agent] = [signerFromSeed().did, signerFromSeed().did];
  const filled = ({ principal = someone, ...terms }: MandateFile): Mandate => ({
    ...{ format: 1, log: '', predecessor: null, issued_at: '', policy_hash: '', notary: someone, agent, principal },
    ...{ guardians: { quorum: 1, members: [principal] }, approvers: [principal] },
    ...terms,
  });
  return whatBecameWider(filled(before.terms), filled(after.terms), now);
}
