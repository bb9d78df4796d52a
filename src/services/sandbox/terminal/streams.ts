// Where a foreground command's standard streams lead.
import { execFileSync } from 'node:child_process';
import { closeSync, constants, fstatSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { isatty } from 'node:tty';
import type { Launch } from '../engine.js';
import { systemProgram } from '../system.js';
import { Output } from './output.js';
import type { PtyRequest } from './pty.js';
import { hasTerminal, isInForeground, sizeOfTerminal } from './terminal.js';

/** Node's own pipes are sockets, and with those a command could not open /dev/stderr. */
function realPipe(): { reader: Socket; writer: number } {
  const folder = mkdtempSync(join(tmpdir(), 'mandate-'));
  try {
    const path = join(folder, 'pipe');
    execFileSync(systemProgram('mkfifo') ?? '/usr/bin/mkfifo', [path]);
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    return { writer: openSync(path, constants.O_WRONLY), reader: new Socket({ fd, writable: false }) };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function forward(reader: Socket, to: NodeJS.WriteStream): void {
  // The command then finds its pipe broken, as it would have found ours.
  to.on('error', () => reader.destroy());
  if (!to.isTTY) return void reader.pipe(to, { end: false });
  const [decoder, output] = [new StringDecoder(), new Output()];
  reader.on('data', (chunk: Buffer) => to.write(output.filter(decoder.write(chunk))));
  reader.on('end', () => to.write(output.leave()));
}

export interface Streams {
  readonly stdio: Launch['stdio'];
  readonly pty?: PtyRequest;
  /** What the pseudo-terminal shows. */
  readonly screen?: Socket;
  /** Those on which the command's errors may come. */
  readonly watched: readonly Socket[];
  /** Call when the command has ended. Resolves when all of its output has been passed on. */
  release(): Promise<unknown>;
}

/** No descriptor of a terminal goes in, since even one for reading can be opened again for writing. */
export function openStreams(): Streams {
  const [out, err] = [fstatSync(1), fstatSync(2)];
  const usesPty = hasTerminal();
  const isOne = (out.dev === err.dev && out.ino === err.ino) || (isatty(1) && isatty(2));
  const output = isOne || isatty(1) ? realPipe() : undefined;
  const errors = output && isOne ? output : realPipe();
  const pipes = [...new Set([output ?? errors, errors])];
  if (output && !usesPty) forward(output.reader, process.stdout);
  if (errors !== output) forward(errors.reader, process.stderr);
  const closed = Promise.all(pipes.map(({ reader }) => new Promise((resolve) => reader.once('close', resolve))));
  const typed = isInForeground() ? 'pipe' : 'ignore';
  return {
    stdio: [usesPty || isatty(0) ? typed : 'inherit', output?.writer ?? 'inherit', errors.writer],
    pty: usesPty ? { ...sizeOfTerminal(), keepsInput: !isatty(0), keepsErrors: !isOne } : undefined,
    screen: usesPty ? output?.reader : undefined,
    watched: pipes.map(({ reader }) => reader),
    release() {
      for (const { writer } of pipes) closeSync(writer);
      return closed;
    },
  };
}
