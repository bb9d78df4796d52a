// The tables of outside material: reading them, and the writes that change them. Nothing here touches the disk.
import type { Erasing, View } from '../../core/index.js';
import { masked } from '../../core/operation/index.js';
import { deleteRow, putRow, table, type Write } from '../../core/pure.js';
import { erasedPath, isErasedName } from '../erased-path.js';
import type { Mark, Marked } from './reading/material.js';
import { upFrom } from './reading/pattern.js';

/** A released call that has not yet said how it ended. What it left behind is found by looking. */
export interface Unfinished {
  readonly since: number;
  /** Folders that it may put outside files into, beside those that were there. */
  readonly fills: readonly Marked[];
  /** Paths and wildcards by which it may remove marked files. */
  readonly removes: readonly string[];
}

export const marks = table<Mark>({ name: 'outside', retention: 'until its file has been missing for a day' });
export const unfinished = table<Unfinished>({ name: 'outside-unfinished', retention: 'until the call ends' });

export type Rows<Row> = readonly { readonly key: string; readonly value: Row }[];

export interface Stored {
  readonly marks: Rows<Mark>;
  readonly unfinished: Rows<Unfinished>;
}

export const isErased = (path: string): boolean => isErasedName(path.split('/')[1] ?? '');

/** The rows that speak of these paths, of a folder above them, or of anything below. */
export async function readMarks(view: View, paths: readonly string[]): Promise<Stored> {
  if (paths.length === 0) return { marks: [], unfinished: [] };
  const [named, above] = [new Set(paths), new Set(paths.flatMap(upFrom))];
  const isNear = (path: string): boolean => above.has(path) || upFrom(path).some((folder) => named.has(folder));
  return {
    marks: (await view.list(marks)).filter(({ key }) => isErased(key) || isNear(key)),
    unfinished: (await view.list(unfinished)).filter(({ value }) => value.fills.some(({ path }) => isNear(path))),
  };
}

/** Marks paths, in order. Each covers all below it from then on, also what was the agent's own. */
export function marking(before: Rows<Mark>, added: readonly Marked[]): Write[] {
  const tops = new Set<string>();
  const isCovered = (path: string): boolean => upFrom(path).some((folder) => tops.has(folder));
  const puts = added.toReversed().flatMap(({ path, ...mark }) => {
    if (isCovered(path)) return [];
    tops.add(path).add(erasedPath(path));
    return putRow(marks, path, masked(mark));
  });
  const covered = puts.length > 0 ? before.filter(({ key }) => isCovered(key)) : [];
  return [...covered.map(({ key }) => deleteRow(marks, key)), ...puts];
}

/** The marks stay in force, without their paths and origins. `running` are the calls whose paths are still needed. */
export async function eraseMarks(view: View, { covers }: Erasing): Promise<{ writes: Write[]; running: number[] }> {
  const origin = 'a place whose record was erased';
  const writes = (await view.list(marks)).flatMap(({ key, value }) =>
    isErased(key) || !covers(value.receipt)
      ? []
      : [deleteRow(marks, key), putRow(marks, erasedPath(key), { ...value, origin })],
  );
  return { writes, running: (await view.list(unfinished)).map(({ key }) => Number(key)).filter(covers) };
}
