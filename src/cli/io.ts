import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import type { Command } from 'commander';
import { InputError, limit, messageOf, quoted, stringifyJson } from '../core/operation/index.js';
import type { Signer } from '../core/pure.js';
import type { Home } from '../services/home/open.js';
import { parseDuration, parseMoment } from '../services/issuing/file/time.js';

export async function withHome<Result>(task: (home: Home) => Promise<Result>): Promise<Result> {
  const home = await (await import('../services/home/open.js')).openHome();
  try {
    return await task(home);
  } finally {
    await home.close();
  }
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** For a long list: waits while the reader is behind, so that output is not held in memory. */
export async function printStreaming(text: string): Promise<void> {
  if (!process.stdout.write(`${text}\n`)) await once(process.stdout, 'drain');
}

export function printJson(value: unknown): void {
  print(stringifyJson(value));
}

export function warn(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** The text of a file, or of standard input for `-`, piece by piece and without a byte-order mark. */
async function* readPieces(file: string): AsyncGenerator<string> {
  const stream: Readable = file === '-' ? process.stdin : createReadStream(file);
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const chunk of stream) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    const cause =
      error instanceof TypeError ? 'it is not UTF-8 text. Save it with the encoding UTF-8.' : messageOf(error);
    throw new InputError(`${quoted(file, 4096)} cannot be read: ${cause}`);
  }
}

function refuseOverLimit(text: string, what: string, longest = limit('message_bytes')): void {
  if (text.length > longest) throw new InputError(`${what} is longer than the limit of ${longest} bytes.`);
}

/** A whole file, or standard input for `-`, with its lines ended by `\n`. */
export async function readText(file: string, longest?: number): Promise<string> {
  let text = '';
  for await (const piece of readPieces(file)) {
    text += piece;
    refuseOverLimit(text, quoted(file, 4096), longest);
  }
  return text.replaceAll('\r\n', '\n');
}

/** A signed note as it was signed, whatever an editor or a shell did to the ends of its lines. */
export async function readNote(file: string): Promise<string> {
  const lines = (await readText(file)).trim().split(/[\r\n]/);
  return lines.map((line) => `${line.trimEnd()}\n`).join('');
}

/** Each line, blank ones too, so that a caller can count them. They come many at a time. */
export async function* readLineBatches(file: string, longest?: number): AsyncGenerator<string[]> {
  let unfinished = '';
  for await (const piece of readPieces(file)) {
    const lines = piece.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    refuseOverLimit(unfinished, `A line of ${quoted(file, 4096)}`, longest);
    yield lines.map((line) => (line.endsWith('\r') ? line.slice(0, -1) : line));
  }
  if (unfinished !== '') yield [unfinished];
}

export async function* readLines(file: string, longest?: number): AsyncGenerator<string> {
  for await (const lines of readLineBatches(file, longest)) yield* lines;
}

export function examples(command: Command, lines: readonly string[]): Command {
  return command.addHelpText('after', `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`);
}

/** An option's value in milliseconds. Zero needs no unit. */
export function duration(text: string): number {
  return text === '0' ? 0 : parseDuration(text);
}

/** Adds `--since` and `--until`, whose values are milliseconds since 1970. */
export function periodOptions(command: Command): Command {
  const past = (text: string): number => parseMoment(text, Date.now(), -1);
  return command
    .option('--since <when>', 'from this date or time, or this long ago; a date begins at midnight UTC', past)
    .option('--until <when>', 'stop before this date or time, or this long ago', past);
}

export function integer(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InputError(`${quoted(text)} is not a whole number.`);
  return Number(text);
}

/** Collects the values of an option that may be given more than once. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export interface JsonOption {
  readonly json?: boolean;
}

/** The signer that `--as` names, by its key's name or its DID. */
export async function signerNamed({ keys }: Home, key: string): Promise<Signer> {
  const signer = key.startsWith('did:') ? await keys.signerFor(key) : keys.has(key) && (await keys.signer(key));
  if (!signer)
    throw new InputError(`This home has no key ${quoted(key)}. \`mandate key list\` shows those that it has.`);
  return signer;
}
