import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { stringifyJson } from '../../../core/operation/index.js';
import { type Frame, FrameBuffer } from './frame.js';
import type { Message } from './message.js';

/** Present while the receiver cannot keep up. The sender reads no more until it resolves. */
export type Backlog = Promise<void> | undefined;

const newline = 0x0a;

/** Reads one frame a line until the stream ends or breaks. Each byte is looked at a fixed number of times. */
export function readFrames(input: Readable, onFrame: (frame: Frame) => Backlog): Promise<void> {
  const buffer = new FrameBuffer();
  const endLine = (): void => {
    const frame = buffer.take();
    const backlog = frame && onFrame(frame);
    if (!backlog) return;
    input.pause();
    void backlog.then(() => input.resume());
  };
  input.on('data', (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(newline); end >= 0; end = chunk.indexOf(newline, start)) {
      buffer.add(chunk.subarray(start, end));
      endLine();
      start = end + 1;
    }
    if (start < chunk.length) buffer.add(chunk.subarray(start));
  });
  input.on('end', endLine);
  return new Promise((resolve) => {
    for (const event of ['end', 'close', 'error']) input.on(event, () => resolve());
  });
}

export function writeLine(output: Writable, message: Message | readonly Message[], written?: () => void): void {
  output.write(`${stringifyJson(message)}\n`, written);
}

/** Gives the stream's backlog at the time of each call. All who wait share one listener. */
export function watchBacklog(output: Writable): () => Backlog {
  let backlog: Backlog;
  const cleared = (): void => {
    backlog = undefined;
  };
  return () => {
    if (output.writableNeedDrain) backlog ??= once(output, 'drain').then(cleared, cleared);
    return backlog;
  };
}
