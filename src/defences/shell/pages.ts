// The sites that a session's page reader was pointed at.

import type { Erasing } from '../../core/call/defence.js';
import { hashedKey } from '../../core/journal/keys.js';
import { table } from '../../core/journal/table.js';
import type { Draft, View } from '../../core/journal/view.js';
import { siteOf } from './network.js';

const keyOf = (session: string, url: string): string => `${siteOf(url)} ${session}`;

const pagesRead = table<number>({ name: 'page-read', retention: 'for ever' });

export function notePage(draft: Draft, session: string, url: string, receipt: number): void {
  draft.put(pagesRead, keyOf(session, url), receipt);
}

export async function wasPageRead(view: View, session: string, url: string): Promise<boolean> {
  const key = keyOf(session, url);
  return ((await view.get(pagesRead, key)) ?? (await view.get(pagesRead, hashedKey(key)))) !== undefined;
}

export async function erasePages(draft: Draft, { covers }: Erasing): Promise<void> {
  for (const { key, value: receipt } of await draft.list(pagesRead)) {
    if (!key.includes(' ') || !covers(receipt)) continue;
    draft.delete(pagesRead, key);
    draft.put(pagesRead, hashedKey(key), receipt);
  }
}
