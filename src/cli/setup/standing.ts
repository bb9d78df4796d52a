// What a bare `mandate` says. It changes nothing, and makes no home.
import { existsSync } from 'node:fs';
import { clients, settingsFiles } from '../../admin/clients.js';
import { hooksIn } from '../../admin/hooks.js';
import { projectAt } from '../../admin/launch/project.js';
import { gatewayIn, serversIn } from '../../admin/servers.js';
import { readSettings } from '../../admin/survey.js';
import { homePath } from '../../core/home-path.js';
import { realPath } from '../../core/index.js';
import { InputError, visible } from '../../core/operation/index.js';
import { listWaiting } from '../../services/approvals/inbox.js';
import type { Home } from '../../services/home/open.js';
import { localTime } from '../../services/local-time.js';
import { latestTask } from '../../services/snapshots/find.js';
import { statusOf } from '../../services/status/status.js';
import { print, withHome } from '../io.js';
import { stateWord } from '../status-text.js';
import { here, shortPath } from './place.js';

interface Standing {
  readonly lines: readonly string[];
  readonly next?: string;
}

function projectHere(): ReturnType<typeof projectAt> | undefined {
  try {
    return projectAt(realPath('.'), homePath());
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** By mandate, the ways in that the clients' settings name here. */
function installedDoors(folder: string): Map<string, Set<string>> {
  const doors = new Map<string, Set<string>>();
  const add = (mandate: string, door: string) => doors.set(mandate, (doors.get(mandate) ?? new Set()).add(door));
  for (const settings of readSettings(settingsFiles({ ...here(), project: folder }), [])) {
    const { label } = clients[settings.client];
    for (const { mandate } of hooksIn(settings.value)) add(mandate, `the hooks of ${label}`);
    for (const { entry } of serversIn(settings, settings.value, folder)) {
      const gateway = gatewayIn(entry);
      if (gateway) add(gateway.mandate, `MCP servers of ${label}`);
    }
  }
  return doors;
}

async function standingIn(home: Home, project: ReturnType<typeof projectHere>): Promise<Standing> {
  const [folder, logs] = [project?.folder ?? realPath('.'), await home.store.logs()];
  const doors = installedDoors(folder);
  if (project && logs.includes(project.name)) doors.set(project.name, new Set(['launches here']));
  const [lines, steps]: [string[], string[]] = [[], []];
  for (const [name, ways] of doors) {
    const status = logs.includes(name) ? await statusOf(home, name) : undefined;
    const state = status ? `${stateWord(status)}, with its term until ${status.valid_until.slice(0, 10)}` : 'missing';
    lines.push(`The mandate ${name} is for ${[...ways].join(' and ')}. It is ${state}.`);
    if (status?.state !== 'live') steps.push(status ? `mandate status ${name}` : 'mandate doctor');
  }
  const others = logs.filter((log) => !doors.has(log)).length;
  if (others > 0) lines.push(`This home has ${others} other ${others === 1 ? 'mandate' : 'mandates'}: mandate status`);
  const { length: waiting } = await listWaiting(home);
  if (waiting > 0) lines.push(`${waiting} ${waiting === 1 ? 'call waits' : 'calls wait'} for a person.`);
  const task = await latestTask(home, logs, folder, false);
  if (task) lines.push(`The latest task here began at ${localTime(task.time)}.`);
  const review = task ? 'mandate changes' : doors.size > 0 ? 'mandate doctor' : undefined;
  const unguarded = doors.size === 0 ? ['No agent is set up to be guarded here.'] : [];
  return { lines: [...unguarded, ...lines], next: waiting > 0 ? 'mandate approve' : (steps[0] ?? review) };
}

export async function printStanding(): Promise<void> {
  const project = projectHere();
  const fresh: Standing = { lines: ['No agent is guarded yet.'] };
  const { lines, next } = existsSync(homePath()) ? await withHome((home) => standingIn(home, project)) : fresh;
  const launch = `${project ? '' : "in a project's folder, "}mandate launch -- claude    (or codex, gemini, any command)`;
  const first = process.platform === 'linux' ? launch : 'mandate install';
  const title = project ? `Project ${shortPath(project.folder)}` : 'This folder is no project.';
  print([title, ...lines.map(visible), '', `Next: ${visible(next ?? first)}`, 'Commands: mandate help'].join('\n'));
}
