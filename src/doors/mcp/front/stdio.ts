import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, limit } from '../../../core/operation/index.js';
import type { Gateway } from '../gateway.js';
import { Relay } from '../relay.js';
import { type Backlog, readFrames, watchBacklog, writeLine } from '../wire/lines.js';
import type { Message } from '../wire/message.js';

/** How long calls that are under way get to finish after the client's last line. */
const drainTime = 5000;

export interface StdioOptions {
  readonly input?: Readable;
  readonly output?: Writable;
  /** Stops the gateway at once. */
  readonly signal?: AbortSignal;
}

/** Serves one client until it leaves. Rejects, after telling the client, when the server goes first. */
export async function serveStdio(gateway: Gateway, options: StdioOptions = {}): Promise<void> {
  const { input = process.stdin, output = process.stdout, signal } = options;
  let stop: (serverEnded?: string) => void = () => {};
  const stopped = new Promise<string | undefined>((resolve) => {
    stop = resolve;
  });
  if (signal?.aborted) return;
  signal?.addEventListener('abort', () => stop());
  output.on('error', () => stop());

  const backlog = watchBacklog(output);
  const send = (message: Message | readonly Message[]): Backlog => {
    writeLine(output, message);
    return backlog();
  };
  const relay = new Relay(gateway, { send, backlog, ended: stop });

  const clientLeft = readFrames(input, ({ items, batch }) => {
    void Promise.all(items.map((item) => relay.handle(item))).then((answers) => {
      const responses = answers.filter((answer) => answer !== undefined);
      if (responses[0]) send(batch ? responses : responses[0]);
    });
    // A client may write much before it reads, but one that never reads is not read either.
    return output.writableLength > limit('bytes_in_flight') / 8 ? backlog() : undefined;
  });
  void clientLeft
    .then(() => Promise.race([relay.drain(), sleep(drainTime, undefined, { ref: false })]))
    .then(() => stop());

  const serverEnded = await stopped;
  await relay.close();
  input.destroy();
  if (serverEnded) throw new Failure('internal_error', serverEnded);
}
