import { mandateById } from '../../../core/index.js';
import { InputError, type JsonObject, parseJson } from '../../../core/operation/index.js';
import { type Receipt, signReceipt } from '../../../core/pure.js';
import { exportReceipts, readReceipts } from '../../../services/export.js';
import type { Home } from '../../../services/home/open.js';
import { sentenceFor } from '../../../verify/sentence.js';
import type { Entry, Signed, TimelinePage } from './answers.js';
import { compileSearch, type Wanted } from './filters.js';
import { type Clock, clockOf } from './local-time.js';
import { keyNames } from './people.js';
import { compileTask } from './task-filter.js';

export interface TimelineQuery extends Wanted {
  readonly task?: string;
  /** The reader's language and time zone. */
  readonly locale?: string;
  readonly zone?: string;
  /** The oldest index that is wanted. */
  readonly from: number;
  readonly before?: number;
}

const pageSize = 40;
/** Calls share this thread, so a search takes it in short turns, and the page asks for the next. */
const mostLookedAt = 2048;
const largestValuesInList = 16_384;
/** Signing this many receipts for nothing costs less than proving their block again. */
const widestGap = 8;

function runsOf(indexes: readonly number[]): { from: number; to: number }[] {
  const runs: { from: number; to: number }[] = [];
  for (const index of indexes.toSorted((a, b) => a - b)) {
    const last = runs.at(-1);
    if (last && index - last.to < widestGap) last.to = index + 1;
    else runs.push({ from: index, to: index + 1 });
  }
  return runs;
}

async function forList(home: Home, receipt: Receipt): Promise<Entry> {
  const { body, leaf, proof, disclosure } = receipt;
  if (!disclosure || disclosure.values.length <= largestValuesInList) return { receipt };
  return {
    receipt: await signReceipt({ body, leaf, proof }, await home.keys.signer('notary')),
    abridged: sentenceFor(body, parseJson(disclosure.values, Infinity) as JsonObject).slice(0, 1000),
  };
}

/** By its id, since a delegation may have been issued again or have lapsed. */
async function nameDelegation(home: Home, log: string, id: string, names: Record<string, string>): Promise<void> {
  if (id in names) return;
  // A receipt of the log itself, such as that of an erasure, may name no mandate.
  const mandate = await home
    .journal(log)
    .read((view) => mandateById(view, id))
    .catch(() => undefined);
  names[id] = mandate?.name.includes('/') ? mandate.name : '';
}

/** These receipts, oldest first, for the browser to verify. `whole` keeps its values however large they are. */
export async function signedEntries(home: Home, name: string, indexes: number[], whole?: number): Promise<Signed> {
  const entries: Entry[] = [];
  for (const run of runsOf(indexes)) {
    for await (const receipt of exportReceipts(home, name, { ...run, disclose: true })) {
      const { index } = receipt.body;
      if (indexes.includes(index)) entries.push(index === whole ? { receipt } : await forList(home, receipt));
    }
  }
  const names = await keyNames(home);
  for (const { receipt } of entries) await nameDelegation(home, name, receipt.body.mandate, names);
  return { entries, names, notary: (await home.keys.signer('notary')).did };
}

function clockFor({ locale, zone }: TimelineQuery): Clock {
  try {
    return clockOf(locale, zone);
  } catch {
    throw new InputError("The server does not know this browser's language or time zone.");
  }
}

/** Reads backward from `before`, so its cost does not depend on the length of the log. */
export async function timelinePage(home: Home, name: string, query: TimelineQuery): Promise<TimelinePage> {
  const { size } = await home.journal(name).head();
  const task = query.task ? await compileTask(home, name, query.task) : undefined;
  // One receipt is found at once, however old it is.
  const only = /^#\d{1,15}$/.test(query.search.trim()) ? Number(query.search.trim().slice(1)) : undefined;
  const first = Math.max(query.from, task?.from ?? 0, only ?? 0);
  const to = Math.min(query.before ?? size, size, task?.to ?? size, (only ?? size) + 1);
  const names = await keyNames(home);
  const matches = compileSearch(only === undefined ? query : { filter: 'all', search: '' }, clockFor(query), names);
  const found: number[] = [];
  let reached = to;
  for await (const receipt of readReceipts(home, name, {
    from: Math.max(first, to - mostLookedAt),
    to,
    reverse: true,
  })) {
    const { body, detail } = receipt;
    reached = body.index;
    await nameDelegation(home, name, body.mandate, names);
    if (matches(body, detail) && (!task || (await task.holds(receipt))) && found.push(body.index) === pageSize) break;
  }
  return { ...(await signedEntries(home, name, found)), size, reached: reached <= first ? query.from : reached };
}
