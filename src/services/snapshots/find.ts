// Finds tasks in a log, and sums each up.
import { existsSync } from 'node:fs';
import { InputError, quoted } from '../../core/operation/index.js';
import type { ReceiptBody } from '../../core/pure.js';
import { isWithin, upFrom } from '../../defences/shell/reading/pattern.js';
import { Summary } from '../../verify/summary.js';
import { type LoggedReceipt, readReceipts } from '../export.js';
import type { Home } from '../home/open.js';
import { storeFile, storeFiles, withStore } from './store.js';
import type { Beginning } from './tasks.js';
import { readable } from './tree.js';

export interface Moment {
  readonly receipt: number;
  readonly time: string;
  readonly snapshot: string;
}

/** What a task's first receipt says. Its values are missing once they were erased. */
export interface Begun extends Partial<Beginning> {
  readonly mandate: string;
  readonly receipt: number;
  readonly time: string;
}

export interface Task extends Begun {
  readonly summary: Summary;
  /** Its snapshots, in order. */
  readonly moments: Moment[];
  /** Its end, or else the beginning of the next task in that project. */
  after?: Omit<Moment, 'snapshot'> & { readonly snapshot?: string };
  /** The receipts of undos that went back into it. */
  readonly undos: number[];
}

const isBegin = ({ kind, action }: ReceiptBody): boolean => kind === 'task' && action === 'begin';

const begunBy = (mandate: string, { index, time }: ReceiptBody, values: object | undefined): Begun => ({
  ...values,
  mandate,
  receipt: index,
  time,
});

/** The tasks that began before that receipt, the latest first. */
export async function* tasksBegun(home: Home, mandate: string, before?: number): AsyncGenerator<Begun> {
  for await (const { body, detail } of readReceipts(home, mandate, { to: before, reverse: true }))
    if (isBegin(body)) yield begunBy(mandate, body, detail);
}

/** Follows one task through the receipts that come after its first. */
class Follower {
  readonly task: Task;
  readonly #calls = new Set<unknown>();
  #isOver = false;

  constructor(begun: Begun) {
    this.task = { ...begun, summary: new Summary({ itemize: true }), moments: [], undos: [] };
  }

