import { type JsonObject, parseJson } from '../../../core/operation/index.js';
import { type Receipt, signReceipt } from '../../../core/pure.js';
import { exportReceipts, readReceipts } from '../../../services/export.js';
import type { Home } from '../../../services/home/open.js';
import { sentenceFor } from '../../../verify/sentence.js';
import type { Entry, Signed, TimelinePage } from './answers.js';
import { compileSearch, type Filter } from './filters.js';
import { keyNames } from './people.js';

export interface TimelineQuery {
  readonly filter: Filter;
  readonly search: string;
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

/** These receipts, oldest first, for the browser to verify. `whole` keeps its values however large they are. */
export async function signedEntries(home: Home, name: string, indexes: number[], whole?: number): Promise<Signed> {
  const entries: Entry[] = [];
  for (const run of runsOf(indexes)) {
    for await (const receipt of exportReceipts(home, name, { ...run, disclose: true })) {
      const { index } = receipt.body;
      if (indexes.includes(index)) entries.push(index === whole ? { receipt } : await forList(home, receipt));
    }
  }
  const standings = await home.journal(name).read(({ state }) => Object.entries(state.mandates));
  const delegations = standings.filter(([each]) => each.includes('/')).map(([each, { id }]) => [id, each]);
  const names = { ...(await keyNames(home)), ...Object.fromEntries(delegations) };
  return { entries, names, notary: (await home.keys.signer('notary')).did };
}

/** Reads backward from `before`, so its cost does not depend on the length of the log. */
export async function timelinePage(home: Home, name: string, query: TimelineQuery): Promise<TimelinePage> {
  const { size } = await home.journal(name).head();
  const to = Math.min(query.before ?? size, size);
  const matches = compileSearch(query.filter, query.search, await keyNames(home));
  const found: number[] = [];
  let reached = to;
  const range = { from: Math.max(query.from, to - mostLookedAt), to, reverse: true };
  for await (const { body, detail } of readReceipts(home, name, range)) {
    reached = body.index;
    if (matches(body, detail) && found.push(body.index) === pageSize) break;
  }
  return { ...(await signedEntries(home, name, found)), size, reached };
}
