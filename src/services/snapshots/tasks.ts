// A task is the work of one prompt under hooks, or of one launch. Its receipts mark it in the log.
import { chainOf, type Home, standingOf } from '../../core/index.js';
import { messageOf } from '../../core/operation/index.js';
import { Late } from './store.js';
import { type Place, type Taking, takeSnapshot } from './take.js';
import type { Snapshot } from './tree.js';

export interface TaskPlace extends Place {
  readonly home: Home;
}

/** The values of the receipt that begins a task. */
export interface Beginning {
  readonly project: string;
  /** When it began, by the disk's clock. */
  readonly since: number;
  /** Under hooks. A launch has all the receipts until its end. */
  readonly session?: string;
  readonly prompt?: string;
  readonly command?: readonly string[];
  /** Why it has no snapshot. */
  readonly problem?: string;
}

export interface Mark {
  readonly action: 'begin' | 'snapshot' | 'end' | 'undo';
  readonly snapshot?: string;
  /** The receipt that began the task. */
  readonly task?: number;
  readonly to?: number;
}

export function record({ home, mandate }: TaskPlace, mark: Mark, values?: Beginning): Promise<number> {
  return home
    .journal(mandate)
    .write((draft) => draft.append({ ...mark, kind: 'task', mandate: standingOf(draft, mandate).id }, values));
}

export async function retainOf({ home, mandate }: Omit<TaskPlace, 'project'>): Promise<number | undefined> {
  return (await home.journal(mandate).read((view) => chainOf(view, mandate)))[0].retain;
}

export type Attempt =
  | { readonly snapshot: Snapshot }
  | { readonly snapshot?: undefined; readonly problem: string; readonly isLate: boolean };

/** A snapshot, or a sentence on why there is none. */
export async function attemptSnapshot(place: Place, taking: Taking): Promise<Attempt> {
  try {
    return { snapshot: await takeSnapshot(place, taking) };
  } catch (error) {
    return { problem: messageOf(error), isLate: error instanceof Late };
  }
}
