import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { Failure, limit } from '../../core/operation/index.js';
import { type Did, fromHex, isHex, type Signer, toHex, verifySignature } from '../../core/pure.js';

export interface OutsideKey {
  readonly did: Did;
  readonly command: readonly string[];
}

interface Running {
  readonly child: ChildProcessByStdio<Writable, Readable, null>;
  /** Those who wait for a line, in order. Each gets undefined if the program ends first. */
  readonly waiting: ((line?: string) => void)[];
}

/**
 * A key in a KMS or an HSM, behind a program that keeps running: for each line of hexadecimal on its standard input,
 * it answers a line with the Ed25519 signature of those bytes. It is started again after it fails.
 */
export class OutsideSigner implements Signer {
  readonly did: Did;
  #running: Running | undefined;

  constructor(private readonly key: OutsideKey) {
    this.did = key.did;
  }

  async sign(message: Uint8Array): Promise<Uint8Array> {
    this.#running ??= this.#start();
    const running = this.#running;
    const timer = setTimeout(() => this.#stop(running), limit('store_wait_ms'));
    running.child.stdin.write(`${toHex(message)}\n`);
    const answer = (await new Promise<string | undefined>((resolve) => running.waiting.push(resolve)))
      ?.trim()
      .toLowerCase();
    clearTimeout(timer);
    if (isHex(answer, 64) && verifySignature(this.did, message, fromHex(answer))) return fromHex(answer);
    this.#stop(running);
    const fault = answer === undefined ? 'ended or did not answer in time' : `gave no valid signature by ${this.did}`;
    throw new Failure('key_unavailable', `The outside signer ${this.key.command[0]} ${fault}.`);
  }

  #start(): Running {
    const [program = '', ...args] = this.key.command;
    const running: Running = { child: spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] }), waiting: [] };
    const { child } = running;
    for (const [source, event] of [
      [child, 'error'],
      [child, 'close'],
      [child.stdin, 'error'],
    ] as const)
      source.on(event, () => this.#stop(running));
    createInterface({ input: child.stdout }).on('line', (line) => running.waiting.shift()?.(line));
    // Only a signature under way keeps this process alive. The program sees its input close when this one ends.
    for (const handle of [child, child.stdin as Socket, child.stdout as Socket]) handle.unref();
    return running;
  }

  #stop(running: Running): void {
    if (this.#running === running) this.#running = undefined;
    running.child.kill('SIGKILL');
    for (const resolve of running.waiting.splice(0)) resolve();
  }
}
