import type { JsonObject } from '../../../core/operation/index.js';
import type { Fault } from '../wire/frame.js';
import type { Backlog } from '../wire/lines.js';
import type { Id, Message } from '../wire/message.js';

export interface UpstreamEvents {
  /** `related` is the request on whose stream the message came, where the transport knows. */
  message(item: Message | Fault, related?: Id): Backlog;
  /** The server is gone for good. */
  ended(reason: string): void;
}

export interface SendOptions {
  /** The guard released this request, so it must never be sent a second time. */
  readonly once?: boolean;
  /** The definition of the tool that it calls. */
  readonly definition?: JsonObject;
}

/** The way to the real server. */
export interface Upstream {
  /** Rejects with `NotDispatched` only when the message provably never left, and otherwise when no answer can come. */
  send(message: Message, options?: SendOptions): Promise<void>;
  /** Present while the server has yet to read what it was sent. */
  backlog?(): Backlog;
  /** Mends a lapsed session or login, so that a request which can be sent only once is not wasted on it. */
  ready?(): Promise<void>;
  close(): Promise<void>;
}

export type OpenUpstream = (events: UpstreamEvents) => Upstream;
