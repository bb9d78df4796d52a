// Reads a pack as it streams, and keeps only history: files are passed over. See gitformat-pack(5). git's own reader
// would copy the pack to disk, hold whole files in memory, and need every file that a thin pack builds on.
import { once } from 'node:events';
import { createInflate, type Inflate, inflateSync } from 'node:zlib';
import { InputError, limit } from '../../../core/operation/index.js';
import { type GitObject, type Objects, overhead } from './objects.js';
import type { Reader } from './packets.js';

const types = [undefined, 'commit', 'tree', 'blob', 'tag', undefined, 'offset-delta', 'id-delta'] as const;
const largestKept = 4 << 20;
const largestAtOnce = 1 << 18;

const broken = (): InputError => new InputError('The pack is damaged.');

class Cursor {
  at = 0;

  constructor(readonly bytes: Buffer) {}

  byte(): number {
    const byte = this.bytes[this.at++];
    if (byte === undefined) throw broken();
    return byte;
  }

  /** Seven bits a byte, the lowest first. */
  size(): number {
    for (let [size, scale] = [0, 1]; scale < 2 ** 50; scale *= 128) {
      const byte = this.byte();
      size += (byte & 127) * scale;
      if (byte < 128) return size;
    }
    throw broken();
  }

  distance(): number {
    for (let distance = 0; ; distance = (distance + 1) * 128) {
      const byte = this.byte();
      distance += byte & 127;
      if (byte < 128) return distance;
    }
  }

  /** A number of which only the bytes that the mask names are written. */
  sparse(mask: number): number {
    let value = 0;
    for (let place = 0; place < 4; place++) if (mask & (1 << place)) value += this.byte() * 256 ** place;
    return value;
  }
}

/** Undefined when the result would not fit. */
function patched(base: Buffer, delta: Buffer, fits: (size: number) => boolean): Buffer | undefined {
  const cursor = new Cursor(delta);
  if (cursor.size() !== base.length) throw broken();
  const size = cursor.size();
  if (!fits(size)) return undefined;
  const result = Buffer.alloc(size);
  let written = 0;
  while (cursor.at < delta.length) {
    const step = cursor.byte();
    const copies = step >= 128;
    const start = copies ? cursor.sparse(step & 15) : cursor.at;
    const length = copies ? cursor.sparse((step >> 4) & 7) || 0x10000 : step;
    const source = copies ? base : delta;
    if (length === 0 || start + length > source.length || written + length > size) throw broken();
    written += source.copy(result, written, start, start + length);
    if (!copies) cursor.at += length;
  }
  if (written !== size) throw broken();
  return result;
}

async function inflated(reader: Reader, size: number): Promise<Buffer> {
  const ahead = await reader.peek(size + (size >> 2) + 1024);
  try {
    const settings = { info: true, maxOutputLength: size + 1, chunkSize: size + 64 };
    const { buffer, engine } = inflateSync(ahead, settings) as unknown as { buffer: Buffer; engine: Inflate };
    reader.skip(engine.bytesWritten);
    if (buffer.length === size) return buffer;
  } catch {}
  throw broken();
}

/** Only inflating an object shows where it ends. */
async function passOver(reader: Reader, size: number): Promise<void> {
  if (size <= largestAtOnce) return void (await inflated(reader, size));
  let left = size;
  const engine = createInflate({ chunkSize: 1 << 16 }).on('data', ({ length }: Buffer) => {
    left -= length;
    if (left < 0) engine.destroy(broken());
  });
  let wake: (error?: unknown) => void = () => undefined;
  void once(engine, 'error').then(() => wake());
  try {
    for (let isOver = false; !isOver; ) {
      const [ahead, before] = [await reader.peek(1), engine.bytesWritten];
      if (ahead.length === 0 || engine.errored) throw broken();
      await new Promise((resolve) => {
        wake = resolve;
        engine.write(ahead, resolve);
      });
      if (engine.errored) throw broken();
      reader.skip(engine.bytesWritten - before);
      isOver = engine.bytesWritten - before < ahead.length;
    }
  } finally {
    engine.destroy();
  }
}