  add({ body, detail }: LoggedReceipt): void {
    const { task } = this;
    const { index: receipt, time, kind, action } = body;
    const snapshot = body.snapshot as string | undefined;
    if (receipt < task.receipt) return;
    if (kind === 'task' && receipt > task.receipt && body.task !== task.receipt) {
      if (!isBegin(body) || this.#isOver) return;
      if (detail?.project === task.project) task.after ??= { receipt, time, snapshot };
      this.#isOver = task.session !== undefined && detail?.session === task.session;
      return;
    }
    if (kind === 'task') {
      if (action === 'undo') task.undos.push(receipt);
      // What an undo changed is not the task's doing.
      if (action === 'end' || (action === 'undo' && !task.after)) task.after = { receipt, time, snapshot };
      this.#isOver ||= action === 'end';
    } else if (!this.#calls.has(body.call)) {
      if (this.#isOver || kind === 'outcome' || (task.session !== undefined && detail?.session !== task.session))
        return;
      this.#calls.add(receipt);
      // It goes on, beside another task or after an undo.
      if (kind === 'decision') task.after = undefined;
    }
    task.summary.addLogged(body, detail);
    if (snapshot) task.moments.push({ receipt, time, snapshot });
  }
}

/** Reads the log once for all of them. */
export async function follow(home: Home, mandate: string, begun: readonly Begun[]): Promise<Task[]> {
  const followers = begun.map((one) => new Follower(one));
  if (begun.length === 0) return [];
  for await (const logged of readReceipts(home, mandate, { from: Math.min(...begun.map(({ receipt }) => receipt)) }))
    for (const follower of followers) follower.add(logged);
  return followers.map(({ task }) => task);
}

/** The project in whose store a snapshot lies. */
async function projectOf(home: Home, mandate: string, snapshot: unknown): Promise<string | undefined> {
  for (const file of storeFiles(home.path, mandate)) {
    const held = await withStore(file, (store) => store.snapshot(String(snapshot)));
    if (held) return readable(held.roots[0].path);
  }
  return undefined;
}

/**
 * Where no prompt reaches the guard, as under the SDK or in a second project, a session's first snapshot of the
 * project stands for a task's beginning. The session is that of the last command to have had one.
 */
async function begunUnmarked(
  home: Home,
  mandate: string,
  before?: number,
  folder?: string,
): Promise<Begun | undefined> {
  let first: Begun | undefined;
  for await (const { body, detail } of readReceipts(home, mandate, { to: before, reverse: true })) {
    if (body.kind !== 'decision' || !body.snapshot || !detail || (first && detail.session !== first.session)) continue;
    const project = await projectOf(home, mandate, body.snapshot);
    if (project !== undefined && (first ? project === first.project : isWithin(folder ?? project, project)))
      first = begunBy(mandate, body, { session: detail.session, project, since: Date.parse(body.time) });
  }
  return first;
}

/** The task to which a receipt belongs. */
export async function findTask(home: Home, mandate: string, receipt: number): Promise<Task> {
  const { size } = await home.journal(mandate).head();
  if (receipt >= size) throw new InputError(`There is no receipt ${receipt}: the last is ${size - 1}.`);
  let [session, snapshot]: unknown[] = [];
  for await (const { body, detail } of readReceipts(home, mandate, { from: receipt, to: receipt + 1 })) {
    const cited = body.kind === 'outcome' ? body.call : body.kind === 'task' ? body.task : undefined;
    if (typeof cited === 'number') return findTask(home, mandate, cited);
    [session, snapshot] = [detail?.session, body.snapshot];
  }
  const project = snapshot ? await projectOf(home, mandate, snapshot) : undefined;
  for await (const begun of tasksBegun(home, mandate, receipt + 1)) {
    if (session !== undefined && (begun.session ?? session) !== session) continue;
    if (project !== undefined && begun.project !== project && begun.receipt !== receipt) continue;
    const [task] = await follow(home, mandate, [begun]);
    if (task && (!snapshot || task.moments.some((moment) => moment.receipt === receipt))) return task;
  }
  const unmarked = project === undefined ? undefined : await begunUnmarked(home, mandate, receipt + 1, project);
  const [task] = await follow(home, mandate, unmarked ? [unmarked] : []);
  if (!task) throw new InputError(`Receipt ${receipt} of ${quoted(mandate)} belongs to no task.`);
  return task;
}

/** The latest task in the project around that folder. Of a mandate that is named, the latest anywhere will do. */
export async function latestTask(
  home: Home,
  logs: readonly string[],
  folder: string,
  isNamed: boolean,
): Promise<Task | undefined> {
  const isHere = ({ project }: Begun): boolean => project !== undefined && isWithin(folder, project);
  const found: Begun[] = [];
  for (const log of logs) {
    const hasStoreHere = upFrom(folder).some((project) => existsSync(storeFile(home.path, log, project)));
    if (!hasStoreHere && !isNamed) continue;
    let latest: Begun | undefined;
    for await (const begun of tasksBegun(home, log)) {
      if (!latest || isHere(begun)) latest = begun;
      if (isHere(begun) || !hasStoreHere) break;
    }
    if (!latest || (hasStoreHere && !isHere(latest)))
      latest = (await begunUnmarked(home, log, undefined, hasStoreHere ? folder : undefined)) ?? latest;
    if (latest && (isNamed || isHere(latest))) found.push(latest);
  }
  const [latest] = found.sort((one, other) => other.time.localeCompare(one.time));
  return latest && (await follow(home, latest.mandate, [latest]))[0];
}
