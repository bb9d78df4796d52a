// When the rows of the core's own tables are spent. Deleting one changes no verdict that a mandate in force can give.

import {
  activeSessions,
  askedTable,
  credits,
  handOvers,
  ledger,
  lives,
  mandateById,
  openCalls,
  pendingTable,
  releasedTable,
  requestTable,
  type View,
} from '../../core/index.js';
import type { Table } from '../../core/pure.js';
import { recordAccounts } from '../../defences/records/sums.js';
import { limitsOf } from '../issuing/limits.js';

export const day = 86_400_000;
const longestIdle = 90 * day;
/** An asset's own rows stay exact for at least this long, since a reissue with a longer window reads them. */
const exactFor = 35 * day;

const windows = new WeakMap<object, number>();

async function longestWindow(view: View): Promise<number> {
  const { mandates } = view.state;
  let longest = windows.get(mandates) ?? 0;
  for (const { id } of windows.has(mandates) ? [] : Object.values(mandates)) {
    const { scope, breaker } = await mandateById(view, id);
    longest = Math.max(longest, breaker?.within ?? 0, ...limitsOf(scope).map(({ per }) => per));
  }
  windows.set(mandates, longest);
  return longest;
}

const timeIn = (key: string): number => Number.parseInt(key.split('\t')[1] ?? '', 16);

/** Rows go in the order of their keys, so an account's last row goes only after all its others. */
async function isLedgerRowSpent(_: string, view: View, key: string): Promise<boolean> {
  const [account = ''] = key.split('\t');
  if (account.startsWith(recordAccounts)) return false;
  const isAssets = /^\d+ spend:/.test(account);
  const start = view.now - Math.max(await longestWindow(view), isAssets ? exactFor : 0);
  if (timeIn(key) > start) return false;
  const [next] = await view.list(ledger, { after: key, before: `${account}\n`, limit: 1 });
  if (!next) return !isAssets;
  // The last row before a window is where that window counts from.
  const isSameDay = Math.floor(timeIn(next.key) / day) === Math.floor(timeIn(key) / day);
  return timeIn(next.key) <= start && (!isAssets || isSameDay);
}

const withRule = <Row>(table: Table<Row>, isSpent: Table<Row>['isSpent']): Table<Row> => ({ ...table, isSpent });

export const coreTables: readonly Table<unknown>[] = [
  withRule(ledger, isLedgerRowSpent),
  withRule(
    credits,
    async (_, view, key) =>
      !/^\d+ spend:/.test(key) &&
      !key.startsWith(recordAccounts) &&
      timeIn(key) <= view.now - (await longestWindow(view)),
  ),
  withRule(activeSessions, (last, { now }) => last <= now - longestIdle),
  // The first release did not note a call's session, so its ids stay.
  withRule(lives, async (life, view) =>
    typeof life === 'object' && life.session ? !(await view.get(activeSessions, life.session)) : false,
  ),
  withRule(handOvers, (held, { now }) => held.every(({ expires }) => expires <= now)),
  withRule(pendingTable, (_, { now }, key) => Number.parseInt(key, 16) <= now),
  withRule(askedTable, async (id, view) => !(await view.get(requestTable, id))),
  withRule(releasedTable, async (_, view, key) => !(await view.get(requestTable, key.slice(0, key.indexOf(' '))))),
  withRule(
    openCalls,
    async ({ receipt, time, payment }, view) =>
      !payment && time <= view.now - exactFor && !(await view.detail(receipt)),
  ),
];
