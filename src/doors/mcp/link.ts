import { limit, messageOf, NotDispatched } from '../../core/operation/index.js';
import { Load, weightOf } from '../load.js';
import { Recent } from './recent.js';
import type { OpenUpstream, SendOptions, Upstream } from './upstream/upstream.js';
import { warn } from './warn.js';
import { Fault } from './wire/frame.js';
import type { Backlog } from './wire/lines.js';
import {
  ErrorCode,
  type Id,
  idKey,
  isResponse,
  type Message,
  type Notification,
  ownId,
  type Request,
  type Response,
  RpcError,
} from './wire/message.js';

export interface LinkEvents {
  /** A notification or a request from the server. */
  message(message: Notification, related?: Id): Backlog;
  /** An answer has come. Nothing more is read from the server until the backlog clears. */
  answered?(response: Response): Backlog;
  ended(reason: string): void;
}

interface Waiting {
  resolve(response: Response): void;
  reject(error: unknown): void;
}

/** Pairs requests to the server with its answers. An answer that nobody waits for goes nowhere. */
export class Link {
  private readonly upstream: Upstream;
  private readonly waiting = new Map<string, Waiting>();
  /** Their answers may still come, and must not be taken for those of later requests with the same id. */
  private readonly abandoned = new Recent<true>(10_000);
  private telling = 0;
  private endedBecause: string | undefined;

  constructor(
    open: OpenUpstream,
    private readonly events: LinkEvents,
  ) {
    this.upstream = open({
      message: (item, related) => this.receive(item, related),
      ended: (reason) => {
        if (this.end(reason)) events.ended(reason);
      },
    });
  }

  /** Resolves when the server can take a request that may be sent only once. */
  async ready(signal: AbortSignal): Promise<void> {
    await this.wait(this.upstream.ready?.(), signal);
    while (this.upstream.backlog?.()) await this.wait(this.upstream.backlog(), signal);
  }

  /** Waits for something other than an answer, for no longer than the signal and the link last. */
  async wait(event: Promise<unknown> | undefined, signal: AbortSignal): Promise<void> {
    if (this.endedBecause) throw new RpcError(ErrorCode.connectionClosed, this.endedBecause);
    if (!event) return;
    await this.until(ownId(), signal, ({ resolve, reject }) => {
      event.then(() => resolve({ id: null }), reject);
      if (signal.aborted) reject(signal.reason);
    });
  }

  /** Waits under a key, for no longer than the signal and the link last. */
  private async until(key: string, signal: AbortSignal, start: (waiting: Waiting) => void): Promise<Response> {
    const abort = (): void => this.waiting.get(key)?.reject(signal.reason);
    signal.addEventListener('abort', abort);
    try {
      return await new Promise((resolve, reject) => {
        this.waiting.set(key, { resolve, reject });
        start({ resolve, reject });
      });
    } finally {
      signal.removeEventListener('abort', abort);
      this.waiting.delete(key);
    }
  }

  /** Rejects with `NotDispatched` only when the request provably never left. */
  async request(request: Request, signal: AbortSignal, options?: SendOptions): Promise<Response> {
    const key = idKey(request.id);
    // A released call has waited before its release, and must not run late.
    while (!options?.once && this.upstream.backlog?.()) await this.wait(this.upstream.backlog(), signal);
    if (this.endedBecause) throw new NotDispatched(this.endedBecause);
    if (signal.aborted) throw new NotDispatched('The request was cancelled.');
    if (this.abandoned.has(key))
      throw new NotDispatched(`The id ${key} belongs to a cancelled request. Use a new one.`);
    try {
      const response = await this.until(key, signal, ({ reject }) =>
        this.upstream.send(request, options).catch(reject),
      );
      return { ...response, id: request.id };
    } catch (error) {
      if (signal.aborted) this.abandoned.set(key, true);
      throw error;
    }
  }

  awaits(id: Id): boolean {
    return this.waiting.has(idKey(id));
  }

  /** Sends a notification or an answer. Nobody waits for these, so a failure can only be logged. */
  tell(message: Message): void {
    if (this.endedBecause) return;
    this.deliver(message).catch((error) => this.endedBecause ?? warn(messageOf(error)));
  }

  private async deliver(message: Message): Promise<void> {
    if (this.telling >= limit('queued_calls'))
      throw new Error('The server has stopped reading, so a message for it was dropped (queued_calls).');
    const load = new Load().add(weightOf(message));
    this.telling++;
    try {
      await this.upstream.send(message);
    } finally {
      this.telling--;
      load.drop();
    }
  }

  private receive(item: Message | Fault, related?: Id): Backlog {
    const key = idKey(item.id);
    if (item instanceof Fault) {
      const waiting = item.isAnswer && this.waiting.get(key);
      if (waiting) waiting.reject(new RpcError(ErrorCode.internal, `The server's answer was dropped. ${item.reason}`));
      else warn(`A message from the server was dropped. ${item.reason}`);
      if (item.hasMethod && item.id !== undefined) this.tell(item.response);
    } else if (isResponse(item)) {
      this.abandoned.delete(key);
      this.waiting.get(key)?.resolve(item);
      return this.events.answered?.(item);
    } else return this.events.message(item, related);
    return undefined;
  }

  private end(reason: string): boolean {
    if (this.endedBecause) return false;
    this.endedBecause = reason;
    for (const { reject } of this.waiting.values()) reject(new RpcError(ErrorCode.connectionClosed, reason));
    return true;
  }

  close(): Promise<void> {
    this.end('The gateway is closing.');
    return this.upstream.close();
  }
}
