import { InputError, limit } from '../../../core/operation/index.js';
import type { Body } from './body.js';

const longestHead = 4096;
const head = /^\r\n((?:[\w-]+:[^\r\n]*\r\n)+)\r\n([^\r\n]{0,256})/;
const disposition = /^content-disposition: *form-data; *name=(?:"([^"\\%]+)"|([\w.-]+))(?:; *filename="[^"\\]*")?$/i;

const malformed = (): InputError =>
  new InputError('Each part of a multipart form must begin with one plain name, and the form must have a boundary.');

function fieldAfter(boundary: string): [name: string, start: string] {
  const [, headers = '', start = ''] = head.exec(boundary) ?? [];
  const [named = '', again] = headers.split('\r\n').filter((line) => /content-disposition/i.test(line));
  const [, name, bare] = disposition.exec(named) ?? [];
  if (again !== undefined || !(name ?? bare)) throw malformed();
  return [(name ?? bare ?? '').replace(/\[.*/, ''), start];
}

/**
 * The names of a multipart form's fields, with the start of each value. Its bytes are bound by their hash, but a server
 * takes a method or a credential from it as from any form. A boundary is taken for one wherever it stands.
 */
export async function fieldsOfMultipart(body: Body, boundary: string | null): Promise<[string, string][]> {
  if (!boundary || !/^[\w'+.=-]{1,70}$/.test(boundary)) throw malformed();
  const mark = `--${boundary}`;
  const fields: [string, string][] = [];
  let unread = Buffer.alloc(0);
  const readUpTo = (end: number): void => {
    for (let at = unread.indexOf(mark); at >= 0 && at < end; at = unread.indexOf(mark, at + mark.length)) {
      const after = unread.toString('latin1', at + mark.length, at + longestHead);
      if (!after.startsWith('--')) fields.push(fieldAfter(after));
      if (fields.length > limit('json_values'))
        throw new InputError(`The form has over ${limit('json_values')} fields.`);
    }
    unread = unread.subarray(Math.max(0, end));
  };
  for await (const chunk of body.stream()) {
    unread = Buffer.concat([unread, chunk]);
    readUpTo(unread.length - longestHead);
  }
  readUpTo(unread.length);
  return fields;
}
