// The sites that a session's page reader was pointed at.

import type { Erasing, View } from '../../core/index.js';
import type { Operation } from '../../core/operation/index.js';
import { deleteRow, hashedKey, putRow, table, type Write } from '../../core/pure.js';
import { siteOf } from './judge/network.js';
import { textsIn } from './reading/arguments.js';

const keyOf = (session: string, url: string): string => `${siteOf(url)} ${session}`;

const life = 90 * 86_400_000;

/** A log of format 1 holds only the receipt, and such a row stays. */
const pagesRead = table<{ readonly receipt: number; readonly time: number } | number>({
  name: 'page-read',
  retention: 'for 90 days after the session last read the site',
  isSpent: (row, { now }) => typeof row === 'object' && row.time <= now - life,
});

export function notePages({ tool, args }: Operation, session: string, receipt: number, time: number): Write[] {
  const urls = /^(web_?)?fetch$/i.test(tool) ? textsIn(args.url) : [];
  return urls.map((url) => putRow(pagesRead, keyOf(session, url), { receipt, time }));
}

export async function pagesReadAmong(
  view: View,
  session: string,
  requests: readonly { url: string }[],
): Promise<string[]> {
  const read: string[] = [];
  for (const { url } of requests) {
    const key = keyOf(session, url);
    if (((await view.get(pagesRead, key)) ?? (await view.get(pagesRead, hashedKey(key)))) !== undefined) read.push(url);
  }
  return read;
}

export async function erasePages(view: View, { covers }: Erasing): Promise<Write[]> {
  return (await view.list(pagesRead)).flatMap(({ key, value }) =>
    key.includes(' ') && covers(typeof value === 'object' ? value.receipt : value)
      ? [deleteRow(pagesRead, key), putRow(pagesRead, hashedKey(key), value)]
      : [],
  );
}
