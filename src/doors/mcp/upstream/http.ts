import { setTimeout as sleep } from 'node:timers/promises';
import { stringifyJson } from '../../../core/operation/index.js';
import { toolsChanged } from '../methods.js';
import { revisionOf } from '../revision.js';
import { Fault } from '../wire/frame.js';
import { encodeHeader, mirroredHeaders } from '../wire/headers.js';
import {
  idKey,
  isRequest,
  isResponse,
  type Message,
  objectAt,
  ownId,
  type Request,
  type Response,
  RpcError,
} from '../wire/message.js';
import { isEventStream, messagesOf, type Position } from './body.js';
import { Endpoint, headerOf, type Remote, type Reply } from './endpoint.js';
import type { OpenUpstream, SendOptions, Upstream, UpstreamEvents } from './upstream.js';

const initialized = { jsonrpc: '2.0', method: 'notifications/initialized' };

/** A server on Streamable HTTP. */
export function httpUpstream(remote: Remote): OpenUpstream {
  return (events) => new HttpUpstream(remote, events);
}

class HttpUpstream implements Upstream {
  private readonly endpoint: Endpoint;
  private readonly closing = new AbortController();
  private readonly streams = new Map<string, AbortController>();
  /** The headers of the current session, and the request that opens another when the server forgets it. */
  private session: Record<string, string> = {};
  private initialize: Request | undefined;
  /** HTTP keeps no order between requests, so the others wait here while a session opens. */
  private opening: Promise<unknown> = Promise.resolve();
  private reopening: Promise<void> | undefined;
  private inDoubt = false;
  private listening = false;

  constructor(
    remote: Remote,
    private readonly events: UpstreamEvents,
  ) {
    this.endpoint = new Endpoint(remote, () => {
      this.inDoubt ||= !this.listening;
    });
  }

  send(message: Message, options: SendOptions = {}): Promise<void> {
    const sent = this.opening.then(() => this.deliver(message, options));
    if (message.method === 'initialize' || message.method === initialized.method) this.opening = sent.catch(() => {});
    return sent;
  }

  async ready(): Promise<void> {
    await this.opening;
    await this.reopening;
    const { session } = this;
    if (!this.inDoubt || !session['mcp-session-id']) return;
    const reply = await this.post({ jsonrpc: '2.0', id: ownId(), method: 'ping' }, this.closing.signal);
    await reply.body.dump();
    // The specification says 404, but servers built on its examples say 400.
    if (reply.statusCode === 404 || reply.statusCode === 400) await this.reopen(session);
    this.inDoubt = false;
  }

  private async deliver(message: Message, options: SendOptions): Promise<void> {
    if (isRequest(message)) return this.relay(message, options);
    if (message.method === 'notifications/cancelled') {
      this.streams.get(idKey(objectAt(message, 'params').requestId))?.abort();
      // Without sessions, closing the stream is the whole of cancelling.
      if (!this.initialize) return;
    }
    await (await this.post(message, this.closing.signal)).body.dump();
    if (message.method === initialized.method) await new Promise<void>((opened) => void this.listen(opened));
  }

  private async relay(request: Request, options: SendOptions): Promise<void> {
    const stream = new AbortController();
    this.streams.set(idKey(request.id), stream);
    try {
      if (request.method === 'initialize') return void this.events.message(await this.open(request));
      if (!options.once) await this.ready();
      const { session } = this;
      let reply = await this.post(request, stream.signal, options);
      if (reply.statusCode === 400) this.inDoubt = true;
      if (reply.statusCode === 404 && session['mcp-session-id']) {
        await reply.body.dump();
        await this.reopen(session);
        if (options.once) throw new Error(`${this.endpoint.name} had restarted and refused the call. It is back now.`);
        reply = await this.post(request, stream.signal);
      }
      this.events.message(await this.answerOf(request, reply, stream.signal));
    } finally {
      this.streams.delete(idKey(request.id));
    }
  }

  private post(message: Message, signal: AbortSignal, { once, definition }: SendOptions = {}): Promise<Reply> {
    const mirrored = isResponse(message) ? [] : mirroredHeaders(message, definition);
    const headers = {
      ...(message.method !== 'initialize' && this.session),
      ...Object.fromEntries(mirrored.map(([name, value]) => [name, encodeHeader(value)])),
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    };
    return this.endpoint.exchange({ method: 'POST', headers, body: stringifyJson(message), signal, repeatable: !once });
  }

