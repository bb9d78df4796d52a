import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { toHex } from '../keys/bytes.js';
import type { Signer } from '../keys/signer.js';
import { Failure } from '../operation/errors.js';
import { limit } from '../operation/limits.js';
import { quoted } from '../operation/text.js';
import type { Checkpoint } from '../receipts/checkpoint.js';
import { consistencyRanges, inclusionRanges, type Range, rootOf } from '../receipts/merkle.js';
import type { LogReader, Prepare } from '../store/store.js';
import { emptyHead, type Head, openHead, readSubtrees } from './head.js';
import { HighWater, type Mark } from './high-water.js';
import type { Home } from './home.js';
import { Seal } from './seal.js';
import { Snapshot, type Source } from './snapshot.js';
import type { LogState } from './state.js';
import { Transaction } from './transaction.js';
import type { Draft, View } from './view.js';

interface Job {
  task(draft: Draft): unknown;
  readonly brief: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Bounds how long one commit keeps other processes waiting. */
const mostJobsPerCommit = 256;

/** The last write that nobody waits for, by the file of its log's mark, which all journals of one log have in common. */
const behind = new Map<string, Promise<unknown>>();
/** How many tasks that may read a journal hold a write lock now. Such a read must not wait for a write. */
let holding = 0;

export function noMandate(name: string): Failure {
  return new Failure(
    'no_mandate',
    `There is no mandate named ${quoted(name)} here. \`mandate issue FILE\` makes one; \`mandate status\` lists them.`,
  );
}

/** One log, with the state and the records that are committed together with it. */
export class Journal {
  readonly highWater: HighWater;
  readonly #queue: Job[] = [];
  readonly #written = new Map<string, string>();
  #flushing: Promise<void> | undefined;
  /** The latest head that this process has seen. */
  #head: Head = emptyHead;
  #lately: Promise<LogState> | undefined;
  #keys: { notary: Signer; seal: Seal } | undefined;

  constructor(
    readonly name: string,
    private readonly home: Pick<Home, 'path' | 'store' | 'keys' | 'clock'>,
  ) {
    this.highWater = new HighWater(join(home.path, 'heads'), name);
  }

  /**
   * Runs the task under the write lock, and resolves once what it wrote is durable. Tasks that wait share a commit.
   * One that is `brief` does a call's worth of work, and uses nothing but its draft.
   */
  write<Result>(task: (draft: Draft) => Result | Promise<Result>, brief = false): Promise<Result> {
    if (this.#queue.length >= limit('queued_calls')) {
      return Promise.reject(
        new Failure('overloaded', `${this.#queue.length} calls are waiting for the store already. Try again shortly.`),
      );
    }
    return new Promise<Result>((resolve, reject) => {
      this.#queue.push({ task, brief, resolve, reject });
      this.#flushing ??= this.#flush();
    });
  }

  /** Leaves a brief task to the next commit, which starts by the next turn. Reads in this process wait for it. */
  writeBehind(task: (draft: Draft) => unknown): void {
    const { file } = this.highWater;
    const ended = (): unknown => behind.get(file) === written && behind.delete(file);
    const written: Promise<unknown> = this.write(task, true).then(ended, ended);
    behind.set(file, written);
  }

  /** For those who read the store itself: resolves once what this process left behind is written. */
  async caughtUp(): Promise<void> {
    if (holding === 0) await behind.get(this.highWater.file);
  }

  /** The state as it was committed a moment ago. Those who ask together share one read, which waits for no write. */
  lately(): Promise<LogState> {
    this.#lately ??= this.#open(this.home.store.reader(this.name))
      .then(({ head }) => head.state)
      .finally(() => {
        this.#lately = undefined;
      });
    return this.#lately;
  }

  /** Runs the task on what is committed, without a lock. It may run more than once. */
  async read<Result>(task: (view: View) => Result | Promise<Result>): Promise<Result> {
    const source = await this.#existing();
    try {
      return await task(new Snapshot(source));
    } catch (error) {
      // A record that a later commit wrote looks like tampering beside an earlier head. Under the lock it is certain.
      if (error instanceof Failure && error.code === 'store_tampered') return this.write(task);
      throw error;
    }
  }