/** Where an object stands in its pack, or its id. */
type Key = number | string;

/** The packs of one side, the client or the forge, which share an allowance of memory. */
export class Unpacker {
  /** Whether an object was left out that might be history. */
  hasDropped = false;
  #room = { objects: (limit('message_bytes') * 3) / 8, deltas: limit('message_bytes') / 8 };
  #toInflate = limit('upload_bytes');
  readonly #placed = new Map<number, GitObject | 'waiting'>();
  /** Deltas by their base. That of a thin pack's is at the forge, and until it comes their type is not known. */
  readonly #waiting = new Map<Key, { place: number; delta: Buffer }[]>();

  constructor(private readonly objects: Objects) {}

  #fits(size: number, kind: 'objects' | 'deltas' = 'objects'): boolean {
    const fits = size <= largestKept && size + overhead <= this.#room[kind];
    if (fits) this.#room[kind] -= size + overhead;
    else this.hasDropped = true;
    return fits;
  }

  /** Builds what waits for these objects, and what waits for that. */
  #release(ready: [Key, GitObject][]): void {
    for (const [key, { type, bytes: base }] of ready) {
      for (const { place, delta } of this.#waiting.get(key) ?? []) {
        const bytes = patched(base, delta, (size) => this.#fits(size));
        if (bytes) ready.push(...this.#keep(place, { type, bytes }));
      }
      this.#waiting.delete(key);
    }
  }

  #keep(place: number, object: GitObject): [Key, GitObject][] {
    this.#placed.set(place, object);
    return [place, this.objects.add(object)].map((key) => [key, object]);
  }

  /** Builds the objects whose bases have come from the other side. */
  thicken(): void {
    for (const key of [...this.#waiting.keys()]) {
      const base = typeof key === 'string' && this.objects.find(key);
      if (base) this.#release([[key, base]]);
    }
  }

  async #readObject(reader: Reader, withTrees: boolean): Promise<void> {
    const place = reader.offset;
    const cursor = new Cursor((await reader.peek(64)).subarray(0, 64));
    const first = cursor.byte();
    const size = (first & 15) + (first < 128 ? 0 : cursor.size() * 16);
    const type = types[(first >> 4) & 7];
    if (!type) throw broken();
    let key: Key | undefined = type === 'offset-delta' ? place - cursor.distance() : undefined;
    reader.skip(cursor.at);
    if (type === 'id-delta') key = (await reader.take(this.objects.idBytes)).toString('hex');
    this.#toInflate -= size + overhead;
    if (this.#toInflate < 0) return;

    if (key === undefined) {
      const isHistory = type === 'commit' || type === 'tag' || (type === 'tree' && withTrees);
      if (!isHistory || !this.#fits(size)) return passOver(reader, size);
      return this.#release(this.#keep(place, { type, bytes: await inflated(reader, size) }));
    }
    const base = typeof key === 'number' ? this.#placed.get(key) : (this.objects.find(key) ?? 'waiting');
    if (!base || !this.#fits(size, base === 'waiting' ? 'deltas' : 'objects')) return passOver(reader, size);
    const waiting = { place, delta: await inflated(reader, size) };
    if (!this.#waiting.get(key)?.push(waiting)) this.#waiting.set(key, [waiting]);
    if (base === 'waiting') this.#placed.set(place, base);
    else this.#release([[key, base]]);
  }

  async read(reader: Reader, signal: AbortSignal, withTrees = true): Promise<void> {
    const head = await reader.take(12);
    if (head.toString('latin1', 0, 8) !== 'PACK\0\0\0\x02') throw broken();
    // Places count within one pack.
    this.#placed.clear();
    this.#waiting.clear();
    for (let left = head.readUInt32BE(8); left > 0 && this.#toInflate >= 0; left--) {
      signal.throwIfAborted();
      await this.#readObject(reader, withTrees);
    }
    this.hasDropped ||= this.#toInflate < 0;
  }
}
