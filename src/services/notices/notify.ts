import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Notice } from '../../core/index.js';
import { messageOf, quoted } from '../../core/operation/index.js';
import type { Home } from '../home/open.js';
import type { Message } from './channels.js';

const mostInAMinute = 10;
const recentlySent = new WeakMap<Home, number[]>();

/** The settings live in the home, where an agent may not write, and never in a mandate or the environment. */
export function notifySettingsFile(home: Home): string {
  return join(home.path, 'notify.yaml');
}

/** News of claims on a mandate's bond, from `receipt` on. */
export interface ClaimNotice {
  readonly event: 'claim';
  readonly mandate: string;
  readonly receipt: number;
  readonly summary: string;
}

/** New cards for a question. It has nothing of their text, which is an outsider's. */
export interface CardsNotice {
  readonly event: 'cards';
  readonly mandate: string;
  readonly house: string;
  readonly question: string;
  readonly decision: string;
  readonly count: number;
}

type AnyNotice = Notice | ClaimNotice | CardsNotice;

/** Arguments, reasons and notes stay out: they may hold secrets, or a hijacked agent's message to the approver. */
function messageFor(notice: AnyNotice): Message {
  const { event, mandate } = notice;
  if (event === 'claim') {
    return {
      event,
      text: `On the bond of ${mandate}: ${notice.summary} See all: mandate chain claims ${mandate}`,
      page: `#/mandates/${encodeURIComponent(mandate)}`,
      fields: { mandate, receipt: notice.receipt },
    };
  }
  if (event === 'cards') {
    const { house, question, decision, count } = notice;
    const news = count === 1 ? '1 new card' : `${count} new cards`;
    return {
      event,
      text: `${news} for ${quoted(decision, 200)} in ${house}. Review: mandate gate review --house ${house}`,
      page: `#/gate/${house}`,
      fields: { mandate, house, question, count },
    };
  }
  if (event === 'frozen') {
    return {
      event,
      text: `${notice.oneUser ? 'One user of the' : 'The'} mandate ${mandate} is frozen. See why: mandate log ${mandate}`,
      page: `#/mandates/${encodeURIComponent(mandate)}`,
      fields: { mandate, receipt: notice.receipt },
    };
  }
  const { id, code, expires, operation } = notice.request;
  // An agent can make up a tool's name, so only a plain one is repeated.
  const call = /^[\w-]{1,64}$/.test(operation.tool) ? `a call of ${operation.tool}` : 'a call';
  return {
    event,
    text: `Under the mandate ${mandate}, ${call} waits for you. Review it: mandate approve ${id}`,
    page: `#/approvals/${id}`,
    fields: { mandate, approval: id, code, expires },
  };
}

function isFlooding(home: Home): boolean {
  const recent = (recentlySent.get(home) ?? []).filter((time) => home.clock() - time < 60_000);
  if (recent.length >= mostInAMinute) return true;
  recentlySent.set(home, [...recent, home.clock()]);
  return false;
}

/** Tells people. It never rejects and never decides; the guard does not wait for it, but `home.close()` does. */
export async function notify(home: Home, notice: AnyNotice): Promise<void> {
  const warn = (text: string): void => void process.stderr.write(`mandate: a notification was not sent: ${text}\n`);
  try {
    const file = notifySettingsFile(home);
    if (!existsSync(file) || (notice.event === 'approval_requested' && isFlooding(home))) return;
    const { deliver } = await import('./channels.js');
    for (const { channel, problem } of await deliver(file, messageFor(notice))) {
      if (problem) warn(`${channel}: ${problem}. Try it with: mandate notify`);
    }
  } catch (error) {
    warn(messageOf(error));
  }
}

/** An agent whose call is held looks merely busy, so the desktop is told by default. There may be none. */
export async function notifyOfHold(home: Home, mandate: string, approval: string): Promise<void> {
  if (isFlooding(home)) return;
  const text = `Under the mandate ${mandate}, an agent waits for you. Review its call: mandate approve ${approval}`;
  const { showUnasked } = await import('./channels.js');
  await showUnasked(notifySettingsFile(home), text).catch(() => undefined);
}
