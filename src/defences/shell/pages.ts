// The sites that a session's page reader was pointed at.

import type { Erasing } from '../../core/call/defence.js';
import { hashedKey } from '../../core/journal/keys.js';
import type { Draft, View } from '../../core/journal/view.js';
import { siteOf } from './network.js';

const kind = 'page-read';

const keyOf = (session: string, url: string): string => `${siteOf(url)} ${session}`;

export function notePage(draft: Draft, session: string, url: string, receipt: number): void {
  draft.put(kind, keyOf(session, url), receipt);
}

export async function wasPageRead(view: View, session: string, url: string): Promise<boolean> {
  const key = keyOf(session, url);
  return ((await view.get(kind, key)) ?? (await view.get(kind, hashedKey(key)))) !== undefined;
}

export async function erasePages(draft: Draft, { covers }: Erasing): Promise<void> {
  for (const { key, value: receipt } of await draft.list<number>(kind)) {
    if (!key.includes(' ') || !covers(receipt)) continue;
    draft.delete(kind, key);
    draft.put(kind, hashedKey(key), receipt);
  }
}
