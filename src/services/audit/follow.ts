// The receipts of many logs as one stream.
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../core/operation/index.js';
import { canonical, leafHex } from '../../core/pure.js';
import { type LoggedReceipt, readReceipts } from '../export.js';
import type { Home } from '../home/open.js';
import { type Period, rangeOf } from './period.js';

export interface Followed extends LoggedReceipt {
  /** The name of the log's root mandate. */
  readonly name: string;
  readonly leaf: string;
}

/** The last receipt that was read of a log. A log has no gaps, and commits in order, so this is all that a reader needs. */
export interface Position {
  readonly index: number;
  readonly leaf: string;
}

export interface FollowTerms extends Period {
  /** Default: every log, also those that are made later. */
  readonly name?: string;
  /** Begin with only so many of the latest. */
  readonly last?: number;
  /** A log that is listed goes on from there, whatever `since` says. */
  readonly positions?: ReadonlyMap<string, Position>;
  /** Waits for more until this aborts or `until` has passed. */
  readonly follow?: AbortSignal;
  /** One log's trouble does not hold back the others. While following, each cause is told once, and tried again. */
  onFailure(failure: Failure): void;
}

const batchSize = 256;
const shortestPause = 250;
/** A commit that began before `until` may land after it, and the clocks of nodes differ. */
const lateness = 60_000;

/** Oldest first. The receipts of one log stay in their order, whatever their times. */
async function* merged(streams: readonly AsyncGenerator<Followed>[]): AsyncGenerator<Followed> {
  const waiting: { next: Followed; rest: AsyncGenerator<Followed> }[] = [];
  const refill = async (rest: AsyncGenerator<Followed>): Promise<void> => {
    const { done, value: next } = await rest.next();
    if (!done)
      waiting.splice(waiting.findLastIndex((other) => other.next.body.time > next.body.time) + 1, 0, { next, rest });
  };
  for (const stream of streams) await refill(stream);
  for (let oldest = waiting.pop(); oldest; oldest = waiting.pop()) {
    yield oldest.next;
    await refill(oldest.rest);
  }
}

const rolledBack = (name: string, { index }: Position): Failure =>
  new Failure(
    'store_tampered',
    `The log of ${name} no longer holds the receipt ${index} that was read of it. It was restored, or this cursor is of another store. To read it anew, take its entry out of the cursor.`,
  );

class Follower {
  readonly #positions: Map<string, Position>;
  /** Where a log begins of which nothing has been read yet. */
  readonly #starts = new Map<string, number>();
  readonly #told = new Map<string, string>();

  constructor(
    private readonly home: Home,
    private readonly terms: FollowTerms,
  ) {
    this.#positions = new Map(terms.positions);
  }

  /** All that is committed and not yet read. */
  async *sweep(last = Infinity): AsyncGenerator<Followed[]> {
    const { home, terms } = this;
    const names = terms.name
      ? [home.journal(terms.name).name]
      : await home.store.logs().catch((error) => this.#failed('', error));
    if (names) this.#told.delete('');
    const streams: AsyncGenerator<Followed>[] = [];
    let count = 0;
    for (const name of names ?? []) {
      const range = await this.#unread(name, last).catch((error) => this.#failed(name, error));
      if (range && range.from < range.to) streams.push(this.#read(name, range));
      count += range ? Math.max(range.to - range.from, 0) : 0;
    }
    let batch: Followed[] = [];
    for await (const receipt of merged(streams)) {
      if (count-- <= last) batch.push(receipt);
      if (batch.length < batchSize) continue;
      yield batch;
      batch = [];
    }
    if (batch.length > 0) yield batch;
  }

  async #unread(name: string, last: number): Promise<{ from: number; to: number }> {
    const position = this.#positions.get(name);
    const start = position ? position.index + 1 : this.#starts.get(name);
    const { since, until } = this.terms;
    const { from, to, size } = await rangeOf(this.home, name, {
      since: start === undefined ? since : undefined,
      until,
    });
    if (position && size <= position.index) throw rolledBack(name, position);
    const first = start ?? Math.max(from, to - last);
    // Before `since` has come, the next receipt may still be too early.
    if (first < size || (since ?? 0) <= this.home.clock()) this.#starts.set(name, first);
    if (first >= to) this.#told.delete(name);
    return { from: first, to };
  }

  async *#read(name: string, range: { from: number; to: number }): AsyncGenerator<Followed> {
    try {
      for await (const { body, detail } of readReceipts(this.home, name, range)) {
        const position = this.#positions.get(name);
        if (position && body.prev !== position.leaf) throw rolledBack(name, position);
        const leaf = leafHex(canonical(body));
        this.#positions.set(name, { index: body.index, leaf });
        yield { name, leaf, body, detail };
      }
      this.#told.delete(name);
    } catch (error) {
      this.#failed(name, error);
    }
  }

  #failed(name: string, error: unknown): undefined {
    if (!(error instanceof Failure)) throw error;
    if (this.#told.get(name) !== error.code) this.terms.onFailure(error);
    this.#told.set(name, error.code);
    return undefined;
  }
}

/** Each receipt once, in batches. */
export async function* followLogs(home: Home, terms: FollowTerms): AsyncGenerator<Followed[]> {
  const { follow, until = Infinity } = terms;
  const follower = new Follower(home, terms);
  yield* follower.sweep(terms.last);
  for (let idle = 0; follow && !follow.aborted && home.clock() < until + lateness; ) {
    // A store with very many logs is asked less often.
    await sleep(Math.max(shortestPause, Math.min(4 * idle, 10_000)), undefined, { signal: follow }).catch(
      () => undefined,
    );
    if (follow.aborted) return;
    const began = performance.now();
    let isIdle = true;
    for await (const batch of follower.sweep()) {
      isIdle = false;
      yield batch;
    }
    idle = isIdle ? performance.now() - began : idle;
  }
}
