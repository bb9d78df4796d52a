import type { Gateway } from '../gateway.js';
import { Relay } from '../relay.js';
import { Fault, type Frame } from '../wire/frame.js';
import { type Id, idKey, isRequest, type Message, objectAt, progressTokenOf, type Response } from '../wire/message.js';
import type { Reply } from './reply.js';

const mostQueued = 100;

/** An HTTP client of the revisions with a handshake. It has a relay, and so a server, of its own. */
export class HttpSession {
  lastUsed = Date.now();
  /** The revision that the server chose. */
  revision: string | undefined;
  private readonly relay: Relay;
  /** The stream of each request in flight, and of each progress token, oldest first. */
  private readonly byRequest = new Map<string, Reply>();
  private readonly byProgress = new Map<string, Reply>();
  private listener: Reply | undefined;
  private readonly queued: Message[] = [];

  constructor(gateway: Gateway, ended: (reason: string) => void) {
    this.relay = new Relay(gateway, { send: (message, related) => void this.route(message, related), ended });
  }

  get busy(): boolean {
    return this.listener !== undefined || this.byRequest.size > 0;
  }

  /** Resolves to the answers once they are sent. In these revisions a dropped connection does not cancel a call. */
  async post({ items }: Frame, reply: Reply): Promise<(Response | undefined)[]> {
    this.lastUsed = Date.now();
    const requests = items.filter((item) => !(item instanceof Fault) && isRequest(item)) as Message[];
    if (requests.length === 0) {
      const answers = await Promise.all(items.map((item) => this.relay.handle(item)));
      const fault = answers.find((answer) => answer !== undefined);
      reply.end(fault ? 400 : 202, fault);
      return answers;
    }
    reply.startStream();
    for (const request of requests) {
      this.byRequest.set(idKey(request.id), reply);
      if (progressTokenOf(request) !== undefined) this.byProgress.set(idKey(progressTokenOf(request)), reply);
    }
    const forget = (): void => {
      for (const request of requests) {
        this.byRequest.delete(idKey(request.id));
        this.byProgress.delete(idKey(progressTokenOf(request)));
      }
      this.lastUsed = Date.now();
    };
    const open = new AbortController();
    open.signal.addEventListener('abort', forget);
    reply.onClose(() => open.abort());
    const answers = await Promise.all(
      items.map(async (item) => {
        const response = await this.relay.handle(item);
        if (!(item instanceof Fault) && item.method === 'initialize')
          this.revision ??= response?.result?.protocolVersion?.toString();
        if (response) reply.event(response);
        return response;
      }),
    );
    open.abort();
    reply.end();
    return answers;
  }

  /** A newer stream replaces an older one, which may be a dead connection that we have not noticed. */
  listen(reply: Reply): void {
    this.listener?.end();
    this.listener = reply;
    reply.onClose(() => {
      if (this.listener === reply) this.listener = undefined;
      this.lastUsed = Date.now();
    });
    reply.startStream();
    for (const message of this.queued.splice(0)) reply.event(message);
  }

  /** A stdio server does not say which call a message belongs to, so any open stream has to do. */
  private route(message: Message, related?: Id): void {
    const stream =
      this.byRequest.get(idKey(related)) ??
      this.byProgress.get(idKey(objectAt(message, 'params').progressToken)) ??
      [...this.byRequest.values()].at(-1) ??
      this.listener;
    if (stream) stream.event(message);
    else if (this.queued.push(message) > mostQueued) this.queued.shift();
  }

  async close(): Promise<void> {
    this.listener?.end();
    await this.relay.close();
  }
}