  private get({ lastEventId }: Position, signal: AbortSignal): Promise<Reply> {
    const headers = {
      ...this.session,
      accept: 'text/event-stream',
      ...(lastEventId && { 'last-event-id': lastEventId }),
    };
    return this.endpoint.exchange({ method: 'GET', headers, signal, repeatable: true });
  }

  /** Relays what comes before the answer. A stream that breaks off is picked up again, never asked for again. */
  private async answerOf(request: Request, first: Reply, signal: AbortSignal): Promise<Response | Fault> {
    const position: Position = { retry: 1000 };
    let reply = first;
    for (; reply.statusCode === 200; reply = await this.get(position, signal)) {
      try {
        const answer = await this.relayUntilAnswer(request, reply, position);
        if (answer) return answer;
      } catch (error) {
        if (error instanceof RpcError || signal.aborted) throw error;
      }
      this.inDoubt = true;
      if (!position.lastEventId || revisionOf(request) || !isEventStream(reply)) {
        throw new Error(`${this.endpoint.name} broke off before it answered.`);
      }
      await sleep(position.retry, undefined, { signal });
    }
    for await (const item of messagesOf(reply, position)) {
      if (!(item instanceof Fault) && isResponse(item) && item.error) return { ...item, id: request.id };
    }
    const advice = reply.statusCode === 401 ? 'Check its credentials in --header.' : 'Check the address in --url.';
    throw new Error(
      `${this.endpoint.name} answered with HTTP ${reply.statusCode}. ${reply.statusCode < 500 ? advice : ''}`,
    );
  }

  private async relayUntilAnswer(request: Request, reply: Reply, at: Position): Promise<Response | Fault | undefined> {
    const messages = messagesOf(reply, at);
    for (let next = await messages.next(); !next.done; next = await messages.next()) {
      const item = next.value;
      const answers = item instanceof Fault ? item.isAnswer : isResponse(item);
      if (answers && idKey(item.id) === idKey(request.id)) {
        // Leaving the stream by `return` would destroy its connection. Read to its end, so that it is used again.
        void messages.next().then(
          () => messages.return(undefined),
          () => {},
        );
        return item as Response | Fault;
      }
      await this.events.message(item, request.id);
    }
    return undefined;
  }

  private async open(request: Request): Promise<Response | Fault> {
    const reply = await this.post(request, this.closing.signal);
    const id = headerOf(reply, 'mcp-session-id');
    const answer = await this.answerOf(request, reply, this.closing.signal);
    if (answer instanceof Fault || !answer.result) return answer;
    this.session = {
      'mcp-protocol-version': String(answer.result.protocolVersion),
      ...(id && { 'mcp-session-id': id }),
    };
    this.initialize = request;
    return answer;
  }

  /** Opens a new session in place of one that the server forgot, once for all the requests that noticed. */
  private async reopen(lost: object): Promise<void> {
    const { initialize } = this;
    const again = async (request: Request): Promise<void> => {
      await this.open({ ...request, id: ownId() });
      if (this.session === lost) throw new Error(`${this.endpoint.name} restarted and refused a new session.`);
      await this.deliver(initialized, {});
      this.events.message(toolsChanged);
    };
    if (initialize && this.session === lost) {
      this.reopening ??= again(initialize).finally(() => {
        this.reopening = undefined;
      });
    }
    await this.reopening;
  }

  /** Holds the stream on which the server speaks unasked, for as long as this session lasts and offers one. */
  private async listen(opened: () => void): Promise<void> {
    const { session, closing } = this;
    const position: Position = { retry: 1000 };
    // Some servers send no headers until they have something to say.
    setTimeout(opened, 250).unref();
    for (let failures = 0; this.session === session && !closing.signal.aborted; ) {
      try {
        const reply = await this.get(position, closing.signal);
        opened();
        if (reply.statusCode !== 200 || !isEventStream(reply)) return void (await reply.body.dump());
        failures = 0;
        this.listening = true;
        for await (const item of messagesOf(reply, position)) await this.events.message(item);
      } catch {
        failures++;
      }
      this.listening = false;
      this.inDoubt = true;
      await sleep(Math.min(Math.max(position.retry, 100) * 2 ** failures, 30_000), undefined, { ref: false });
    }
  }

  async close(): Promise<void> {
    for (const stream of [this.closing, ...this.streams.values()]) stream.abort();
    if (this.session['mcp-session-id']) {
      const goodbye = { method: 'DELETE', headers: this.session, signal: AbortSignal.timeout(1000) } as const;
      // The server ends an abandoned session by itself, so a failure here loses nothing.
      await this.endpoint.exchange({ ...goodbye, repeatable: false }).catch(() => {});
    }
    await this.endpoint.close();
  }
}
