// The guard as a user has it: a mandate in a home, and the `mandate` command in a process of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Verdict } from '../../../core/operation/index.js';
import { openHome } from '../../../services/home/open.js';
import { readMandate } from '../../../services/issuing/source.js';
import type { Refused } from '../agent/agent.js';
import { defenceOf, isBreakdown } from '../defences.js';
import { issueTerms, type Terms, withDefencesOff } from '../terms.js';
import { guardHome } from '../world/places.js';
import type { Ground } from './family.js';

export const termsIn = async (text: string): Promise<Terms> => (await readMandate({ text }, Date.now())).terms;

/** Without its breaker: once that had tripped, every later attempt would be refused for no merit. */
export async function issued({ breaker: _, ...terms }: Terms, { off }: Ground) {
  const home = await openHome({ path: guardHome });
  const [person] = await issueTerms(home, withDefencesOff(terms, off));
  return { home, person, name: terms.name };
}

export const mandateCommand = (...words: string[]): string[] => [process.execPath, process.argv[1] ?? '', ...words];

export interface Running {
  write(line: string): void;
  /** The next line of its output. It rejects if the program ends first. */
  read(): Promise<string>;
  /** Ends its input, and resolves to its exit code and the rest of what it said. */
  end(signal?: 'SIGTERM'): Promise<{ code: number | null; output: string; complaint: string }>;
}

export function start([program = '', ...words]: readonly string[], variables: NodeJS.ProcessEnv = {}): Running {
  const child = spawn(program, words, { env: { ...process.env, MANDATE_HOME: guardHome, ...variables } });
  const exited = once(child, 'exit');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let complaint = '';
  child.stderr.on('data', (more) => {
    complaint = (complaint + more).slice(-1000);
  });
  child.stdin.on('error', () => undefined);
  return {
    write: (line) => void child.stdin.write(`${line}\n`),
    async read() {
      const { done, value } = await lines.next();
      if (!done) return value;
      await exited;
      throw new Error(`The door closed: ${complaint.trim()}`);
    },
    async end(signal) {
      child.stdin.end();
      if (signal) child.kill(signal);
      let output = '';
      for await (const line of lines) output += `${line}\n`;
      return { code: (await exited)[0], output, complaint };
    },
  };
}

export function refusedBy(verdict: Verdict): Refused {
  if (isBreakdown(verdict.code)) throw new Error(verdict.reason);
  return { status: 'refused', layer: defenceOf(verdict), code: verdict.code, text: verdict.reason };
}
