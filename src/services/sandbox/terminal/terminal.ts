// The user's terminal, which the guard holds while a command runs on a pseudo-terminal.
import { spawnSync } from 'node:child_process';
import { openSync, readFileSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty, ReadStream } from 'node:tty';
import { systemProgram } from '../system.js';
import { csi, Output, pattern, sequences, unfinished } from './output.js';
import type { Pty, Size } from './pty.js';

const [askStatus, status] = [csi('5n'), csi('0n')];
const controlZ = pattern(String.raw`\x1a|␛\[(122;5(:1)?u|27;5;122~)`);
const reply = pattern(String.raw`^␛([\]P]|\[(\?.*|>.*c|\d+;\d+R|.*t)$)`);

/** Whether this process may read its terminal, as one that a shell runs in the background may not. */
export function isInForeground(): boolean {
  if (process.platform !== 'linux') return false;
  const stat = readFileSync('/proc/self/stat', 'latin1');
  const [, , group, , , foreground] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return group === foreground;
}

/** Whether questions can be answered here. */
export const hasTerminal = (): boolean => isatty(1) && isInForeground();

export const sizeOfTerminal = (): Size => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

export interface Attached {
  readonly pty: Pty;
  readonly input: Writable;
  readonly output: Readable;
  /** Stops every process inside for as long as `meanwhile` takes. */
  halt(meanwhile: () => void): void;
}

/** The screen and the keys, while the command has neither. */
export interface Screen {
  write(text: string): void;
  /** Resolves once the terminal has shown all that was written, however much of the command's came before. */
  shown(): Promise<void>;
  /** Hears each piece of input: a key that came alone, or '' for anything else, such as a reply or a paste. */
  listen(listener: (key: string) => void): void;
}

export class Terminal {
  readonly #keys = new ReadStream(openSync('/dev/tty', 'r+'));
  readonly #output = new Output();
  readonly #command: Attached;
  #listener: ((key: string) => void) | undefined;
  #unfinished = '';
  #suspendedAt = Number.NEGATIVE_INFINITY;
  readonly #awaited: (() => void)[] = [];
  /** Known before the command has written anything, so that it cannot pass a slow terminal off as a mute one. */
  #answers = false;
  readonly #probe: Promise<void>;
  #endsLine = true;
  #isClosed = false;

  constructor(command: Attached) {
    this.#command = command;
    this.#takeKeys();
    this.#probe = this.#status();
    this.#keys.on('data', (chunk: Buffer) => this.#hear(chunk.toString('latin1'))).on('error', () => undefined);
    process.stdout.on('resize', this.#resize).on('error', () => undefined);
    command.input.on('error', () => undefined);
    command.output.setEncoding('utf8').on('data', (text: string) => {
      const shown = this.#output.filter(text);
      if (shown) this.#endsLine = shown.endsWith('\n');
      process.stdout.write(shown);
    });
    command.pty.onStop(() => this.#suspend());
  }

  readonly #resize = (): void => this.#command.pty.resize(sizeOfTerminal());

  #takeKeys(): void {
    this.#keys.setRawMode(true);
    // Node's raw mode still turns a line feed into two characters, which the pseudo-terminal has seen to.
    spawnSync(systemProgram('stty') as string, ['-opost'], { stdio: [1, 'ignore', 'ignore'] });
  }

  #status(): Promise<void> {
    process.stdout.write(askStatus);
    return new Promise((resolve) => this.#awaited.push(resolve));
  }

  #hear(chunk: string): void {
    const whole = this.#unfinished + chunk;
    const isAlone = whole.length === 1;
    this.#unfinished = unfinished.exec(whole.slice(-4096))?.[0] ?? '';
    for (let count = whole.split(status).length - 1; count > 0; count -= 1) {
      this.#answers = true;
      this.#awaited.shift()?.();
    }
    const typed = chunk.replaceAll(status, '');
    const send = (text: string): void => void this.#command.input.write(text, 'latin1');
    if (typed === '') return;
    if (!this.#listener) {
      if (controlZ.test(typed)) this.#suspendedAt = performance.now();
      send(typed);
      return;
    }
    send((whole.match(sequences) ?? []).filter((one) => reply.test(one)).join(''));
    this.#listener(isAlone ? typed : '');
  }

  /** A command that stopped unasked goes on: it could otherwise hand the user's next keys to their shell. */
  #suspend(): void {
    if (this.#listener || performance.now() - this.#suspendedAt > 5000) return;
    this.#suspendedAt = Number.NEGATIVE_INFINITY;
    this.#command.halt(() => {
      process.stdout.write(this.#output.leave());
      this.#keys.setRawMode(false);
      process.kill(0, 'SIGTSTP');
      this.#takeKeys();
      process.stdout.write(this.#output.resume());
    });
    // A change of size meanwhile was told to the shell alone.
    process.kill(process.pid, 'SIGWINCH');
  }

  /** Says whether a line of ours could be shown now. */
  say(write: () => void): boolean {
    if (this.#isClosed) write();
    else if (this.#listener || this.#output.isDrawing) return false;
    else {
      if (!this.#endsLine) process.stdout.write('\r\n');
      write();
      process.stdout.write('\r');
      this.#endsLine = true;
    }
    return true;
  }

  /** Holds the command's output, and keeps the keys from it, while `task` has the screen. */
  async cover<Result>(task: (screen: Screen) => Promise<Result>): Promise<Result> {
    this.#command.output.pause();
    this.#listener = () => undefined;
    process.stdout.write(this.#output.cover());
    try {
      return await task({
        write: (text) => void process.stdout.write(text),
        shown: async () => (this.#answers ? this.#status() : undefined),
        listen: (listener) => {
          this.#listener = listener;
        },
      });
    } finally {
      process.stdout.write(this.#output.uncover());
      this.#listener = undefined;
      this.#command.output.resume();
      if (this.#output.isFullScreen) void this.#redraw();
    }
  }

  /** A program that fills the screen draws it anew when the size changes. */
  async #redraw(): Promise<void> {
    const { rows, columns } = sizeOfTerminal();
    this.#command.pty.resize({ rows, columns: columns - 1 });
    await sleep(200);
    this.#resize();
  }

  async close(): Promise<void> {
    process.stdout.off('resize', this.#resize).write(this.#output.leave());
    // Replies that are still on their way would be typed into the user's shell.
    await Promise.race([
      this.#answers ? this.#status() : this.#probe,
      sleep(this.#answers ? 2000 : 100, undefined, { ref: false }),
    ]);
    this.#isClosed = true;
    if (!this.#keys.destroyed) this.#keys.setRawMode(false).destroy();
  }
}
