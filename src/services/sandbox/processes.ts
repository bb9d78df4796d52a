import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Process {
  readonly id: number;
  readonly parent: number;
  readonly group: number;
  /** Linux only. */
  readonly name?: string;
  /** One letter, as ps shows it. */
  readonly state: string;
}

function fromProc(id: string): Process[] {
  try {
    const stat = readFileSync(`/proc/${id}/stat`, 'latin1');
    // The name before these fields is the process's own choice, and may hold spaces and brackets.
    const [state = '', parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const name = stat.slice(stat.indexOf('(') + 1, stat.lastIndexOf(')'));
    return [{ id: Number(id), parent: Number(parent), group: Number(group), name, state }];
  } catch {
    return [];
  }
}

function allProcesses(): Process[] {
  if (process.platform === 'linux') return readdirSync('/proc').flatMap((id) => (/^\d+$/.test(id) ? fromProc(id) : []));
  const table = execFileSync('/bin/ps', ['-A', '-o', 'pid=,ppid=,pgid=,state='], { encoding: 'latin1' });
  return [...table.matchAll(/(\d+) +(\d+) +(\d+) +(\S)/g)].map(([, id, parent, group, state = '']) => ({
    id: Number(id),
    parent: Number(parent),
    group: Number(group),
    state,
  }));
}

/** The group that `leader` leads, and all that descend from it. In a PID namespace, even orphans do. */
export function familyOf(leader: number): Process[] {
  const all = allProcesses();
  const family = new Set(all.filter(({ group }) => group === leader));
  for (const { id } of family) for (const other of all) if (other.parent === id) family.add(other);
  return [...family];
}

export function signalEach(processes: readonly Process[], signal: NodeJS.Signals): void {
  for (const { id } of processes) {
    try {
      process.kill(id, signal);
    } catch {
      // It ended by itself since it was listed.
    }
  }
}

/** Resolves once none of them is left. Linux only. */
export async function endOf(processes: readonly Pick<Process, 'id'>[]): Promise<void> {
  while (processes.some(({ id }) => fromProc(String(id)).some(({ state }) => state !== 'Z'))) await sleep(1);
}

/** Stops those that run for as long as `meanwhile` takes. */
export function haltFamily(leader: number, meanwhile: () => void): void {
  const stopped = new Set(familyOf(leader).flatMap(({ id, state }) => (state === 'T' ? [id] : [])));
  // The second pass catches a child that was forked during the first.
  if (stopFamily(leader) > 0) stopFamily(leader);
  try {
    meanwhile();
  } finally {
    signalEach(
      familyOf(leader).filter(({ id }) => !stopped.has(id)),
      'SIGCONT',
    );
  }
}

/** Stops those that run, and says how many did. One that waits for the disk or for a child stops when it wakes. */
export function stopFamily(leader: number): number {
  const awake = familyOf(leader).filter(({ state }) => !'TtZ'.includes(state));
  signalEach(awake, 'SIGSTOP');
  return awake.filter(({ state }) => state !== 'D').length;
}
