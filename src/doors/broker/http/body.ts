import { createHash, randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Failure, limit } from '../../../core/operation/index.js';

/** Bytes that cannot change between the decision and the dispatch. */
export interface Body {
  readonly size: number;
  readonly sha256: string;
  /** From this offset on. It may be called again. */
  stream(start?: number): Readable;
  /** All of it in memory, so only for a body that was read under a small limit. */
  bytes(): Promise<Buffer>;
}

const mostInMemory = 1 << 18;
const piece = 1 << 16;

/** The bytes that all the requests of this process hold at present, and those of large bodies that are being parsed. */
const held = { all: 0, loaded: 0 };

const tooMany = (most: number): Failure =>
  new Failure('too_large', `The bodies of all open requests are over the limit of ${most} bytes. Send fewer at once.`);

export const tooLarge = (most: number): Failure =>
  new Failure('too_large', `The request's body is over the limit of ${most} bytes.`);

export function bodyOf(content: string | Buffer): Body {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  return {
    size: bytes.length,
    get sha256() {
      return createHash('sha256').update(bytes).digest('hex');
    },
    stream: (start = 0) => Readable.from([bytes.subarray(start)]),
    bytes: async () => bytes,
  };
}

async function* readFrom(file: FileHandle, start: number, size: number): AsyncGenerator<Buffer> {
  for (let at = start; at < size; ) {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(piece), 0, piece, at);
    if (bytesRead === 0) throw new Error('A body that was kept on disk has lost its end.');
    at += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** Holds one body: a small one in memory, a large one in a file that has no name. */
export class Spool {
  #file: FileHandle | undefined;
  #size = 0;
  #loaded = 0;

  constructor(private readonly folder: string) {}

  async fill(source: AsyncIterable<Buffer>, most: number): Promise<Body> {
    const hash = createHash('sha256');
    let chunks: Buffer[] = [];
    let written = 0;
    const flush = async (file: FileHandle): Promise<void> => {
      const bytes = Buffer.concat(chunks);
      chunks = [];
      hash.update(bytes);
      await file.writeFile(bytes);
      written = this.#size;
    };
    for await (const chunk of source) {
      this.#size += chunk.length;
      held.all += chunk.length;
      if (this.#size > most) throw tooLarge(most);
      if (held.all > limit('upload_bytes')) throw tooMany(limit('upload_bytes'));
      chunks.push(chunk);
      if (this.#size - written > mostInMemory) await flush(this.#file ?? (await this.#open()));
    }
    const [file, size] = [this.#file, this.#size];
    if (!file) return bodyOf(Buffer.concat(chunks));
    await flush(file);
    const stream = (start = 0): Readable => Readable.from(readFrom(file, start, size), { objectMode: false });
    const bytes = async (): Promise<Buffer> => {
      if (held.loaded + size > limit('message_bytes')) throw tooMany(limit('message_bytes'));
      held.loaded += size;
      this.#loaded += size;
      return Buffer.concat(await stream().toArray());
    };
    return { size, sha256: hash.digest('hex'), stream, bytes };
  }

  async #open(): Promise<FileHandle> {
    const path = join(this.folder, `body-${randomUUID()}`);
    this.#file = await open(path, 'wx+', 0o600);
    await unlink(path);
    return this.#file;
  }

  async close(): Promise<void> {
    held.all -= this.#size;
    held.loaded -= this.#loaded;
    await this.#file?.close();
  }
}
