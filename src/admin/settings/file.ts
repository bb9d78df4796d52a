import { readFileSync, statSync } from 'node:fs';
import { InputError, limit } from '../../core/operation/index.js';

/** Every character of the file, its byte-order mark too. Undefined when there is no file. */
export function readIfThere(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isFile()) throw new InputError('it is not a file');
  if (stats.size > limit('message_bytes'))
    throw new InputError(`it is larger than the limit of ${limit('message_bytes')} bytes`);
  const bytes = readFileSync(file);
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new InputError('it is not UTF-8 text. Save it with the encoding UTF-8');
  }
}
