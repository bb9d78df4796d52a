// The timeline's tasks: `#N` for one that receipt N began, with a prompt or a launch, and `session:ID` for a session.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type LoggedReceipt, readReceipts } from '../../../services/export.js';
import type { Home } from '../../../services/home/open.js';
import { callOf } from '../../../verify/calls.js';
import type { TaskChoice } from './answers.js';
import { latestReceipts, receiptAt } from './latest.js';

const mostChoices = 40;

const begins = ({ body }: LoggedReceipt): boolean => body.kind === 'task' && body.action === 'begin';

function keyOf(receipt: LoggedReceipt): string | undefined {
  if (begins(receipt)) return `#${receipt.body.index}`;
  const session = receipt.body.kind === 'decision' && receipt.detail?.session;
  return typeof session === 'string' ? `session:${session}` : undefined;
}

export async function taskChoices(home: Home, name: string): Promise<{ tasks: TaskChoice[] }> {
  const { receipts } = await latestReceipts(home, name, { topic: 'tasks', most: mostChoices }, keyOf);
  const tasks = receipts.map((receipt) => {
    const { body, detail = {} } = receipt;
    const words = begins(receipt)
      ? [detail.prompt ?? detail.command ?? 'A task'].flat().join(' ')
      : `Session ${String(detail.session).slice(0, 8)}, last ${callOf(body, detail)}`;
    return { task: keyOf(receipt) ?? '', time: body.time, words: words.slice(0, 80) };
  });
  return { tasks };
}

/** How far each task is known to reach, so that following a long one reads only what is new. */
const reachesOf = new WeakMap<Home, Map<string, number>>();

async function endOf(home: Home, name: string, begun: LoggedReceipt): Promise<number> {
  const reaches = reachesOf.get(home) ?? new Map<string, number>();
  reachesOf.set(home, reaches);
  const { index: first, commitment } = begun.body;
  const key = `${name} ${first} ${commitment}`;
  for await (const receipt of readReceipts(home, name, { from: reaches.get(key) ?? first + 1 })) {
    const { index, kind, action, task } = receipt.body;
    reaches.set(key, index);
    if (kind === 'task' && action === 'end' && task === first) return index + 1;
    if (begins(receipt) && !begun.detail?.command && receipt.detail?.session === begun.detail?.session) return index;
    if (index % 512 === 0) await nextTurn();
  }
  return Infinity;
}

export async function compileTask(home: Home, name: string, task: string) {
  const begun = /^#\d{1,15}$/.test(task) ? await receiptAt(home, name, Number(task.slice(1))) : undefined;
  const [from, to] = begun ? [begun.body.index, await endOf(home, name, begun)] : [0, Infinity];
  // A launch holds all that happened meanwhile.
  const session = begun ? !begun.detail?.command && begun.detail?.session : task.replace(/^session:/, '');
  const holds = async ({ body, detail }: LoggedReceipt): Promise<boolean> => {
    if (!session || detail?.session === session || body.task === from) return true;
    const [call] = [body.call ?? body.cites].flat();
    if (detail?.session !== undefined || typeof call !== 'number') return false;
    return (await receiptAt(home, name, call))?.detail?.session === session;
  };
  return { from, to, holds };
}
