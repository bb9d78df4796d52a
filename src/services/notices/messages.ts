import type { Notice } from '../../core/index.js';
import { quoted } from '../../core/operation/index.js';
import { randomHex } from '../../core/pure.js';
import type { BudgetStatus } from '../status/status.js';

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

export type AnyNotice =
  | Notice
  | ClaimNotice
  | CardsNotice
  | { readonly event: 'budget'; readonly mandate: string; readonly budget: BudgetStatus; readonly lasts: number }
  | { readonly event: 'expiring'; readonly mandate: string; readonly valid_until: string };

export interface Message {
  /** The same on every node, and in every attempt. */
  readonly id: string;
  readonly event: string;
  readonly text: string;
  /** Where the console shows it, after the public URL. */
  readonly page: string;
  readonly fields?: Readonly<Record<string, string | number>>;
  /** Until then it is tried, and is not sent a second time. */
  readonly until: number;
}

export const day = 86_400_000;

/** Arguments, reasons and notes stay out: they may hold secrets, or a hijacked agent's message to the approver. */
export function messageFor(notice: AnyNotice, now: number): Message {
  const { event, mandate } = notice;
  const about = (subject: string | number) => ({
    id: `${event} ${mandate} ${subject}`,
    event,
    page: `#/mandates/${encodeURIComponent(mandate)}`,
    until: now + day,
  });
  if (event === 'budget') {
    const { place, asset = 'calls', left = '0', limit, per } = notice.budget;
    return {
      ...about(`${place} ${limit}`),
      text: `The mandate ${mandate} has ${left} of ${limit} ${asset} left for any ${per}. See: mandate status ${mandate}`,
      fields: { mandate, place, left, limit },
      until: now + Math.max(notice.lasts, 3_600_000),
    };
  }
  if (event === 'expiring') {
    const { valid_until } = notice;
    return {
      ...about(valid_until),
      text: `The mandate ${mandate} ends at ${valid_until}. Issue its file again to go on.`,
      fields: { mandate, valid_until },
      until: Date.parse(valid_until),
    };
  }
  if (event === 'claim') {
    return {
      ...about(notice.receipt),
      text: `On the bond of ${mandate}: ${notice.summary} See all: mandate chain claims ${mandate}`,
      fields: { mandate, receipt: notice.receipt },
    };
  }
  if (event === 'cards') {
    const { house, question, decision, count } = notice;
    const news = count === 1 ? '1 new card' : `${count} new cards`;
    return {
      ...about(`${question} ${randomHex(4)}`),
      text: `${news} for ${quoted(decision, 200)} in ${house}. Review: mandate gate review --house ${house}`,
      page: `#/gate/${house}`,
      fields: { mandate, house, question, count },
    };
  }
  if (event === 'frozen') {
    return {
      ...about(notice.receipt),
      text: `${notice.oneUser ? 'One user of the' : 'The'} mandate ${mandate} is frozen. See why: mandate log ${mandate}`,
      fields: { mandate, receipt: notice.receipt },
    };
  }
  const { id, code, expires, operation } = notice.request;
  // An agent can make up a tool's name, so only a plain one is repeated.
  const call = /^[\w-]{1,64}$/.test(operation.tool) ? `a call of ${operation.tool}` : 'a call';
  return {
    id,
    event,
    until: Date.parse(expires),
    text: `Under the mandate ${mandate}, ${call} waits for you. Review it: mandate approve ${id}`,
    page: `#/approvals/${id}`,
    fields: { mandate, approval: id, code, expires },
  };
}
