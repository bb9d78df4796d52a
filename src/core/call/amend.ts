import type { Home } from '../journal/home.js';
import type { Write } from '../journal/table.js';
import type { View } from '../journal/view.js';
import { standingOf } from '../standing/chain.js';

/** A change to a defence's tables that no call brings about, such as a person's word or a server's list of tools. */
export interface Amendment<Result> {
  readonly writes: readonly Write[];
  /** Its index will be the size of the view. */
  readonly receipt?: {
    readonly fields: { readonly kind: 'session' | 'tool' | 'trust' | 'register'; readonly [field: string]: unknown };
    readonly detail: object;
  };
  readonly result?: Result;
}

/** `plan` runs under the write lock, so whatever needs the disk is found out before. */
export function amend<Result = void>(
  home: Home,
  name: string,
  plan: (view: View) => Promise<Amendment<Result>>,
): Promise<Result> {
  return home.journal(name).write(async (draft) => {
    const { writes, receipt, result } = await plan(draft);
    if (receipt) draft.append({ ...receipt.fields, mandate: standingOf(draft, name).id }, receipt.detail);
    draft.apply(writes);
    return result as Result;
  });
}
