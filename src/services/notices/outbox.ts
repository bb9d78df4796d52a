// Sends each notice once to each channel, whichever nodes see it, and tries again what failed.

import { mandateById, pendingRows, readRequest, stoppage, type View } from '../../core/index.js';
import { decimal } from '../../core/operation/index.js';
import type { Home } from '../home/open.js';
import { parseDuration } from '../issuing/file/time.js';
import { budgetsOf } from '../status/status.js';
import { channelsOf, patience } from './channels.js';
import { type AnyNotice, day, type Message, messageFor } from './messages.js';
import { sendings, unsent } from './records.js';
import type { NotifySettings } from './settings.js';
import { channelsFor } from './shared.js';

const nearlyUsed = '0.8';
const mostAtOnce = 100;
const pauseAfter = (attempts: number): number => Math.min(1000 * 2 ** attempts, 600_000);

/** Resolves to the problems of the channels that failed. */
async function send(home: Home, name: string, settings: NotifySettings, message: Message): Promise<string[]> {
  const [journal, { id, until }] = [home.journal(name), message];
  const channels = channelsOf(home, settings, message);
  const dueIn = async (view: View) => {
    const row = await view.get(sendings, id);
    const { sent = [], attempts = 0, next = 0 } = row && row.until > view.now ? row : {};
    const due = next > view.now || until <= view.now ? [] : channels.filter((channel) => !sent.includes(channel.id));
    return { sent, attempts, due };
  };
  if ((await journal.read(dueIn)).due.length === 0) return [];
  const { sent, attempts, due } = await journal.write(async (draft) => {
    const found = await dueIn(draft);
    if (found.due.length === 0) return found;
    // If this node dies, the claim lapses and another takes the notice up.
    draft.put(sendings, id, { sent: found.sent, attempts: found.attempts + 1, next: draft.now + 2 * patience, until });
    draft.put(unsent, id, message);
    return found;
  });
  if (due.length === 0) return [];
  const problems = await Promise.all(due.map((channel) => channel.send()));
  const arrived = due.filter((_, at) => !problems[at]).map((channel) => channel.id);
  await journal.write((draft) => {
    const next = arrived.length < due.length ? draft.now + pauseAfter(attempts) : 0;
    draft.put(sendings, id, { sent: [...sent, ...arrived], attempts: attempts + 1, next, until });
    if (!next) draft.delete(unsent, id);
  });
  return due.flatMap(({ label }, at) => (problems[at] ? [`${label}: ${problems[at]}`] : []));
}

/** Budgets that are nearly used, and a mandate that is about to end. */
async function warningsIn(view: View): Promise<AnyNotice[]> {
  const notices: AnyNotice[] = [];
  for (const { id } of Object.values(view.state.mandates)) {
    const signed = await mandateById(view, id);
    const { name: mandate, scope, issued_at } = signed;
    if (stoppage(view, [signed])) continue;
    for (const budget of await budgetsOf(view, signed)) {
      // A calendar's period is no duration, and is warned of daily.
      const lasts = /^\d/.test(budget.per) ? parseDuration(budget.per) : day;
      if (budget.used && decimal(budget.limit).times(nearlyUsed).lt(budget.used))
        notices.push({ event: 'budget', mandate, budget, lasts });
    }
    const ends = Date.parse(scope.valid_until);
    const term = ends - Date.parse(issued_at);
    // Delegations and mandates of hours are meant to run out.
    if (!mandate.includes('/') && term >= day && ends - view.now <= Math.min(7 * day, term / 5))
      notices.push({ event: 'expiring', mandate, valid_until: scope.valid_until });
  }
  return notices;
}

/** The requests that wait, since a node can die between filing one and telling of it, and the notices that failed. */
async function leftOverIn(view: View, log: string): Promise<Message[]> {
  const failed = (await view.list(unsent, { limit: mostAtOnce * 10 })).map(({ value }) => value);
  const waiting = new Set((await pendingRows(view, log)).map(({ id }) => id));
  const messages = failed.filter(({ fields }) => !fields?.approval || waiting.has(String(fields.approval)));
  for (const id of waiting) {
    const request = (await view.get(sendings, id)) ? undefined : await readRequest(view, id);
    if (request?.status === 'pending')
      messages.push(messageFor({ event: 'approval_requested', mandate: request.name, request }, view.now));
  }
  return messages;
}

export interface Round {
  readonly notices?: readonly AnyNotice[];
  readonly warnings?: boolean;
  readonly leftOver?: boolean;
}

/** Resolves to the problems that it met. */
export async function announce(
  home: Home,
  log: string,
  { notices = [], warnings, leftOver }: Round,
): Promise<string[]> {
  const settings = await channelsFor(home, log);
  const messages = await home
    .journal(log)
    .read(async (view) => [
      ...[...notices, ...(warnings ? await warningsIn(view) : [])].map((notice) => messageFor(notice, view.now)),
      ...(leftOver ? await leftOverIn(view, log) : []),
    ]);
  const problems: string[] = [];
  for (let at = 0; at < messages.length; at += mostAtOnce) {
    const sent = messages.slice(at, at + mostAtOnce).map((message) => send(home, log, settings, message));
    problems.push(...(await Promise.all(sent)).flat());
  }
  return problems;
}
