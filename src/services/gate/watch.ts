import { setTimeout as sleep } from 'node:timers/promises';
import { Cron } from 'croner';
import { InputError, messageOf, quoted, Refusal } from '../../core/operation/index.js';
import { readTerms } from '../fetch/exits.js';
import { type House, settingsOf } from './house.js';
import { ingest, type SourceReport } from './ingest.js';

/** When the next pass is due, after one that ended at `now`. Undefined when there is none. */
export type Schedule = (now: number) => number | undefined;

export function cronSchedule(pattern: string): Schedule {
  try {
    const cron = new Cron(pattern);
    return (now) => cron.nextRun(new Date(now))?.getTime();
  } catch (error) {
    throw new InputError(`${quoted(pattern)} is not a cron pattern such as "0 7 * * *": ${messageOf(error)}`);
  }
}

export interface WatchOptions {
  readonly schedule: Schedule;
  /** Default: the house's watcher. */
  readonly mandate?: string;
  readonly signal?: AbortSignal;
}

/** Timers stand still while a laptop sleeps, so the clock is read again this often. */
const longestNap = 60_000;

/** Reads the followed sources at once, and then on the schedule. It waits out a freeze or a lapsed lease. */
export async function* watch(house: House, options: WatchOptions): AsyncGenerator<SourceReport> {
  const { schedule, mandate = house.watcher, signal } = options;
  const { home } = house;
  for (let due: number | undefined = 0; due !== undefined; due = schedule(home.clock())) {
    while (home.clock() < due && !signal?.aborted) {
      await sleep(Math.min(due - home.clock(), longestNap), undefined, { signal }).catch(() => undefined);
    }
    if (signal?.aborted) return;
    const { sources } = await settingsOf(house);
    if (sources.length === 0) {
      throw new InputError(
        `${house.name} follows nothing. Add a source: mandate gate follow --house ${house.name} URL`,
      );
    }
    const { stopped } = await readTerms({ home, mandate });
    if (stopped?.code === 'revoked') throw new Refusal(stopped);
    yield* ingest(house, sources, { mandate, signal });
  }
}
