// Routine upkeep of one log: what its mandate says to erase, and the rows and keys whose time is over.

import { statSync } from 'node:fs';
import { type Draft, lapses, mandateById, SqliteStore, type View } from '../../core/index.js';
import { type Table, tables, type VerifiedMandate } from '../../core/pure.js';
import { pruneProvenance } from '../../defences/provenance/state/control.js';
import { readReceipts } from '../export.js';
import type { Home } from '../home/open.js';
import { agentKeyName, forgetExpired } from '../issuing/agents.js';
import { erase } from './erase.js';
import { isDue, upkeep } from './schedule.js';
import { coreTables, day } from './spent.js';

const rowsPerCommit = 256;
/** Calls wait while a file is rewritten, so a larger one only reuses its free space. */
const mostBytesToRewrite = 64 * 1024 * 1024;

/**
 * The time by which things may be deleted. A leap of more than a day may be a wrong clock, so it is believed only
 * when the clock has run on from there for another day.
 */
async function believedTime(draft: Draft, born: number): Promise<number> {
  const { clock } = draft;
  const isPlausible = (from: number): boolean => clock - from <= day;
  let believed = (await draft.get(upkeep, 'believed')) ?? born;
  let leap = Math.min(clock, (await draft.get(upkeep, 'leap')) ?? clock);
  if (!isPlausible(believed) && !isPlausible(leap)) [believed, leap] = [clock - leap <= 2 * day ? clock : leap, clock];
  if (isPlausible(believed)) believed = clock;
  draft.put(upkeep, 'believed', believed);
  if (believed === clock) draft.delete(upkeep, 'leap');
  else draft.put(upkeep, 'leap', leap);
  return believed;
}

function viewAt(view: View, now: number): View {
  const { state, size, root } = view;
  const [get, list] = [view.get.bind(view), view.list.bind(view)];
  return {
    now,
    clock: now,
    state,
    size,
    root,
    get,
    list,
    detail: view.detail.bind(view),
    history: () => view.history(),
  };
}

async function deleteSpent(home: Home, name: string, table: Table<unknown>, now: number): Promise<void> {
  for (let after: string | undefined = ''; after !== undefined; ) {
    after = await home.journal(name).write(async (draft): Promise<string | undefined> => {
      const [rows, view] = [await draft.list(table, { after, limit: rowsPerCommit }), viewAt(draft, now)];
      const spent: string[] = [];
      for (const { key, value } of rows) if (await table.isSpent?.(value, view, key)) spent.push(key);
      for (const key of spent) draft.delete(table, key);
      return rows[rowsPerCommit - 1]?.key;
    });
  }
}

async function agentsInForce(home: Home): Promise<Set<string>> {
  const agents = new Set<string>();
  for (const log of await home.store.logs()) {
    await home.journal(log).read(async (view) => {
      for (const { id } of Object.values(view.state.mandates)) agents.add((await mandateById(view, id)).agent);
    });
  }
  return agents;
}

/** Deletes the keys that were made for delegations which have expired, unless another mandate names them. */
async function deleteLapsedKeys(home: Home, name: string): Promise<void> {
  const [{ keys }, journal] = [home, home.journal(name)];
  const made = keys.names().filter((key) => key.startsWith(agentKeyName(`${name}/`)));
  if (made.length === 0) return;
  const inUse = await agentsInForce(home);
  // Under the lock, because delegating under the same name takes the key that is there.
  await journal.write(async (draft) => {
    for (const key of made) {
      const delegation = key.slice(agentKeyName('').length).replaceAll('+', '/');
      const isGone = !Object.hasOwn(draft.state.mandates, delegation) && (await draft.get(lapses, delegation));
      if (isGone && !inUse.has((await keys.didOf(key)) ?? '')) keys.delete(key);
    }
  });
}

/** Of all the processes that find it due, one does it. */
export async function sweep(home: Home, { name, retain }: VerifiedMandate, interval: number): Promise<void> {
  const journal = home.journal(name);
  const { value: first } = await readReceipts(home, name, { to: 1 }).next();
  const begun = await journal.write(async (draft) => {
    const begin = async (job: string, every: number): Promise<boolean> => {
      const due = await isDue(draft, job, every);
      if (due) draft.put(upkeep, job, draft.clock);
      return due;
    };
    if (!(await begin('swept', interval))) return undefined;
    const now = await believedTime(draft, Date.parse(first.body.time));
    return { now, rows: await begin('pruned', day), file: retain !== undefined && (await begin('purged', 30 * day)) };
  });
  if (!begun) return;
  const { now } = begun;
  if (retain !== undefined) await erase(home, name, { olderThan: retain }, now);
  await pruneProvenance(home, name, now);
  if (begun.rows) {
    await journal.write((draft) => forgetExpired(draft, now));
    // A process that writes to a table has loaded it. A damaged table must not keep the others from being swept.
    for (const table of [...coreTables, ...tables.values()].filter(({ isSpent }) => isSpent))
      await deleteSpent(home, name, table, now).catch(() => undefined);
    await deleteLapsedKeys(home, name);
  }
  const { store } = home;
  const isWorthIt = begun.file && (await journal.read((view) => view.get(upkeep, 'erased')));
  if (isWorthIt && store instanceof SqliteStore && statSync(store.file).size <= mostBytesToRewrite) await store.purge();
}
