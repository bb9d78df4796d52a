// The framing of PostgreSQL's protocol, version 3.
import { isUtf8 } from 'node:buffer';
import type { Duplex } from 'node:stream';
import { InputError, type Verdict } from '../../../core/operation/index.js';

export const int32 = (value: number): Buffer => Buffer.of(value >> 24, value >> 16, value >> 8, value);

/** A text among the parts ends with a zero byte. */
export function message(type: string, ...parts: readonly (string | Buffer)[]): Buffer {
  const bytes = parts.map((part) => (typeof part === 'string' ? Buffer.from(`${part}\0`) : part));
  return Buffer.concat([Buffer.from(type), int32(bytes.reduce((sum, { length }) => sum + length, 4)), ...bytes]);
}

const states: Partial<Record<Verdict['code'], string>> = {
  invalid_operation: '42601',
  too_large: '54000',
  server_unreachable: '08006',
};

export function errorOf({ code, reason }: Verdict, severity: 'ERROR' | 'FATAL'): Buffer {
  const text = `Refused (${code}): ${reason}`.replaceAll('\0', '');
  return message('E', `S${severity}`, `V${severity}`, `C${states[code] ?? '42501'}`, `M${text}`, '');
}

const malformed = (): InputError => new InputError('A message is not as the protocol of PostgreSQL has it.');

/** Reads the fields of one message in turn. */
export class Fields {
  #at = 0;

  constructor(private readonly body: Buffer) {}

  bytes(count: number): Buffer {
    if (count < 0 || this.#at + count > this.body.length) throw malformed();
    this.#at += count;
    return this.body.subarray(this.#at - count, this.#at);
  }

  int16 = (): number => this.bytes(2).readUInt16BE();
  int32 = (): number => this.bytes(4).readInt32BE();

  text(): string {
    const bytes = this.bytes(this.body.indexOf(0, this.#at) - this.#at);
    this.#at += 1;
    if (isUtf8(bytes)) return bytes.toString();
    throw new InputError('A text is not UTF-8.');
  }

  /** A count, and then that many items. */
  list = <Item>(item: () => Item): Item[] => Array.from({ length: this.int16() }, item);

  /** A length and its bytes, or null. */
  value = (): Buffer | null => {
    const length = this.int32();
    return length === -1 ? null : this.bytes(length);
  };

  end(): void {
    if (this.#at < this.body.length) throw malformed();
  }
}

const mostAtOnce = 1 << 20;

/** The next bytes of a socket. Rejects when it closes first. With `keep` off they are dropped as they come. */
export async function take(socket: Duplex, count: number, keep = true): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for (let left = count; left > 0; ) {
    const piece: Buffer | null = socket.read(Math.min(left, socket.readableLength || 1, mostAtOnce));
    if (piece) {
      left -= piece.length;
      if (keep) pieces.push(piece);
    } else if (socket.destroyed || socket.readableEnded) throw new Error('The connection was closed.');
    else
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          socket.off('readable', wake).off('close', wake).off('end', wake);
          resolve();
        };
        socket.on('readable', wake).on('close', wake).on('end', wake);
      });
  }
  return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
}

/** Resolves once the socket takes more, or is gone. */
export async function drained(socket: Duplex): Promise<void> {
  if (!socket.writableNeedDrain || socket.destroyed) return;
  await new Promise<void>((resolve) => {
    const wake = (): void => {
      socket.off('drain', wake).off('close', wake);
      resolve();
    };
    socket.on('drain', wake).on('close', wake);
  });
}
