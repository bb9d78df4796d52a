import type { JsonObject } from '../../core/operation/index.js';
import type { Session } from '../../core/pure.js';
import type { Tool } from './tool-server.js';
import type { Message, Request, Response } from './wire/message.js';

export interface ExtensionContext {
  readonly session: Session;
  readonly server: string | undefined;
}

/** Adds to what the gateway shows the agent. It cannot release a call: only the guard does that. */
export interface GatewayExtension {
  /** Tools that the gateway answers by itself. They are listed last, and hide a server's tool of the same name. */
  tools?(context: ExtensionContext): Promise<readonly Tool[]>;
  /** One page of the tools in scope, as the server defined them. Returns what the client may see. */
  listed?(tools: readonly JsonObject[], context: ExtensionContext): Promise<readonly JsonObject[]>;
  /** The answer to a guarded request: a settled result, an error or a refusal. `receipt` is that of its release. */
  answered?(response: Response, call: AnsweredCall, context: ExtensionContext): Promise<Response>;
  /** Every message on its way to the client. Undefined drops it. An answer comes with its request. */
  outgoing?(message: Message, request?: Request): Message | undefined;
}

export interface AnsweredCall {
  readonly receipt?: number;
}
