import { writeSync } from 'node:fs';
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

async function answer(args: string[]): Promise<HookEvent> {
  const options = { wait: { type: 'string' }, hold: { type: 'string' } } as const;
  const { positionals, values } = parseArgs({ args, allowPositionals: true, options });
  const [hostName, mandate, ...extra] = positionals;
  if (hostName === undefined || mandate === undefined || extra.length > 0) throw new InputError(usage);
  const host = hostNamed(hostName);
  applyLimitsFromEnvironment();
  const deadline = limit('hook_ms');
  // Settings that name no hold give the hook three deadlines, after which the host would run the tool.
  const [wait, hold = 1.5 * deadline] = [durationOf(values.wait), durationOf(values.hold)];
  const late = `It had no answer in time. Try again; if it goes on, run \`mandate status ${mandate}\`.`;
  let timer = setTimeout(() => fail(late), deadline);
  const onHold = (time: number): void => {
    clearTimeout(timer);
    timer = setTimeout(() => fail(late), deadline + time - process.uptime() * 1000);
  };
  const home = await openHome();
  const event = await readEvent(host, process.stdin);
  const verdict = await handleEvent(event, { home, mandate, wait, hold, onHold });
  const output = answerFor(host, event, mandate, verdict);
  const systemMessage = await beginTask(event, home, mandate);
  if (output ?? systemMessage) writeSync(1, `${JSON.stringify({ ...output, systemMessage })}\n`);
  // The answer stands. A notice that is still on its way must not keep the host waiting past the deadline.
  clearTimeout(timer);
  setTimeout(() => process.exit(0), deadline).unref();
  await home.close().catch(() => undefined);
  return event;
}

/** The whole of `mandate hook`: one event in, one answer out. Whatever goes wrong ends the process with a block. */
export async function runHook(args: string[]): Promise<HookEvent> {
  process.exitCode = blocked;
  process.on('uncaughtException', fail);
  const event = await answer(args).catch(fail);
  process.exitCode = 0;
  return event;
}
