import { listOpenCalls } from '../../core/index.js';
import {
  type CallRequest,
  exactEncoding,
  masked,
  type Operation,
  Refusal,
  type Verdict,
} from '../../core/operation/index.js';
import { type Release, statusAfter } from '../../core/pure.js';
import { type LocalGuard, openLocalGuard } from '../../services/guard.js';
import type { Home } from '../../services/home/open.js';
import type { HookEvent } from './event.js';

type EventOf<Type extends HookEvent['type']> = Extract<HookEvent, { type: Type }>;

export interface HookCall {
  readonly home: Home;
  readonly mandate: string;
  /** How long to hold a call while a person decides, in milliseconds. */
  readonly wait?: number;
}

const mostCallsInFlight = 200;

/** Gemini CLI gives its calls no id, so a result is matched to its release by the call itself. */
export function releaseOf(
  { tool, server, args }: CallRequest,
  id: string,
  { home, mandate }: HookCall,
): Promise<number | undefined> {
  return home.journal(mandate).read(async (view) => {
    let alike: number | undefined;
    for (const call of await listOpenCalls(view, mostCallsInFlight)) {
      if (call.unanswered || call.door !== id || call.name !== mandate || call.tool !== tool) continue;
      const released = (await view.detail<{ operation: Operation }>(call.receipt))?.operation;
      if (!released || released.context.server !== server) continue;
      if (exactEncoding(masked(released.args)) === exactEncoding(masked(args))) return call.receipt;
      // The guard makes paths absolute, and a host may mend an edit before it applies it.
      if (tool !== 'Bash') alike ??= call.receipt;
    }
    return alike;
  });
}

async function after(
  { request, failed, interrupted, result }: EventOf<'after'>,
  id: string,
  guard: LocalGuard,
  call: HookCall,
): Promise<void> {
  const receipt = await releaseOf(request, id, call);
  if (receipt !== undefined) {
    const status = interrupted ? 'unknown' : failed ? statusAfter(result) : 'done';
    await guard.session({ id }).settle(receipt, { status, result });
  } else if (!failed) {
    // It ran without a release, so nothing is known of it but that the agent has read its result.
    await guard.session({ id }).witness(request, { status: 'done', result });
  }
}

/** Hands one event to the guard. Resolves to the verdict on a tool call, and to undefined for any other event. */
export async function handleEvent(event: HookEvent, call: HookCall): Promise<Verdict | undefined> {
  if (event.type === 'other') return undefined;
  const guard = await openLocalGuard({ mandate: call.mandate, home: call.home });
  const id = process.env.MANDATE_SESSION || event.conversation;
  if (event.type === 'start' && event.source !== 'startup')
    await guard.session({ id }).open(event.source === 'clear' ? 'cleared' : 'resumed');
  else if (event.type === 'after') await after(event, id, guard, call);
  else if (event.type === 'prompt')
    await guard.session({ id, [event.isFromUser ? 'prompt' : 'untrusted']: event.text }).open();
  if (event.type !== 'before') return undefined;
  const { request, note } = event;
  const handOver = request.server === undefined ? undefined : 'hook';
  return verdictOf(guard.session({ id }).begin(request, { note, handOver, wait: call.wait }));
}

export async function verdictOf(release: Promise<Release>): Promise<Verdict> {
  try {
    return (await release).verdict;
  } catch (error) {
    if (error instanceof Refusal) return error.verdict;
    throw error;
  }
}

/** What the agent and the user are told of a call that does not run. */
export function explain({ decision, code, reason, approval }: Verdict): string {
  if (decision !== 'ask' || approval === undefined) return `Proof of Mandate refused this call (${code}). ${reason}`;
  return `Proof of Mandate holds this call for a person (${code}). ${reason} The user can approve it with \`mandate approve ${approval}\`, in a terminal of their own.`;
}
