// Holds the marks against the disk: what calls have left behind, and which marked files are gone.
import type { Outside } from '../../core/index.js';
import { deleteRow, putRow, type Write } from '../../core/pure.js';
import { erasedPath } from '../erased-path.js';
import { changedSince, entriesOf, holds, isGone } from './disk.js';
import { isErased, marks, type Rows, type Stored, type Unfinished, unfinished } from './marks.js';
import { type Mark, Material } from './reading/material.js';
import { isWithin, relate } from './reading/pattern.js';

export type Looking = Pick<Outside, 'read' | 'timeLeft'>;

/** A missing file may be on its way, or in git's stash, so its mark waits this long. */
const grace = 86_400_000;
/** More missing files than this were thrown away, and waiting would only slow each command down. */
const many = 1000;
/** After most calls, only so many marks are looked up. If one of them is out of date, all are. */
const sample = 100;

function leftBy(calls: Rows<Unfinished>, home: string, { timeLeft }: Looking): [string, Mark][] {
  const until = performance.now() + timeLeft() / 2;
  return calls.flatMap(({ value: { since, fills } }) =>
    fills.flatMap(({ path: folder, ...mark }) =>
      changedSince(folder, since, mark.how, home, until).map((path): [string, Mark] => [
        path,
        { ...mark, landed: true },
      ]),
    ),
  );
}

/** Gives the name that the disk has for an erased path, if its file is there. */
function unhider(): (hidden: string) => string | undefined {
  const folders = new Map<string, Map<string, string>>();
  const step = (folder: string | undefined, hidden: string): string | undefined => {
    if (folder === undefined) return undefined;
    if (!folders.has(folder))
      folders.set(folder, new Map(entriesOf(`${folder}/`).map(({ name }) => [erasedPath(name), `${folder}/${name}`])));
    return folders.get(folder)?.get(hidden);
  };
  return (hidden) => hidden.split('/').slice(1).reduce(step, '');
}

export function materialOf(stored: Stored, home: string, looking: Looking): Material {
  const erased = new Map(stored.marks.filter(({ key }) => isErased(key)).map(({ key, value }) => [key, value]));
  const unhide = unhider();
  const recorded = stored.marks.flatMap(({ key, value }): [string, Mark][] => {
    const path = erased.has(key) ? unhide(key) : key;
    return path ? [[path, value]] : [];
  });
  const appearing = leftBy(stored.unfinished, home, looking);
  return new Material([...appearing, ...recorded], holds, erased.size > 0 ? erased : undefined);
}

/** A mark as it was read, and what it is to become. */
type Correction = { readonly key: string; readonly was: Mark; readonly becomes?: Mark };

export interface Aftermath {
  readonly finished: readonly string[];
  readonly arrived: readonly [string, Mark][];
  readonly corrections: readonly Correction[];
}

function correctionsTo(rows: Rows<Mark>, calls: Rows<Unfinished>, now: number): Correction[] {
  const unhide = unhider();
  const gone = new Set(rows.filter(({ key }) => (isErased(key) ? !unhide(key) : isGone(key))));
  const isRemoved = (path: string, { receipt = 0 }: Mark): boolean =>
    calls.some(({ key, value }) =>
      value.removes.some((pattern) => {
        const { same, around } = relate(pattern, path);
        return receipt <= Number(key) && (same || around || isWithin(path, erasedPath(pattern)));
      }),
    );
  return rows.flatMap((row): Correction[] => {
    const { key, value: was } = row;
    const { missing, ...mark } = was;
    if (!gone.has(row)) return missing === undefined ? [] : [{ key, was, becomes: mark }];
    if ((was.landed && gone.size > many) || now - (missing ?? now) > grace || isRemoved(key, was))
      return [{ key, was }];
    return missing === undefined ? [{ key, was, becomes: { ...mark, missing: now } }] : [];
  });
}

/** @param over the receipt of a call that has ended, or a test of which calls are taken to have */
export async function lookAfter(
  over: number | ((call: Unfinished, receipt: number) => boolean),
  home: string,
  looking: Looking,
): Promise<Aftermath> {
  const { calls, first, now } = await looking.read(async (view) => ({
    calls: (await view.list(unfinished)).filter(({ key, value }) =>
      typeof over === 'number' ? Number(key) === over : over(value, Number(key)),
    ),
    first: await view.list(marks, { limit: sample }),
    now: view.now,
  }));
  const arrived = leftBy(calls, home, looking);
  const isWorthALook = typeof over !== 'number' || calls.length > 0 || correctionsTo(first, calls, now).length > 0;
  const rows = isWorthALook && first.length === sample ? await looking.read((view) => view.list(marks)) : first;
  return { finished: calls.map(({ key }) => key), arrived, corrections: correctionsTo(rows, calls, now) };
}

/** @param present the marks under the lock. One that a call has made anew since it was looked up stays. */
export function writesAfter({ finished, arrived, corrections }: Aftermath, present: Rows<Mark>): Write[] {
  const receipts = new Map(present.map(({ key, value }) => [key, value.receipt]));
  return [
    ...corrections
      .filter(({ key, was }) => receipts.has(key) && receipts.get(key) === was.receipt)
      .map(({ key, becomes }) => (becomes ? putRow(marks, key, becomes) : deleteRow(marks, key))),
    ...arrived.map(([path, mark]) => putRow(marks, path, mark)),
    ...finished.map((key) => deleteRow(unfinished, key)),
  ];
}
