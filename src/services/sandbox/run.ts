import { realPath } from '../../core/index.js';
import type { Release } from '../../core/pure.js';
import { readTerms } from '../fetch/exits.js';
import { openLocalGuard } from '../guard.js';
import { type SandboxOptions, startSandbox } from './start.js';

const tool = 'sandbox_run';
const forwarded = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGWINCH'] as const;

/**
 * Runs a command in the foreground of this process. Whoever starts it needs no rule, but a mandate that names the
 * tool `sandbox_run` has the command decided like any call, with the hashes of its files.
 */
export async function runInForeground(options: Omit<SandboxOptions, 'check'>): Promise<number> {
  const { home, mandate, command, wait, tell } = options;
  const { chain } = await readTerms(options);
  const ruled = chain.some(({ scope }) =>
    [...scope.allow_calls, ...scope.deny_calls].some((rule) => rule.tool === tool),
  );
  const session = (await openLocalGuard({ home, mandate })).session();
  const cwd = realPath(options.cwd ?? '.');
  let release: Release | undefined;
  let status: number | undefined;
  try {
    const sandbox = await startSandbox({
      ...options,
      async check(files) {
        if (!ruled) return undefined;
        const request = { tool, args: { program: command[0], arguments: command.slice(1) }, cwd, files };
        release = await session.begin(request, { wait, onPending: ({ reason }) => tell?.(reason) });
        return release.operation.context.files;
      },
    });
    for (const signal of forwarded) process.on(signal, () => sandbox.kill(signal));
    // While this process was stopped, nothing would hold the command to its lease.
    process.on('SIGTSTP', () => tell?.('A sandbox cannot be suspended. Ctrl-C ends it.'));
    status = await sandbox.exited;
    return status;
  } finally {
    if (release) await session.settle(release.verdict.receipt, { status: status === 0 ? 'done' : 'failed' });
  }
}
