// Saved mail: a message in each .eml file, or many in an mbox.
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, join, relative } from 'node:path';
import PostalMime from 'postal-mime';
import { InputError, limit, messageOf } from '../../../core/operation/index.js';
import { htmlToText } from '../../fetch/text.js';
import type { Item } from './item.js';
import { readLocal } from './read.js';

/** A part of a source that could not be read. */
export interface Skipped {
  readonly name: string;
  readonly error: string;
}

const { mboxReader } = createRequire(import.meta.url)('mbox-reader') as {
  mboxReader(stream: NodeJS.ReadableStream): AsyncIterable<{ content: Buffer }>;
};

const isMbox = (path: string): boolean => /(^|\.)(mbox|mbx)$/i.test(basename(path));
const isMail = (path: string): boolean => isMbox(path) || /\.eml$/i.test(path);

export async function holdsMail(path: string): Promise<boolean> {
  return isMail(path) || (await stat(path).catch(() => undefined))?.isDirectory() === true;
}

async function itemOf(bytes: Buffer): Promise<Item> {
  if (bytes.length > limit('feed_bytes'))
    throw new InputError(`It is larger than the limit of ${limit('feed_bytes')} bytes.`);
  // An editor that saved the message may have put a byte-order mark or blank lines before it.
  const start = /^(\xef\xbb\xbf)?\s*/.exec(bytes.toString('latin1', 0, 100))?.[0].length;
  // A message that is attached would otherwise be read as part of the text.
  const { from, subject, date, text, html } = await PostalMime.parse(bytes.subarray(start), {
    forceRfc822Attachments: true,
  });
  if (from === undefined && subject === undefined)
    throw new InputError('It is not a message: it has no sender and no subject.');
  const body = html === undefined ? text : htmlToText(html, 'about:blank').text;
  if (!body?.trim() && !text?.trim()) throw new InputError('It has no text that can be read.');
  const author = [from?.name, from?.address && `<${from.address}>`].filter(Boolean).join(' ');
  // A sender chooses its message's id, and could pass it off as a revision of another.
  return {
    key: '',
    title: subject ?? '',
    author,
    link: '',
    published: date ?? '',
    text: (text?.length ?? 0) * 2 > (body?.length ?? 0) ? (text ?? '') : (body ?? ''),
  };
}

async function* messagesIn(file: string): AsyncGenerator<Buffer> {
  if (!isMbox(file)) return yield (await readLocal(file)).bytes;
  if ((await stat(file)).size > limit('archive_bytes'))
    throw new InputError(`It is larger than the limit of ${limit('archive_bytes')} bytes.`);
  const [head] = await createReadStream(file, { end: 99, encoding: 'latin1' }).toArray();
  const [lead] = /^(\xef\xbb\xbf)?\s*(?=From |$)/.exec(head ?? '') ?? [];
  if (lead === undefined) throw new InputError('It is not an mbox: it does not begin with "From ".');
  for await (const { content } of mboxReader(createReadStream(file, { start: lead.length }))) yield content;
}

/** Other files of a folder, such as saved attachments, are never opened. */
export async function* mailItems(source: string, skipped: Skipped[]): AsyncGenerator<Item> {
  const isFolder = (await stat(source).catch(() => undefined))?.isDirectory();
  if (isFolder === undefined) throw new InputError('There is no such file.');
  const entries = isFolder ? await readdir(source, { recursive: true, withFileTypes: true }) : [];
  const inside = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  const files = isFolder ? inside.filter(isMail).sort() : [source];
  if (files.length === 0 && inside.length > 0) throw new InputError('It is a folder with no .eml or .mbox file.');
  for (const file of files) {
    const name = relative(source, file) || basename(file);
    let count = 0;
    try {
      for await (const bytes of messagesIn(file)) {
        const place = isMbox(file) ? `${name}, message ${++count}` : name;
        const item = await itemOf(bytes).catch((error) => void skipped.push({ name: place, error: messageOf(error) }));
        if (item) yield item;
      }
    } catch (error) {
      skipped.push({ name, error: messageOf(error) });
    }
  }
}
