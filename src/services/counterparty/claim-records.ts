// What the log has recorded of each claim on the bond. It loads no chain package, so the console can read it.

import type { View } from '../../core/index.js';
import { table } from '../../core/pure.js';

/** A claim's latest receipt. */
export interface ClaimRecord {
  readonly stage: string;
  readonly index: number;
  readonly time: string;
  readonly sentence: string;
}

/** By the time of opening and the claim's name. */
export const claimRecords = table<ClaimRecord>({ name: 'bond_claim', retention: 'for ever' });

const mostShown = 20;

export async function latestClaims(view: View): Promise<(Omit<ClaimRecord, 'stage'> & { open: boolean })[]> {
  const rows = await view.list(claimRecords, { reverse: true, limit: mostShown });
  return rows.map(({ value: { stage, ...line } }) => ({ ...line, open: stage === 'open' }));
}
