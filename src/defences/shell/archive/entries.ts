import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import type { ReadEntry } from 'tar';
import { InputError, limit, messageOf, quoted, visible } from '../../../core/operation/index.js';
import { archiveFormat, formatBytes } from './format.js';

export interface Entry {
  /** As the archive spells it: not yet safe to use as a path. */
  readonly name: string;
  readonly type: 'file' | 'folder' | 'link' | 'special';
  /** Both readers stop an entry that holds more than it declares. */
  readonly size: number;
  open(): Promise<AsyncIterable<Buffer>>;
}

type Visit = (entry: Entry) => void | Promise<void>;

/** The archive is readable, but must not be unpacked. */
export class UnsafeArchive extends Error {}

export function tooLarge(): UnsafeArchive {
  return new UnsafeArchive(`It unpacks to more than the limit of ${limit('archive_bytes')} bytes.`);
}

/** By the file type bits of a Unix mode. Archives made elsewhere leave them zero. */
const zipTypes: Record<number, Entry['type']> = { 0: 'file', 8: 'file', 4: 'folder', 10: 'link' };

const tarTypes: Record<string, Entry['type']> = {
  File: 'file',
  OldFile: 'file',
  ContiguousFile: 'file',
  Directory: 'folder',
  Link: 'link',
  SymbolicLink: 'link',
};

async function visitZip(path: string, visit: Visit): Promise<void> {
  const { default: yauzl } = await import('yauzl');
  // Names are decoded here, because yauzl would report one that escapes as a broken archive.
  const zip = await yauzl.openPromise(path, { decodeStrings: false });
  for await (const entry of zip.eachEntry()) {
    const name = yauzl.getFileNameLowLevel(entry.generalPurposeBitFlag, entry.fileNameRaw, entry.extraFields, false);
    await visit({
      name,
      type: name.endsWith('/') ? 'folder' : (zipTypes[entry.externalFileAttributes >>> 28] ?? 'special'),
      size: entry.uncompressedSize,
      open: () => zip.openReadStreamPromise(entry),
    });
  }
}

/** Counts what the entries' sizes leave out: metadata can be a bomb too. */
async function* bounded(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const most = limit('archive_bytes') + limit('archive_entries') * 2048;
  let total = 0;
  for await (const chunk of chunks) {
    // The parser would inflate an inner layer by itself, out of sight of this count.
    if (total === 0 && archiveFormat(chunk) === 'gzip') throw new UnsafeArchive('It is compressed twice.');
    total += chunk.length;
    if (total > most) throw tooLarge();
    yield chunk;
  }
}

async function visitTar(path: string, gzipped: boolean, visit: Visit): Promise<void> {
  const { Parser } = await import('tar');
  const parser = new Parser({ strict: true, brotli: false, zstd: false });
  const stop = new AbortController();
  let visits = Promise.resolve();
  const enqueue = (entry: ReadEntry): void => {
    visits = visits.then(async () => {
      const type = tarTypes[entry.type] ?? 'special';
      await visit({ name: entry.path, type, size: entry.size, open: async () => entry });
      entry.resume();
    });
    visits.catch((error) => stop.abort(error));
  };
  parser.on('entry', enqueue).on('ignoredEntry', enqueue);
  parser.on('error', (error) => stop.abort(error));
  const until = (event: string): Promise<unknown> => once(parser, event, { signal: stop.signal });
  let finished = false;
  parser.on('eof', () => (finished = true));
  const file = createReadStream(path);
  try {
    for await (const chunk of bounded(gzipped ? file.compose(createGunzip()) : file)) {
      stop.signal.throwIfAborted();
      if (finished) break;
      if (!parser.write(chunk)) await until('drain');
    }
    await Promise.all([until('end'), parser.end()]);
  } catch (error) {
    throw stop.signal.reason ?? error;
  }
  await visits;
}

/** Visits the entries of a zip, tar or gzipped tar file in order, one at a time. */
export async function visitEntries(path: string, visit: Visit, shownAs: string = path): Promise<void> {
  try {
    const format = archiveFormat(await buffer(createReadStream(path, { end: formatBytes - 1 })));
    if (format === 'zip') await visitZip(path, visit);
    else if (format === 'gzip' || format === 'tar') await visitTar(path, format === 'gzip', visit);
    else throw new Error(format ? `it is in ${format} format` : 'it is none of them');
  } catch (error) {
    if (error instanceof UnsafeArchive) throw error;
    throw new InputError(`Cannot unpack ${quoted(shownAs)} as zip, tar or tar.gz: ${visible(messageOf(error))}.`);
  }
}
