import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Refusal } from '../../src/core/operation/errors.js';
import type { Verdict } from '../../src/core/operation/verdict.js';
import { openGuard } from '../../src/doors/sdk.js';
import { exportReceipts, readReceipts } from '../../src/services/export.js';
import { type HomeOptions, openHome } from '../../src/services/home/open.js';
import { issueMandate } from '../../src/services/issuing/issue.js';
import { verifyExport } from '../../src/verify/export.js';
import { projectRoot } from './outside.js';

/** The built command. */
export const mandateCommand = join(projectRoot, 'dist/mandate.js');

export async function collect<Item>(items: AsyncIterable<Item>) {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export const jsonLines = (text: string): any[] =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** The verdict of a call that must be refused. */
export function refusal(call: Promise<unknown>): Promise<Verdict> {
  return call.then(
    () => Promise.reject(new Error('The call was not refused.')),
    (error) => (error instanceof Refusal ? error.verdict : Promise.reject(error)),
  );
}

/**
 * A new home beside an empty working folder. Both are removed when the test ends; outside a test, as in `beforeAll`,
 * pass `{ keep: true }` and call `dispose`. Moving `clock` moves time for this process only.
 */
export async function scratchHome({ keep = false, ...options }: HomeOptions & { keep?: boolean } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'mandate-')));
  const [path, folder] = [join(root, 'home'), join(root, 'work')];
  mkdirSync(folder);
  let offset = 0;
  let stopped: number | undefined;
  const clock = {
    now: () => (stopped ?? Date.now()) + offset,
    advance: (milliseconds: number) => {
      offset += milliseconds;
    },
    /** From now on, time moves only by `advance`. */
    stop: () => {
      stopped = Date.now();
    },
  };
  const home = await openHome({ path, clock: clock.now, ...options });
  const env = { ...process.env, MANDATE_HOME: path, NO_COLOR: '1' };
  const dispose = async () => {
    await home.close();
    rmSync(root, { recursive: true, force: true });
  };
  if (!keep) onTestFinished(dispose);

  const write = (name: string, content: string | Uint8Array) => {
    const file = join(folder, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  };
  return {
    home,
    path,
    folder,
    env,
    clock,
    dispose,
    /** Writes a file in the working folder, and returns its path. */
    write,
    /** Issues YAML, or an object, whose relative paths start at the working folder. */
    issue: (mandate: string | object) =>
      issueMandate(home, { text: typeof mandate === 'string' ? mandate : JSON.stringify(mandate), folder }),
    guard: (mandate: string) => openGuard({ mandate, home }),
    receipts: (name: string) => collect(readReceipts(home, name)),
    /** Exports the log with its values, and verifies it whole. */
    verify: async (name: string) => {
      const lines = (await collect(exportReceipts(home, name, { disclose: true }))).map((receipt) =>
        JSON.stringify(receipt),
      );
      return verifyExport(lines, { key: (await home.keys.signer('notary')).did });
    },
    /** Runs the built command in the working folder. It does not reject on a non-zero exit. */
    cli: (args: string[], more: { cwd?: string; input?: string; env?: Record<string, string> } = {}) =>
      new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
        const settings = { cwd: more.cwd ?? folder, env: { ...env, ...more.env }, maxBuffer: 1 << 28 };
        const child = execFile(process.execPath, [mandateCommand, ...args], settings, (_, stdout, stderr) =>
          resolve({ code: child.exitCode ?? -1, stdout, stderr }),
        );
        child.stdin?.on('error', () => undefined).end(more.input ?? '');
      }),
  };
}

export type Scratch = Awaited<ReturnType<typeof scratchHome>>;

/** The files below a folder whose bytes hold a text, in any letter case. Another process reads them, so that no lock is dropped. */
export function filesHolding(folder: string, text: string) {
  const { status, stdout, stderr } = spawnSync('grep', ['-rlaiF', '--', text, folder], { encoding: 'utf8' });
  if (status !== 0 && status !== 1) throw new Error(stderr);
  return stdout.split('\n').filter(Boolean);
}
