// Under hooks alone, a task begins at the user's prompt.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { chainOf, type Home, realPath } from '../../core/index.js';
import { limit } from '../../core/operation/index.js';
import { ownCode } from '../../defences/shell/places.js';
import { isWithin } from '../../defences/shell/reading/pattern.js';
import { projectAround } from './cover.js';
import { dropAbandoned } from './retention.js';
import { takeSnapshot } from './take.js';
import { attemptSnapshot, type Beginning, record, retainOf } from './tasks.js';

export interface Prompted {
  readonly home: Home;
  readonly mandate: string;
  readonly session: string;
  readonly prompt: string;
  readonly cwd: string;
}

const longestPrompt = 4096;

/** It runs our own code by its full path, away from the project, with nothing that could make Node load more. */
function finishApart({ home, mandate }: Prompted, task: number): void {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => /^(MANDATE_|HOME$|PG)/.test(name)));
  const args = [join(ownCode, 'mandate.js'), 'finish-snapshot', mandate, String(task)];
  spawn(process.execPath, args, { cwd: '/', env: { ...env, MANDATE_HOME: home.path }, detached: true, stdio: 'ignore' })
    .on('error', () => undefined)
    .unref();
}

/** Resolves to what the user must be told, if anything. The host waits meanwhile, so it takes only part of `hook_ms`. */
export async function beginAtPrompt(prompted: Prompted): Promise<string | undefined> {
  const { home, mandate, session, prompt, cwd } = prompted;
  const [until, since] = [performance.now() + limit('hook_ms') * 0.4, Date.now()];
  const chain = await home.journal(mandate).read((view) => chainOf(view, mandate));
  const folder = realPath(cwd);
  const project = projectAround(folder, chain) ?? chain[0].coding?.project.find((inner) => isWithin(inner, folder));
  if (project === undefined) return undefined;
  const place = { home, mandate, project };
  dropAbandoned(home.path);
  const taken = await attemptSnapshot(place, { reason: 'task', until, retain: chain[0].retain });
  const problem = taken.snapshot ? undefined : taken.problem;
  const values = { project, since, session, prompt: prompt.slice(0, longestPrompt).toWellFormed(), problem };
  const task = await record(place, { action: 'begin', snapshot: taken.snapshot?.hash }, values);
  if (taken.snapshot) return undefined;
  if (taken.isLate) finishApart(prompted, task);
  return taken.isLate
    ? 'Proof of Mandate is still taking its snapshot of this project. What changes before it is done cannot be undone, and commands that lose work will ask.'
    : `Proof of Mandate has no snapshot of this project, so this task cannot be undone, and commands that lose work will ask. ${problem}`;
}

export async function finishSnapshot(home: Home, mandate: string, task: number): Promise<void> {
  const { project } = (await home.journal(mandate).read((view) => view.detail<Beginning>(task))) ?? {};
  if (project === undefined) return;
  const place = { home, mandate, project };
  const { hash } = await takeSnapshot(place, { reason: 'task', retain: await retainOf(place) });
  await record(place, { action: 'snapshot', task, snapshot: hash });
}
