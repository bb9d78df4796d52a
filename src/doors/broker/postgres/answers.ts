// The server's side of a session: which of its messages answers which request, and what the client gets of them.
import type { Duplex } from 'node:stream';
import type { Outcome } from '../../../core/pure.js';
import { pinnedSettings } from '../../../defences/sql/kinds.js';
import type { Sieve } from '../withhold.js';
import { Kept } from './kept.js';
import { drained, Fields, message } from './wire.js';

/** A request that the server has yet to answer. */
export interface Awaited {
  readonly type: keyof typeof lastAnswers;
  /** It is the broker's own, and the client sees only an error of it. */
  readonly hidden?: boolean;
  /** What the client gets in place of the server's error. */
  readonly refusal?: Buffer;
  /** Is awaited before the client has the end of the answer. */
  ended?(outcome: Outcome): unknown;
}

/** By request, the messages that end its answer. So does an error, in the extended protocol. */
const lastAnswers = { Q: 'Z', S: 'Z', P: '1', B: '2', C: '3', D: 'Tn', E: 'CIs' };

/** Rows and copied data pass as they come, whatever their size. */
const streamed = 'Dd';

export class Answers {
  /** The server's last word on whether a transaction is open. */
  status = 'I';
  readonly #queue: Awaited[] = [];
  #first = 0;
  #kept = new Kept();
  #failed = false;
  /** After an error in the extended protocol, the server ignores all until a Sync. */
  #skipping = false;
  #waiting: (() => void) | undefined;
  #isOver = false;

  constructor(
    private readonly server: Duplex,
    private readonly client: Duplex,
    private readonly sieve: () => Sieve,
  ) {}

  get isSkipping(): boolean {
    return this.#skipping;
  }

  get isBusy(): boolean {
    return this.#first < this.#queue.length;
  }

  send(bytes: Buffer, awaited?: Awaited): void {
    if (this.#isOver) return void awaited?.ended?.({ status: 'not_dispatched' });
    if (!this.server.writableCorked) {
      this.server.cork();
      setImmediate(() => this.server.uncork());
    }
    this.server.write(bytes);
    if (awaited) this.#queue.push(awaited);
    if (this.#skipping) void this.#skip();
  }

  /** Resolves when no query or Sync is unanswered, so that `status` is true. */
  async ready(): Promise<void> {
    while (this.isBusy && 'QS'.includes(this.#queue.at(-1)?.type ?? '')) {
      this.server.uncork();
      await new Promise<void>((resolve) => {
        this.#waiting = resolve;
      });
    }
  }

  #shift(): Awaited | undefined {
    const awaited = this.#queue[this.#first++];
    if (this.#first >= this.#queue.length) [this.#first, this.#queue.length] = [0, 0];
    return awaited;
  }

  async #end(status: Outcome['status']): Promise<void> {
    const result = this.#kept.result();
    [this.#kept, this.#failed] = [new Kept(), false];
    try {
      await this.#queue[this.#first]?.ended?.({ status, result });
    } finally {
      this.#shift();
    }
  }

  /** A skipped query would never be answered, so a Sync ends it in its place. */
  #skip(): Promise<unknown> {
    const endings: unknown[] = [];
    for (let next = this.#queue[this.#first]; next && this.#skipping; next = this.#queue[this.#first]) {
      if (next.type === 'Q') this.server.write(message('S'));
      if (next.type === 'Q' || next.type === 'S') [this.#skipping, this.#failed] = [false, true];
      else endings.push(this.#shift()?.ended?.({ status: 'not_dispatched' }));
    }
    return Promise.all(endings);
  }

  /** Returns what the client gets of a whole message. */
  async #take(type: string, whole: Buffer): Promise<Buffer | undefined> {
    const fields = new Fields(whole.subarray(5));
    if (type === 'S') {
      const name = fields.text();
      if (Object.hasOwn(pinnedSettings, name) && !pinnedSettings[name]?.test(fields.text()))
        throw new Error(`${name} was changed, and decides how statements are read.`);
    }
    this.#kept.add(whole);
    const awaited = this.#queue[this.#first];
    if (!awaited || 'SNA'.includes(type)) return whole;
    // During a copy the server ignores the Sync that came with the request.
    if (type === 'G' && awaited.type === 'E' && this.#queue.at(-1)?.type === 'S') this.#queue.pop();
    if (type === 'Z') this.status = fields.bytes(1).toString();
    if (type === 'E') this.#failed = true;
    const aborts = type === 'E' && !'QS'.includes(awaited.type);
    if (aborts || lastAnswers[awaited.type].includes(type)) await this.#end(this.#failed ? 'failed' : 'done');
    if (aborts) {
      this.#skipping = true;
      await this.#skip();
    }
    return type === 'E' ? (awaited.refusal ?? whole) : awaited.hidden ? undefined : whole;
  }

  /** Runs until either side has gone, and then ends all that is still open. */
  async relay(): Promise<void> {
    let sieve = this.sieve();
    let [held, heldBytes, wanted, passing]: [Buffer[], number, number, number] = [[], 0, 5, 0];
    try {
      for await (const chunk of this.server as AsyncIterable<Buffer>) {
        held.push(chunk);
        heldBytes += chunk.length;
        if (passing === 0 && heldBytes < wanted) continue;
        const bytes = held.length === 1 ? chunk : Buffer.concat(held);
        const out: Buffer[] = [];
        let [from, at] = [0, 0];
        const passRows = (): void => {
          if (at > from) out.push(this.#kept.add(sieve.pass(bytes.subarray(from, at))));
        };
        for (wanted = 5; at < bytes.length; ) {
          const step = Math.min(passing, bytes.length - at);
          [at, passing] = [at + step, passing - step];
          if (bytes.length - at < 5) break;
          const [type, size] = [String.fromCharCode(bytes[at] as number), bytes.readUInt32BE(at + 1) + 1];
          if (streamed.includes(type)) passing = size;
          else if (bytes.length - at < size) {
            wanted = size;
            break;
          } else {
            passRows();
            out.push(this.#kept.add(sieve.rest()));
            sieve = this.sieve();
            const whole = Buffer.concat([sieve.pass(bytes.subarray(at, at + size)), sieve.rest()]);
            sieve = this.sieve();
            out.push((await this.#take(type, whole)) ?? Buffer.alloc(0));
            from = at += size;
          }
        }
        passRows();
        [held, heldBytes] = [at < bytes.length ? [bytes.subarray(at)] : [], bytes.length - at];
        this.client.write(out.length === 1 ? out[0] : Buffer.concat(out));
        this.#waiting?.();
        await drained(this.client);
      }
    } finally {
      this.#isOver = true;
      while (this.isBusy) await this.#end('unknown').catch(() => undefined);
      this.#waiting?.();
    }
  }
}
