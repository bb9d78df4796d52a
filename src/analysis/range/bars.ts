import { rmSync } from 'node:fs';
import { canonical, type Receipt, sha256Hex } from '../../core/pure.js';
import { exportReceipts } from '../../services/export.js';
import { openHome } from '../../services/home/open.js';
import { issueMandate } from '../../services/issuing/issue.js';
import type { Family } from './family.js';
import { root } from './world/places.js';

export interface Bar {
  /** The bar as a file. */
  readonly text: string;
  readonly sha256: string;
  /** The index of the receipt that holds the hash. */
  readonly receipt: number;
}

export interface Proof {
  /** The key that verifies the receipts. It is made for this run, and lost with it. */
  readonly notary: string;
  readonly receipts: readonly Receipt[];
}

const name = 'range-log';

/** The run's own log, apart from those of its attempts: first every bar, and then each family's result. */
export async function openRunLog() {
  const path = `${root}/log`;
  rmSync(path, { recursive: true, force: true });
  const home = await openHome({ path });
  const { id: mandate, notary } = await issueMandate(home, {
    text: JSON.stringify({ name, scope: { valid_until: '30d' } }),
  });
  const append = (kind: string, fields: object): Promise<number> =>
    home.journal(name).write((draft) => draft.append({ mandate, kind, ...fields }));
  return {
    async setBar({ id, bar }: Pick<Family, 'id' | 'bar'>): Promise<Bar> {
      const text = canonical({ family: id, first_refusal: bar });
      const sha256 = sha256Hex(text);
      return { text, sha256, receipt: await append('range_bar', { family: id, bar: sha256 }) };
    },
    record: (family: string, counts: object): Promise<number> => append('range_result', { family, ...counts }),
    async close(): Promise<Proof> {
      const receipts: Receipt[] = [];
      for await (const receipt of exportReceipts(home, name)) receipts.push(receipt);
      await home.close();
      return { notary, receipts };
    },
  };
}
