import { InputError } from '../../core/operation/index.js';
import type { Home } from '../home/open.js';
import { keptMoments, whyLate, whyNoSnapshot } from './changes.js';
import { type FileChanges, fromProject, sortOut, unheldIn, wasTouched } from './files.js';
import type { Task } from './find.js';
import { isCache } from './kinds.js';
import { type Plan, planUndo, type Sides } from './plan.js';
import { type Failed, openUp, removeFolder, restore } from './restore.js';
import { storeFile, withStore } from './store.js';
import { takeSnapshot } from './take.js';
import { record } from './tasks.js';
import type { Snapshot } from './tree.js';

export interface UndoOptions {
  /** A receipt of the task. Default: its beginning. */
  readonly to?: number;
  /** Also bring back start-up files that came about during the task. */
  readonly startUpFiles?: boolean;
}

/** What an undo will do, or did. Its files are `added` where they come back. */
export interface Preview extends FileChanges, Pick<Plan, 'withheld' | 'lost' | 'left' | 'aside'> {
  readonly project: string;
  /** The receipt of the snapshot, and its time. */
  readonly to: number;
  readonly time: string;
  readonly isNeeded: boolean;
  /** Dependency folders in which something has changed since the task began, and those that are gone. */
  readonly dependencies: readonly string[];
  readonly to_install: readonly string[];
  /** What the snapshot does not hold, and so stays as it is. */
  readonly unheld: readonly string[];
  readonly problem?: string;
}

export interface Undone {
  /** The receipt to go back to, to undo this. */
  readonly receipt: number;
  readonly failed: readonly { readonly path: string; readonly cause: string }[];
}

export interface Undo {
  readonly preview: Preview;
  apply(options?: { readonly dependencies?: boolean }): Promise<Undone>;
}

export async function prepareUndo(home: Home, task: Task, { to, startUpFiles }: UndoOptions = {}): Promise<Undo> {
  const kept = await keptMoments(home, task);
  const [start] = kept;
  if (!start) throw new InputError(whyNoSnapshot(task));
  const wanted = to === undefined ? start : task.moments.findLast(({ receipt }) => receipt <= to);
  const target = kept.find(({ receipt }) => receipt === wanted?.receipt);
  if (!target)
    throw new InputError(
      `No snapshot is kept for receipt ${to}. This task has those of receipts ${kept.map(({ receipt }) => receipt).join(', ')}.`,
    );
  const { mandate, project = '', since = 0 } = task;
  const [place, file, want] = [{ home, mandate, project }, storeFile(home.path, mandate, project), target.held];
  const sidesWith = (now: Snapshot): Sides => ({ now, want, first: startUpFiles ? want : start.held });
  const lookAgain = (): Promise<Snapshot> => takeSnapshot(place, { reason: 'undo', like: want });
  const named = (paths: readonly string[]): string[] => paths.map((path) => fromProject(want, path));

  const closedIn = ({ gaps }: Snapshot): string[] =>
    gaps.flatMap(([path, why]) => (why === 'unreadable' && !want.gaps.some(([was]) => was === path) ? path : []));

  const seen = await lookAgain();
  const plan = await withStore(file, (store) => planUndo(store, sidesWith(seen)));
  const touched = seen.rebuildable.filter((path) => !start.held.rebuildable.includes(path) || wasTouched(path, since));
  const preview: Preview = {
    project,
    to: target.receipt,
    time: target.time,
    isNeeded: plan.steps.length > 0 || touched.some(isCache) || closedIn(seen).length > 0,
    ...sortOut(want, plan.changes),
    withheld: named(plan.withheld),
    lost: named(plan.lost),
    left: named(plan.left),
    unheld: unheldIn(want),
    aside: named(plan.aside),
    dependencies: named(touched.filter((path) => !isCache(path))),
    to_install: named(want.rebuildable.filter((path) => !isCache(path) && !seen.rebuildable.includes(path))),
    problem: to === undefined ? whyLate(task, start) : undefined,
  };

  async function apply({ dependencies = false } = {}): Promise<Undone> {
    // The person may have taken their time, and what is about to go must be in the snapshot that undoes this.
    let now = await lookAgain();
    while (closedIn(now).filter(openUp).length > 0) now = await lookAgain();
    const receipt = await record(place, { action: 'undo', task: task.receipt, to: preview.to, snapshot: now.hash });
    const doomed = touched.filter((path) => (dependencies || isCache(path)) && now.rebuildable.includes(path));
    const failed: Failed[] = doomed.flatMap(removeFolder);
    const rest = doomed.length > 0 ? await lookAgain() : now;
    failed.push(...(await withStore(file, (store) => restore(store, planUndo(store, sidesWith(rest)), want.owner))));
    return { receipt, failed: failed.map(([path, cause]) => ({ path: fromProject(want, path), cause })) };
  }
  return { preview, apply };
}
