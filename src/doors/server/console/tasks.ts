import { mandateOf } from '../../../core/index.js';
import type { Home } from '../../../services/home/open.js';
import { type Changes, changesOf, reportOf, type TaskReport } from '../../../services/snapshots/changes.js';
import { diffOf, type FileDiff } from '../../../services/snapshots/diff.js';
import { type Begun, findTask, follow, tasksBegun } from '../../../services/snapshots/find.js';
import { eachLog, type Viewer } from './viewer.js';

export interface TaskLine extends Pick<TaskReport, 'task' | 'began' | 'project' | 'prompt' | 'command'> {
  readonly sent: number;
  readonly refused: number;
  readonly isUndone: boolean;
}

export interface TasksPage {
  readonly tasks: readonly TaskLine[];
  /** There may be earlier ones. */
  readonly hasMore: boolean;
}

const pageSize = 25;

/** The mandates under which tasks can begin, the one that was used last first. */
export async function codingMandates(home: Home, { logs }: Viewer): Promise<{ names: string[] }> {
  const { items } = await eachLog(logs, async (name) => ({
    name,
    coding: (await mandateOf(home, name)).coding,
    time: await home.journal(name).read(({ state }) => state.time),
  }));
  const coding = items.filter((item) => item.coding).sort((one, other) => other.time - one.time);
  return { names: coding.map(({ name }) => name) };
}

export async function tasksPage(home: Home, name: string, before: number | undefined): Promise<TasksPage> {
  const begun: Begun[] = [];
  for await (const one of tasksBegun(home, name, before)) if (begun.push(one) === pageSize) break;
  const tasks = (await follow(home, name, begun))
    .map(reportOf)
    .map(({ task, began, project, prompt, command, sent, refused, undos }) => ({
      ...{ task, began, project, prompt, command },
      sent: sent.length,
      refused: refused.length,
      isUndone: undos.length > 0,
    }));
  return { tasks, hasMore: begun.length === pageSize };
}

export const taskPage = async (home: Home, name: string, task: number): Promise<Changes> =>
  changesOf(home, await findTask(home, name, task));

export const fileDiff = async (home: Home, name: string, task: number, path: string): Promise<FileDiff> =>
  diffOf(home, await findTask(home, name, task), path);