  async head(): Promise<Checkpoint & { readonly checkpoint: string }> {
    const { state, size, subtrees, checkpoint } = (await this.#existing()).head;
    return { log: state.log, size, root: rootOf(subtrees), checkpoint };
  }

  inclusionProof(index: number, size: number): Promise<Uint8Array[]> {
    return this.nodes(inclusionRanges(index, size));
  }

  consistencyProof(oldSize: number, size: number): Promise<Uint8Array[]> {
    return this.nodes(consistencyRanges(oldSize, size));
  }

  /** The hashes of nodes of the tree, as stored. They prove nothing until they are checked against a head. */
  async nodes(ranges: readonly Range[]): Promise<Uint8Array[]> {
    return (await readSubtrees(this.name, this.home.store.reader(this.name), ranges)).map(rootOf);
  }

  async idle(): Promise<void> {
    await this.#flushing;
  }

  async #existing(): Promise<Source> {
    await this.caughtUp();
    const reader = this.home.store.reader(this.name);
    if (!this.#keys && !this.highWater.read() && !(await reader.head())) throw noMandate(this.name);
    const source = await this.#open(reader);
    if (source.head.size === 0) throw noMandate(this.name);
    return source;
  }

  async #open(reader: LogReader): Promise<Source & { readonly notary: Signer }> {
    // Both are taken first, because a head that is read later can only be the same or newer.
    const known = this.#head;
    const mark = known.stored
      ? { size: known.size, root: known.root, restored: known.state.restored ?? 0 }
      : this.highWater.read();
    const stored = await reader.head();
    if (!stored && mark) {
      throw new Failure(
        'store_tampered',
        `This machine saw ${mark.size} receipts of ${this.name}, and the store has none. If it is being moved, finish with \`mandate migrate\`. Otherwise check MANDATE_DATABASE_URL, or restore a backup. To forget that log and all that it spent, delete ${this.highWater.file} and restart.`,
      );
    }
    if (!this.#keys) {
      if (!stored && !this.home.keys.has('notary')) throw noMandate(this.name);
      const notary = await this.home.keys.signer('notary');
      this.#keys = { notary, seal: await Seal.of(this.name, notary) };
    }
    const { notary, seal } = this.#keys;
    let head = known;
    if (stored && stored.value !== known.stored?.value) {
      head = await openHead(this.name, reader, stored, seal);
      await this.#refuseRollback(reader, head, mark);
      if (this.#head === known) this.#head = head;
    }
    return { log: this.name, reader, head, seal, notary, clock: this.home.clock() };
  }

  async #refuseRollback(reader: LogReader, head: Head, mark: Mark | undefined): Promise<void> {
    if (!mark || (head.state.restored ?? 0) > mark.restored) return;
    if (head.size === mark.size && head.root === mark.root) return;
    const [subtrees] = head.size > mark.size ? await readSubtrees(this.name, reader, [[0, mark.size]]) : [];
    if (subtrees && toHex(rootOf(subtrees)) === mark.root) return;
    throw new Failure(
      'store_tampered',
      `The log of ${this.name} was rolled back: it no longer holds the ${mark.size} receipts that this machine saw. Restore a later backup, or run \`mandate restore --accept-loss\`.`,
    );
  }

  async #flush(): Promise<void> {
    while (this.#queue.length > 0) {
      // Lets every call that is ready in this turn of the event loop join the commit.
      await nextTurn();
      await this.#commit();
    }
    this.#flushing = undefined;
  }

  async #commit(): Promise<void> {
    let jobs: Job[] | undefined;
    let next: Head | undefined;
    const answers: (() => void)[] = [];
    const brief = this.#queue.every((job) => job.brief);
    const prepare: Prepare = async (reader) => {
      const source = await this.#open(reader);
      // Rows that another process went on to read are never taken out.
      if (this.#written.size > 4 * mostJobsPerCommit) this.#written.clear();
      const transaction = new Transaction(brief ? { ...source, written: this.#written } : source);
      const other = brief ? this.#queue.findIndex((job) => !job.brief) : -1;
      const count = Math.min(other < 0 ? Infinity : other, mostJobsPerCommit);
      if (source.head.state.format) jobs = this.#queue.splice(0, count);
      else await (await import('./upgrade.js')).upgrade(transaction, source);
      for (const job of jobs ?? []) {
        if (!job.brief) holding += 1;
        answers.push(
          await transaction.run(job.task).then(
            (result) => () => job.resolve(result),
            (error) => () => job.reject(error),
          ),
        );
        if (!job.brief) holding -= 1;
      }
      const finished = await transaction.finish(source.notary);
      next = finished?.head;
      return finished?.changes;
    };
    try {
      await this.home.store.commit(this.name, prepare, brief);
    } catch (error) {
      // A store that could not even be entered refuses all who wait, and not one batch for each time-out.
      for (const { reject } of jobs ?? this.#queue.splice(0)) reject(error);
      return;
    }
    if (next) {
      if (next.size >= this.#head.size) this.#head = next;
      this.highWater.raise(next);
    }
    for (const answer of answers) answer();
  }
}
