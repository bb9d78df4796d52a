import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { NotDispatched, quoted } from '../../../core/operation/index.js';
import { type Backlog, readFrames, watchBacklog, writeLine } from '../wire/lines.js';
import type { OpenUpstream } from './upstream.js';

const patience = 1000;
const within = (promise: Promise<unknown>): Promise<unknown> =>
  Promise.race([promise, sleep(patience, undefined, { ref: false })]);

/**
 * Ends a process group once its own input closes, which also happens when the gateway is killed outright and can
 * clean up nothing itself.
 */
function startWatchdog(group: number): ChildProcess {
  const script = 'read _; kill -TERM "-$0" && sleep 1 && kill -KILL "-$0"';
  const watchdog = spawn('/bin/sh', ['-c', script, String(group)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  return watchdog.on('error', () => {});
}

function signalGroup(child: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (child.pid) process.kill(-child.pid, signal);
  } catch {
    // The group is already empty, or this system has no process groups.
    child.kill(signal);
  }
}

/** A server on standard input and output. It leads its own process group, so a wrapper's children end with it. */
export function processUpstream(command: readonly string[], env: NodeJS.ProcessEnv = process.env): OpenUpstream {
  const [program = '', ...args] = command;
  return (events) => {
    const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'], detached: true, windowsHide: true, env });
    const watchdog = child.pid ? startWatchdog(child.pid) : undefined;
    // A broken pipe means that the server is going, and its exit is what gets reported.
    child.stdin.on('error', () => {});
    const output = readFrames(child.stdout, ({ items }) =>
      items.reduce<Backlog>((backlog, item) => events.message(item) ?? backlog, undefined),
    );
    const exit = new Promise<string>((resolve) => {
      child.on('error', ({ message }) => resolve(`could not be started (${message}). Check the command after --.`));
      child.on('exit', (code, signal) => resolve(signal ? `was ended by ${signal}.` : `exited with code ${code}.`));
    });
    void Promise.race([exit, output]).then(async () => {
      if (child.pid) await within(Promise.all([exit, output]));
      events.ended(`The MCP server ${quoted(program)} ${await Promise.race([exit, 'closed its output.'])}`);
    });

    return {
      async send(message) {
        if (!child.pid) throw new NotDispatched(`The MCP server ${quoted(program)} ${await exit}`);
        if (!child.stdin.writable) throw new NotDispatched(`The MCP server ${quoted(program)} is no longer running.`);
        await new Promise<void>((written) => writeLine(child.stdin, message, () => written()));
      },
      backlog: watchBacklog(child.stdin),
      async close() {
        const gone = Promise.all([exit, output]);
        child.stdin.end();
        await within(gone);
        signalGroup(child, 'SIGTERM');
        await within(gone);
        signalGroup(child, 'SIGKILL');
        watchdog?.kill('SIGKILL');
        child.stdout.destroy();
      },
    };
  };
}
