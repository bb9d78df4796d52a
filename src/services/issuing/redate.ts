import { credits, type Draft, ledger } from '../../core/index.js';
import { sortable } from '../../core/pure.js';

/** After a clock that ran ahead is put right: what was charged or credited "in the future" counts as of now. */
export async function redateFutureRows(draft: Draft): Promise<void> {
  const present = sortable(draft.now);
  for (const kind of [ledger, credits]) {
    for (let after: string | undefined = ''; after !== undefined; ) {
      const rows: { key: string; value: string }[] = await draft.list(kind, { after, limit: 10_000 });
      for (const { key, value } of rows) {
        const [account, time = '', ...receipt] = key.split('\t');
        if (time <= present) continue;
        draft.delete(kind, key);
        // An account's rows come in order, so its latest total is the one that stays.
        draft.put(kind, [account, present, ...receipt].join('\t'), value);
      }
      after = rows.at(-1)?.key;
    }
  }
}
