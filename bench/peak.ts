import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { Row } from './measure.js';

export const dist = resolve(import.meta.dirname, '../dist');
const mostMegabytes = 150;
const reportUsage = `data:text/javascript,import fs from 'node:fs';
  process.on('exit', () => fs.writeSync(3, JSON.stringify(process.resourceUsage())));`;

export interface Usage {
  readonly megabytes: number;
  /** Milliseconds of processor time. */
  readonly busy: number;
}

/** Starts the built product in a process of its own, so that its peak memory is its own. */
export function start(
  home: string,
  args: readonly string[],
  input?: Readable,
): { out: Readable; usage: Promise<Usage> } {
  const child = spawn(process.execPath, ['--import', reportUsage, ...args], {
    env: { MANDATE_HOME: home },
    stdio: [input ?? 'ignore', 'pipe', 'inherit', 'pipe'],
  });
  const exited = new Promise((done) => child.on('exit', done));
  const usage = Promise.all([text(child.stdio[3] as Readable), exited]).then(([json, code]) => {
    if (code !== 0) throw new Error(`${args[1]} failed.`);
    const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(json);
    return { megabytes: maxRSS / 1024, busy: (userCPUTime + systemCPUTime) / 1000 };
  });
  return { out: child.stdout as Readable, usage };
}

export function withMemory(row: Row, megabytes: number): Row {
  return {
    ...row,
    result: `${row.result}, ${megabytes.toFixed(0)} MB`,
    target: `${row.target}, under ${mostMegabytes} MB`,
    met: row.met && megabytes < mostMegabytes,
  };
}
