// What a task changed, sent and was refused.
import { existsSync } from 'node:fs';
import type { Activity } from '../../verify/activity.js';
import type { Counts } from '../../verify/summary.js';
import type { Home } from '../home/open.js';
import { type FileChanges, fromProject, sortOut, unheldIn, wasTouched } from './files.js';
import type { Moment, Task } from './find.js';
import { isCache } from './kinds.js';
import { type Store, storeFile, withStore } from './store.js';
import { attemptSnapshot } from './tasks.js';
import { type Difference, differences, type Snapshot } from './tree.js';

/** What the log alone says of a task. */
export interface TaskReport extends Activity, Pick<Counts, 'calls' | 'spent'> {
  readonly mandate: string;
  /** The receipt that began it. */
  readonly task: number;
  readonly began: string;
  readonly project?: string;
  readonly prompt?: string;
  readonly command?: readonly string[];
  readonly undos: readonly number[];
}

export interface Changes extends TaskReport, Partial<FileChanges> {
  /** Those that can still be gone back to. */
  readonly snapshots: readonly Moment[];
  /** Folders that no snapshot holds, such as `node_modules`, in which something changed. */
  readonly dependencies?: readonly string[];
  /** What was too large or closed for the first snapshot. Changes in it are not known. */
  readonly unheld?: readonly string[];
  /** Why the files are not known, or not from the task's very beginning. */
  readonly problem?: string;
}

export interface Span {
  readonly first: Snapshot;
  readonly last: Snapshot;
}

export function reportOf({ mandate, receipt, time, project, prompt, command, summary, undos }: Task): TaskReport {
  const { calls, spent } = summary.counts();
  return { mandate, task: receipt, began: time, project, prompt, command, calls, spent, ...summary.activity(), undos };
}

/** The snapshots of the task that this machine still has. */
export async function keptMoments(home: Home, task: Task): Promise<(Moment & { held: Snapshot })[]> {
  const file = storeFile(home.path, task.mandate, task.project ?? '');
  if (!existsSync(file)) return [];
  return withStore(file, (store) =>
    task.moments.flatMap((moment) => {
      const held = store.snapshot(moment.snapshot);
      return held ? { ...moment, held } : [];
    }),
  );
}

export function whyNoSnapshot({ project, problem, moments }: Task): string {
  if (project === undefined) return "The values of the task's receipt were erased.";
  if (moments.length === 0) return `The task has no snapshot. ${problem ?? ''}`.trim();
  return "The task's snapshots are past their retention, were deleted, or lie on another machine.";
}

export const whyLate = ({ receipt, problem }: Task, first: Moment): string | undefined =>
  first.receipt === receipt
    ? undefined
    : `The task's first snapshot is from receipt ${first.receipt}, so what changed before that is not known. ${problem ?? ''}`.trim();

/** The project at the task's beginning, and at its end or else now. A sentence where that is not known. */
export async function withSpan<Result>(
  home: Home,
  task: Task,
  first: Snapshot,
  work: (store: Store, span: Span) => Result,
): Promise<Result | string> {
  const { mandate, project = '', after } = task;
  const now = after?.snapshot
    ? undefined
    : await attemptSnapshot({ home, mandate, project }, { reason: 'passing', like: first });
  if (now && !now.snapshot) return now.problem;
  return withStore(storeFile(home.path, mandate, project), (store) => {
    const last = now?.snapshot ?? store.snapshot(after?.snapshot);
    return last ? work(store, { first, last }) : "The snapshot of the task's end has made room for later ones.";
  });
}

export function* differencesIn(store: Store, { first, last }: Span): Generator<Difference> {
  for (const { path, entry } of first.roots) {
    const root = last.roots.find((other) => other.path === path);
    if (root) yield* differences(store, { path, before: entry, after: root.entry });
  }
}

export async function changesOf(home: Home, task: Task): Promise<Changes> {
  const kept = await keptMoments(home, task);
  const report = { ...reportOf(task), snapshots: kept.map(({ held: _, ...moment }) => moment) };
  const [start] = kept;
  if (!start) return { ...report, problem: whyNoSnapshot(task) };
  const found = await withSpan(home, task, start.held, (store, span) => ({
    ...span,
    files: sortOut(span.first, differencesIn(store, span)),
  }));
  if (typeof found === 'string') return { ...report, problem: found };
  const { first, last, files } = found;
  const [before, after] = [new Set(first.rebuildable), new Set(last.rebuildable)];
  const until = task.after?.snapshot ? Date.parse(task.after.time) + 1 : Infinity;
  const dependencies = [...new Set([...before, ...after])]
    .filter(
      (path) => !isCache(path) && (before.has(path) !== after.has(path) || wasTouched(path, task.since ?? 0, until)),
    )
    .map((path) => fromProject(first, path));
  return { ...report, ...files, dependencies, unheld: unheldIn(first), problem: whyLate(task, start) };
}
