// git's framing: four hexadecimal digits of length, then the bytes. See gitprotocol-common(5).
import { InputError } from '../../../core/operation/index.js';

export const flush = Buffer.from('0000');

export function packet(content: string | Buffer): Buffer {
  const bytes = Buffer.from(content);
  return Buffer.concat([Buffer.from((bytes.length + 4).toString(16).padStart(4, '0')), bytes]);
}

/** Reads a stream piece by piece, holding no more of it than was asked for. */
export class Reader {
  /** How many bytes have been read. */
  offset = 0;
  #ahead: Buffer = Buffer.alloc(0);
  readonly #source: AsyncIterator<Buffer>;

  constructor(source: AsyncIterable<Buffer>) {
    this.#source = source[Symbol.asyncIterator]();
  }

  /** At least this many of the next bytes, unless the stream ends first. */
  async peek(count: number): Promise<Buffer> {
    const pieces = this.#ahead.length > 0 ? [this.#ahead] : [];
    for (let size = this.#ahead.length; size < count; ) {
      const { done, value } = await this.#source.next();
      if (done) break;
      pieces.push(value);
      size += value.length;
    }
    this.#ahead = pieces.length > 1 ? Buffer.concat(pieces) : (pieces[0] ?? this.#ahead);
    return this.#ahead;
  }

  /** Passes over bytes that `peek` gave. */
  skip(count: number): void {
    this.#ahead = this.#ahead.subarray(count);
    this.offset += count;
  }

  async take(count: number): Promise<Buffer> {
    const bytes = await this.peek(count);
    if (bytes.length < count) throw new InputError("git's message breaks off before its end.");
    this.skip(count);
    return bytes.subarray(0, count);
  }

  /** Undefined is a flush, which ends a section. */
  async packet(): Promise<Buffer | undefined> {
    const digits = (await this.take(4)).toString('latin1');
    if (digits === '0000') return undefined;
    if (!/^(?!000[123])[\da-f]{4}$/i.test(digits)) throw new InputError("The message is not in git's packets.");
    return this.take(Number.parseInt(digits, 16) - 4);
  }

  async *section(): AsyncGenerator<Buffer> {
    for (let next = await this.packet(); next; next = await this.packet()) yield next;
  }

  async close(): Promise<void> {
    await this.#source.return?.();
  }
}
