import { writeSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { parseArgs } from 'node:util';
import { InputError, limit } from '../../core/operation/index.js';
import { applyLimitsFromEnvironment, type Home, openHome } from '../../services/home/open.js';
import { parseDuration } from '../../services/issuing/file/time.js';
import type { HookEvent } from './event.js';
import { answerFor, handleEvent } from './handle.js';
import { hostNamed } from './hosts.js';
import { readEvent, uncheckable } from './input.js';

/** The one exit status that every host takes for a block. */
const blocked = 2;
const usage = 'Usage: mandate hook HOST NAME [--wait 45s], with the event on standard input.';

const durationOf = (text?: string): number | undefined =>
  text === undefined ? undefined : text === '0' ? 0 : parseDuration(text);

function fail(error: unknown): never {
  writeSync(2, `${uncheckable(error)}\n`);
  process.exit(blocked);
}

/** Only here, since under `launch` a prompt may be forged. Resolves to a warning for the user. */
async function beginTask(event: HookEvent, home: Home, mandate: string): Promise<string | undefined> {
  if (event.type !== 'prompt' || !event.isFromUser) return undefined;
  const { beginAtPrompt } = await import('../../services/snapshots/prompt.js');
  const session = process.env.MANDATE_SESSION || event.conversation;
  return beginAtPrompt({ home, mandate, session, prompt: event.text, cwd: event.cwd ?? process.cwd() });
}

export interface Hearing {
  readonly input: Readable;
  open(): Promise<Home>;
  /** When the host began to wait, by `performance.now()`. */
  readonly started: number;
  readonly signal?: AbortSignal;
  onLate?(): void;
}

/** Resolves to what the hook prints. It rejects for whatever must block, and at the deadline. */
export async function answerHook(args: string[], { input, open, started, signal, onLate }: Hearing): Promise<string> {
  const options = { wait: { type: 'string' }, hold: { type: 'string' } } as const;
  const { positionals, values } = parseArgs({ args, allowPositionals: true, options });
  const [hostName, mandate, ...extra] = positionals;
  if (hostName === undefined || mandate === undefined || extra.length > 0) throw new InputError(usage);
  const host = hostNamed(hostName);
  const deadline = limit('hook_ms');
  // Settings that name no hold give the hook three deadlines, after which the host would run the tool.
  const [wait, hold = 1.5 * deadline] = [durationOf(values.wait), durationOf(values.hold)];
  let timer: NodeJS.Timeout | undefined;
  return new Promise<string>((resolve, reject) => {
    const giveUp = (): void => {
      onLate?.();
      reject(new Error(`It had no answer in time. Try again; if it goes on, run \`mandate status ${mandate}\`.`));
    };
    timer = setTimeout(giveUp, deadline);
    const onHold = (time: number): void => {
      clearTimeout(timer);
      timer = setTimeout(giveUp, started + deadline + time - performance.now());
    };
    const answer = async (): Promise<string> => {
      const home = await open();
      const event = await readEvent(host, input);
      const verdict = await handleEvent(event, { home, mandate, wait, hold, onHold, signal });
      const output = answerFor(host, event, mandate, verdict);
      const systemMessage = await beginTask(event, home, mandate);
      return (output ?? systemMessage) ? `${JSON.stringify({ ...output, systemMessage })}\n` : '';
    };
    answer().then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}

async function answerAlone(args: string[]): Promise<void> {
  applyLimitsFromEnvironment();
  let home: Home | undefined;
  const open = async (): Promise<Home> => {
    home = await openHome();
    return home;
  };
  writeSync(1, await answerHook(args, { input: process.stdin, open, started: 0 }));
  // The answer stands. A notice that is still on its way must not keep the host waiting past the deadline.
  setTimeout(() => process.exit(0), limit('hook_ms')).unref();
  await home?.close().catch(() => undefined);
}

/** The whole of `mandate hook`: one event in, one answer out. Whatever goes wrong ends the process with a block. */
export async function runHook(args: string[]): Promise<void> {
  process.exitCode = blocked;
  process.on('uncaughtException', fail);
  await answerAlone(args).catch(fail);
  process.exitCode = 0;
}
