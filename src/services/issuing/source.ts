import { createReadStream, existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { mandateFiles, realPath } from '../../core/index.js';
import { InputError, limit, messageOf, quoted } from '../../core/operation/index.js';
import type { Home } from '../home/open.js';
import type { FileContext } from './file/fields.js';
import type { ParsedMandate } from './parse.js';

/** A mandate file, or its text and the folder that its relative paths start from. */
export type MandateSource =
  { readonly file: string; readonly mayHaveEnded?: boolean } | { readonly text: string; readonly folder?: string };

export async function readMandate(source: MandateSource, now: number): Promise<ParsedMandate> {
  const most = limit('mandate_bytes');
  const label = 'file' in source ? source.file : 'mandate';
  const folder = 'file' in source ? dirname(resolve(source.file)) : resolve(source.folder ?? '.');
  const bytes = 'file' in source ? await readAtMost(source.file, most + 1) : Buffer.from(source.text);
  if (bytes.length > most) throw new InputError(`${label} is larger than ${most} bytes, the limit for a mandate.`);
  // The schema and the YAML parser are heavy, and only issuing needs them.
  const { parseMandate } = await import('./parse.js');
  const { gapsIn } = await import('./gaps/gaps.js');
  const context: FileContext = {
    now,
    mayHaveEnded: 'file' in source && source.mayHaveEnded,
    realPath(path) {
      try {
        return realPath(path, folder);
      } catch (error) {
        throw new InputError(`${quoted(path)} cannot be followed: ${messageOf(error)}`);
      }
    },
  };
  return parseMandate(decode(bytes, label), label, context, (terms) =>
    gapsIn(terms, { exists: existsSync }).filter(({ mayBeMeant }) => !mayBeMeant),
  );
}

async function readAtMost(file: string, bytes: number): Promise<Buffer> {
  try {
    return Buffer.concat(await createReadStream(file, { end: bytes - 1 }).toArray());
  } catch (error) {
    throw new InputError(`${quoted(file, 4096)} cannot be read: ${messageOf(error)}`);
  }
}

function decode(bytes: Buffer, label: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new InputError(`${label} is not UTF-8 text. Save it with the encoding UTF-8.`);
  }
}

/** The file that the mandate in force was issued from, if it came from one. */
export async function sourceFileOf(home: Home, name: string): Promise<string | undefined> {
  return (await home.journal(name).read((view) => view.get(mandateFiles, name)))?.file;
}
