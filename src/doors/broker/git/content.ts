import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InputError } from '../../../core/operation/index.js';
import { tooLarge } from '../http/body.js';
import type { Incoming, Outgoing } from '../http/dialect.js';

export type Content = NonNullable<Outgoing['body']>;

function contentFrom(size: number, pieces: () => AsyncIterable<Buffer>): Content {
  async function* from(start: number): AsyncGenerator<Buffer> {
    let at = 0;
    for await (const piece of pieces()) {
      if (at + piece.length > start) yield piece.subarray(Math.max(0, start - at));
      at += piece.length;
    }
  }
  const stream = (start = 0): Readable => Readable.from(from(start), { objectMode: false });
  return { size, stream, bytes: async () => Buffer.concat(await stream().toArray()) };
}

/** A compressed body is inflated anew for each reading, so that a small one cannot fill the disk. */
export async function readContent(incoming: Incoming, most: number): Promise<Content> {
  const encoding = incoming.headers['content-encoding'] ?? 'identity';
  if (!/^(identity|(x-)?gzip)$/i.test(encoding)) throw new InputError("git's body must be plain, or in gzip.");
  const body = await incoming.body(most);
  if (/^identity$/i.test(encoding)) return body;
  const pieces = () => pipeline(body.stream(), createGunzip(), () => undefined);
  let size = 0;
  try {
    for await (const { length } of pieces()) {
      size += length;
      if (size > most) break;
    }
  } catch {
    throw new InputError('The body is not valid gzip.');
  }
  if (size > most) throw tooLarge(most);
  return contentFrom(size, pieces);
}

/** The content with its first bytes replaced. */
export function withHead(head: Buffer, content: Content, replaced: number): Content {
  return contentFrom(head.length + content.size - replaced, async function* () {
    yield head;
    yield* content.stream(replaced);
  });
}
