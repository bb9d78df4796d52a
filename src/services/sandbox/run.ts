import type { Writable } from 'node:stream';
import { realPath } from '../../core/index.js';
import type { Release } from '../../core/pure.js';
import { readTerms } from '../fetch/exits.js';
import { openLocalGuard } from '../guard.js';
import { defaultEngine } from './engine.js';
import { watchForRefusals } from './refusals.js';
import { type Sandboxed, type SandboxOptions, startSandbox } from './start.js';
import { putQuestions, waitingUnder } from './terminal/questions.js';
import { openStreams, type Streams } from './terminal/streams.js';
import { Terminal } from './terminal/terminal.js';

const tool = 'sandbox_run';
const forwarded = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const mostHeld = 100;

/** The exit status when a request is left open: EX_TEMPFAIL, which tells a scheduler to try again later. */
const workIsWaiting = 75;

export interface ForegroundOptions extends Omit<SandboxOptions, 'check' | 'stdio' | 'pty'> {
  /** Further mandates whose requests are put to the user. */
  readonly alsoAsks?: readonly string[];
}

/** Our messages wait while the screen is a request's, or a program's that draws it. */
class Messages {
  terminal: Terminal | undefined;
  #held: string[] = [];

  constructor(readonly write: (message: string) => void = () => undefined) {}

  readonly tell = (message: string): void => {
    if (!this.terminal) this.write(message);
    else if (!this.terminal.say(() => this.write(message)) && !this.#held.includes(message)) this.#held.push(message);
    // The log has them all.
    if (this.#held.length > mostHeld) this.#held.shift();
  };

  /** What was said of a request that has its answer is no longer true. */
  readonly flush = (answered?: string): void => {
    for (const message of this.#held.splice(0)) if (!answered || !message.includes(answered)) this.tell(message);
  };
}

function attach(sandbox: Sandboxed, streams: Streams | undefined, messages: Messages): void {
  const { pty, stdin, halt } = sandbox;
  for (const signal of forwarded) process.on(signal, () => sandbox.kill(signal));
  if (pty && streams?.screen)
    messages.terminal = new Terminal({ pty, input: stdin as Writable, output: streams.screen, halt });
  else {
    if (stdin) process.stdin.pipe(stdin.on('error', () => undefined).on('close', () => process.stdin.destroy()));
    process.on('SIGWINCH', () => sandbox.kill('SIGWINCH'));
    process.on('SIGTSTP', () => halt(() => process.kill(process.pid, 'SIGSTOP')));
  }
  for (const stream of streams?.watched ?? []) stream.on('data', watchForRefusals(sandbox.layout, messages.tell));
}

/**
 * Runs a command in the foreground of this process. Whoever starts it needs no rule, but a mandate that names the
 * tool `sandbox_run` has the command decided like any call, with the hashes of its files.
 */
export async function runInForeground(options: ForegroundOptions): Promise<number> {
  const { home, mandate, command, wait, engine = defaultEngine() } = options;
  const { chain } = await readTerms(options);
  const ruled = chain.some(({ scope }) =>
    [...scope.allow_calls, ...scope.deny_calls].some((rule) => rule.tool === tool),
  );
  const session = ruled ? (await openLocalGuard({ home, mandate })).session() : undefined;
  const cwd = realPath(options.cwd ?? '.');
  const mandates = [...new Set([mandate, ...(options.alsoAsks ?? [])])];
  const earlier = await waitingUnder(home, mandates);
  const messages = new Messages(options.tell);
  const mentioned = new Set<string>();
  const tell = (message: string): void => {
    for (const id of earlier) if (message.includes(id)) mentioned.add(id);
    messages.tell(message);
  };
  const streams = engine === 'bubblewrap' ? openStreams() : undefined;
  const ended = new AbortController();
  let release: Release | undefined;
  let status: number | undefined;
  let asking: Promise<void> | undefined;
  try {
    const sandbox = await startSandbox({
      ...options,
      ...{ tell, stdio: streams?.stdio, pty: streams?.pty, publishes: true },
      async check(files) {
        const request = { tool, args: { program: command[0], arguments: command.slice(1) }, cwd, files };
        release = await session?.begin(request, { wait, onPending: ({ reason }) => tell(reason) });
        return release?.operation.context.files;
      },
    });
    try {
      attach(sandbox, streams, messages);
    } catch (error) {
      sandbox.kill('SIGKILL');
      await sandbox.exited;
      throw error;
    }
    const { terminal, flush } = messages;
    asking = putQuestions({ home, mandates, earlier, terminal, ended: ended.signal, tell, onReturn: flush });
    status = await sandbox.exited;
  } finally {
    ended.abort();
    await asking;
    if (!messages.terminal) streams?.screen?.resume();
    await streams?.release();
    await messages.terminal?.close();
    messages.flush();
    if (release) await session?.settle(release.verdict.receipt, { status: status === 0 ? 'done' : 'failed' });
  }
  const open = (await waitingUnder(home, mandates)).filter((id) => !earlier.includes(id) || mentioned.has(id));
  if (open.length === 0) return status;
  const count = open.length === 1 ? 'a request is' : `${open.length} requests are`;
  tell(`The command ended with ${status}, and ${count} still waiting. To answer: mandate approvals --watch`);
  return workIsWaiting;
}
