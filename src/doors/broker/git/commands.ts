// The head of a push, which says what is to become of each ref. See gitprotocol-pack(5).
import { isUtf8 } from 'node:buffer';
import { InputError, limit, quoted } from '../../../core/operation/index.js';
import { tooLarge } from '../http/body.js';
import { flush, packet, type Reader } from './packets.js';

export interface Command {
  readonly ref: string;
  /** Absent when the ref is to be created. */
  readonly from?: string;
  /** Absent when it is to be deleted. */
  readonly to?: string;
}

export interface Push {
  readonly commands: readonly Command[];
  /** The commits at which a shallow clone's history ends. */
  readonly shallow: readonly string[];
  readonly capabilities: readonly string[];
  readonly options: readonly string[];
  readonly hash: 'sha1' | 'sha256';
}

/** None of these changes what a push does to a ref. Any other is not sent on. */
const harmless = /^(report-status(-v2)?|side-band-64k|quiet|atomic|ofs-delta|object-format=sha(1|256)|agent=[!-~]+)$/;

/** What git-check-ref-format(1) forbids. A name outside refs/, such as HEAD, would stand for another ref. */
const badRef = /^(?!refs\/)|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(\/|$)|[/.]$/u;

/** A ref is a file at the forge, and must fit in a packet with whatever is said of it. */
const longestRef = 4096;

const digits = { sha1: 40, sha256: 64 };

async function linesOf(reader: Reader): Promise<string[]> {
  const lines: string[] = [];
  for await (const line of reader.section()) {
    if (reader.offset > limit('http_body_bytes')) throw tooLarge(limit('http_body_bytes'));
    if (!isUtf8(line)) throw new InputError('The push has a ref or an option that is not UTF-8.');
    lines.push(line.toString().replace(/\n$/, ''));
  }
  return lines;
}

function commandOf(line: string, hash: Push['hash']): Command {
  if (line === 'push-cert') throw new InputError('A signed push cannot be judged. Push with --no-signed.');
  const [, from = '', to = '', ref = ''] = /^([\da-f]+) ([\da-f]+) (.*)$/s.exec(line) ?? [];
  if (from.length !== digits[hash] || to.length !== digits[hash])
    throw new InputError(`The push has the line ${quoted(line)}, which is not two object ids and a ref.`);
  if (ref.length > longestRef || badRef.test(ref))
    throw new InputError(`${quoted(ref)} is not the full name of a ref.`);
  return { ref, ...(/[^0]/.test(from) && { from }), ...(/[^0]/.test(to) && { to }) };
}

/** Leaves the reader at the pack. */
export async function readPush(reader: Reader): Promise<Push> {
  const lines = await linesOf(reader);
  const isShallow = (line: string): boolean => /^shallow ([\da-f]{40}|[\da-f]{64})$/.test(line);
  const [first, ...others] = lines.filter((line) => !isShallow(line));
  const [, opening = '', offered = ''] = /^([^\0]*)\0?(.*)$/s.exec(first ?? '') ?? [];
  const asked = offered.split(' ');
  const hash = asked.includes('object-format=sha256') ? 'sha256' : 'sha1';
  const commands = first === undefined ? [] : [opening, ...others].map((line) => commandOf(line, hash));
  if (new Set(commands.map(({ ref }) => ref)).size < commands.length)
    throw new InputError('The push names one ref twice.');
  const options = asked.includes('push-options') ? await linesOf(reader) : [];
  if (options.some((option) => /^$|\p{Cc}/u.test(option)))
    throw new InputError('A push option is empty, or has a control character.');
  const capabilities = asked.filter((name) => harmless.test(name));
  if (options.length > 0) capabilities.push('push-options');
  return { commands, shallow: lines.filter(isShallow), capabilities, options, hash };
}

export function writePush({ commands, shallow, capabilities, options, hash }: Push): Buffer {
  const none = '0'.repeat(digits[hash]);
  const lines = commands.map(
    ({ ref, from = none, to = none }, at) => `${from} ${to} ${ref}${at === 0 ? `\0 ${capabilities.join(' ')}` : ''}`,
  );
  const optional = options.length > 0 ? [...options.map(packet), flush] : [];
  return Buffer.concat([...[...shallow, ...lines].map(packet), flush, ...optional]);
}
