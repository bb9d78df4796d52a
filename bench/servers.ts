import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { Row } from './measure.js';

export const builtCommand = resolve(import.meta.dirname, '../dist/mandate.js');

/** Starts Node programs, each of which prints a line once it listens. */
export function servers(cwd: string, env: NodeJS.ProcessEnv) {
  const children: ChildProcess[] = [];
  return {
    async start(...args: string[]): Promise<[ChildProcess, string]> {
      const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
      children.push(child);
      for await (const line of createInterface(child.stdout)) return [child, line];
      throw new Error('A server did not start.');
    },
    stop: (): Promise<unknown> => Promise.all(children.map((child) => child.kill() && once(child, 'close'))),
  };
}

const peakOf = ({ pid }: ChildProcess): number =>
  (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;

/** The most memory that two processes have held so far. */
export function memoryRow(measure: string, ours: ChildProcess, beside: string, theirs: ChildProcess): Row {
  const [peak, other] = [peakOf(ours), peakOf(theirs)];
  const figures = {
    ours: `${Math.round(peak)} MB`,
    theirs: `${Math.round(other)} MB`,
    result: `${(peak / other).toFixed(2)}×`,
  };
  return { measure, beside, ...figures, target: 'under 150 MB', met: peak < 150 };
}
