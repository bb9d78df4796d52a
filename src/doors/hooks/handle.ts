import { type LocalSession, listOpenCalls } from '../../core/index.js';
import {
  type CallRequest,
  exactEncoding,
  masked,
  type Operation,
  Refusal,
  type Verdict,
  visible,
} from '../../core/operation/index.js';
import { type Release, statusAfter } from '../../core/pure.js';
import { noteScheduled, wasScheduled } from '../../defences/provenance/state/scheduled.js';
import { type LocalGuard, openLocalGuard } from '../../services/guard.js';
import type { Home } from '../../services/home/open.js';
import { notifyOfHold } from '../../services/notices/notify.js';
import type { HookEvent, Host } from './event.js';
import { hasOwnHook } from './guests.js';

type EventOf<Type extends HookEvent['type']> = Extract<HookEvent, { type: Type }>;

export interface HookCall {
  readonly home: Home;
  readonly mandate: string;
  /** How long to hold a call while a person decides, in milliseconds. */
  readonly wait?: number;
  /** The same, for a call whose host takes no question and would only refuse it. `wait` comes first. */
  readonly hold?: number;
  /** Told for how long, when a call starts to be held. */
  onHold?(time: number): void;
  /** Ends a hold whose host has gone, so that no approval is spent on it. */
  readonly signal?: AbortSignal;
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
  if (event.type === 'other' || (event.guest && hasOwnHook(event.guest, call.mandate))) return undefined;
  const guard = await openLocalGuard({ mandate: call.mandate, home: call.home });
  const id = process.env.MANDATE_SESSION || event.conversation;
  if (event.type === 'start' && event.source !== 'startup')
    await guard.session({ id }).open(event.source === 'clear' ? 'cleared' : 'resumed');
  else if (event.type === 'after') await after(event, id, guard, call);
  else if (event.type === 'prompt' && event.parent) await guard.session({ id, parent: event.parent }).open();
  else if (event.type === 'prompt') {
    const { text, attached } = event;
    const isTyped = event.isFromUser && !(await wasScheduled(call.home, call.mandate, text));
    const said = isTyped ? { prompt: text, untrusted: attached } : { untrusted: text + (attached ?? '') };
    await guard.session({ id, ...said }).open();
  }
  return event.type === 'before' ? before(event, guard.session({ id }), call) : undefined;
}

const schedules = ({ tool, builtin }: CallRequest): boolean =>
  builtin === true && /^(CronCreate|ScheduleWakeup)$/.test(tool);

async function before(
  { request, note, asking }: EventOf<'before'>,
  session: LocalSession,
  call: HookCall,
): Promise<Verdict> {
  const { home, mandate, hold, signal } = call;
  const wait = call.wait ?? (asking === 'later' ? 0 : hold);
  const onPending = ({ approval = '' }: Verdict): void => {
    if (!wait) return;
    call.onHold?.(wait);
    home.background(notifyOfHold(home, mandate, approval));
  };
  const handOver = request.server === undefined ? undefined : 'hook';
  const verdict = await verdictOf(
    session.begin(request, { note, handOver, wait, signal, onPending, hostPrompts: asking === 'prompt' }),
  );
  const { prompt } = Object(request.args);
  if (verdict.decision === 'allow' && schedules(request) && typeof prompt === 'string')
    await noteScheduled(home, mandate, prompt);
  return verdict;
}

/** What the host is told. */
export function answerFor(host: Host, event: HookEvent, mandate: string, verdict?: Verdict): object | undefined {
  if (!verdict || (verdict.decision === 'allow' && !verdict.prompted)) return host.pass(event);
  if (!verdict.prompted || !host.ask) return host.block(explain(verdict), event);
  const remedy = `To stop being asked: mandate explain ${mandate} ${verdict.receipt}`;
  return host.ask(`Proof of Mandate asks: ${visible(masked(verdict.reason))} ${remedy}`);
}

export async function verdictOf(release: Promise<Release>): Promise<Verdict> {
  try {
    return (await release).verdict;
  } catch (error) {
    if (error instanceof Refusal) return error.verdict;
    throw error;
  }
}

/** What the agent and the user are told of a call that does not run. Hosts cut it short, so the remedy comes first. */
export function explain({ decision, code, reason, approval }: Verdict): string {
  if (decision !== 'ask' || approval === undefined) return `Proof of Mandate refused this call (${code}). ${reason}`;
  return `Waiting for the user to run \`mandate approve ${approval}\` in a terminal of their own. Proof of Mandate holds this call for a person (${code}). ${reason}`;
}
