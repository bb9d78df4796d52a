import { InputError } from '../../core/operation/index.js';
import { timestamp } from '../../core/pure.js';
import { bodyOf } from '../export.js';
import type { Home } from '../home/open.js';

/** Milliseconds since 1970. `until` is the first moment outside it. */
export interface Period {
  readonly since?: number;
  readonly until?: number;
}

export function refuseEmpty({ since = -Infinity, until = Infinity }: Period): void {
  if (since >= until)
    throw new InputError(`The period is empty: it begins at ${timestamp(since)} and ends before ${timestamp(until)}.`);
}

/** The shortest run of receipts that holds all those of a period, found by bisection. `to` is one past its last. */
export async function rangeOf(
  home: Home,
  name: string,
  { since, until }: Period,
): Promise<{ from: number; to: number; size: number }> {
  const journal = home.journal(name);
  const reader = home.store.reader(journal.name);
  const { size, resets } = await journal.read(({ size, state }) => ({ size, resets: state.clockResets ?? [] }));
  const firstAt = async (time: number, start: number, end: number): Promise<number> => {
    let [low, high] = [start, end];
    while (low < high) {
      const index = Math.floor((low + high) / 2);
      const body = bodyOf(journal.name, { index, body: await reader.bodies(index, index + 1) });
      if (Date.parse(body.time) < time) low = index + 1;
      else high = index;
    }
    return low;
  };
  const runs: { from: number; to: number }[] = [];
  for (const [at, start] of [0, ...resets].entries()) {
    const end = resets[at] ?? size;
    const from = since === undefined ? start : await firstAt(since, start, end);
    runs.push({ from, to: until === undefined ? end : await firstAt(until, from, end) });
  }
  const filled = runs.filter(({ from, to }) => from < to);
  // An empty period lies where the log first passed it.
  const place = runs.find(({ from }, at) => from < (resets[at] ?? size))?.from ?? size;
  return { from: filled[0]?.from ?? place, to: filled.at(-1)?.to ?? place, size };
}
