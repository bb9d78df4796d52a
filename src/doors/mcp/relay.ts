import { setImmediate as nextTurn } from 'node:timers/promises';
import { limit, messageOf, quoted } from '../../core/operation/index.js';
import { Load, light, weightOf } from '../load.js';
import { type Flight, GuardedCalls } from './calls/guarded.js';
import { refusalFor } from './calls/refusal.js';
import { errorResponse } from './calls/settle.js';
import { announcesOutcome } from './calls/tasks.js';
import { callOf } from './calls/translate.js';
import { Catalog } from './catalog.js';
import type { Gateway } from './gateway.js';
import { Link } from './link.js';
import { listTools, ownTools } from './listing.js';
import { clientNotifications, harmlessMethods, toolsChanged } from './methods.js';
import { Questions } from './questions.js';
import { completed, subscriptionKey, uncached } from './revision.js';
import { runTool } from './tool-server.js';
import { warn } from './warn.js';
import { Fault } from './wire/frame.js';
import type { Backlog } from './wire/lines.js';
import {
  ErrorCode,
  errorFor,
  type Id,
  idKey,
  isRequest,
  isResponse,
  type Message,
  type Notification,
  objectAt,
  type Request,
  type Response,
  resultFor,
} from './wire/message.js';

export interface ClientSide {
  /** A notification or a request from the server, with the client's request that caused it when that is known. */
  send(message: Message, related?: Id): Backlog;
  /** Present while the client has yet to read what it was sent. */
  backlog?(): Backlog;
  /** The server is gone. Every request in flight is about to get its error. */
  ended(reason: string): void;
}

interface InFlight {
  readonly request: Request;
  readonly cancel: AbortController;
  /** Whether it waits for a person or an event, and not for work that is under way. */
  idle: boolean;
  /** Whether the client cancelled it, and so must get no answer. */
  withdrawn?: boolean;
  answered?: Promise<unknown>;
}

/** Joins one client to one server. It passes messages on as they are, and sends those that act through the guard. */
export class Relay {
  readonly catalog: Catalog;
  private readonly link: Link;
  private readonly calls: GuardedCalls;
  private readonly flights = new Map<string, InFlight>();
  private readonly questions: Questions;
  private readonly stopWatching: (() => void) | undefined;
  private initialized = false;
  private draining = false;
  private closed: Promise<void> | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly client: ClientSide,
  ) {
    this.link = new Link(gateway.upstream, {
      message: (message, related) => this.fromServer(message, related),
      answered: (response) => this.passedOn(response),
      ended: (reason) => client.ended(reason),
    });
    this.catalog = new Catalog(this.link);
    this.calls = new GuardedCalls(gateway, this.link, this.catalog);
    this.questions = new Questions(this.link, this.calls);
    this.stopWatching = gateway.mandate?.onReissue(() => this.announceTools());
  }

  /** Takes one message from the client, alone or out of a batch. Resolves to its answer, if one is due. */
  async handle(item: Message | Fault): Promise<Response | undefined> {
    if (item instanceof Fault) return this.questions.fault(item);
    if (isRequest(item)) return this.admit(item);
    if (isResponse(item)) await this.questions.answer(item);
    else this.notify(item);
    return undefined;
  }

  private notify(notification: Notification): void {
    this.initialized ||= notification.method === 'notifications/initialized';
    if (notification.method === 'notifications/cancelled') {
      const flight = this.flights.get(idKey(objectAt(notification, 'params').requestId));
      if (!flight) return;
      // The server has never heard of a call that is still with the guard.
      if (this.link.awaits(flight.request.id)) this.link.tell(notification);
      flight.withdrawn = true;
      flight.cancel.abort();
    } else if (clientNotifications.has(notification.method)) this.link.tell(notification);
    // Some servers would run it although it has no id.
    else warn(`The client sent ${quoted(notification.method)} without an id. It was not passed on.`);
  }

  private async admit(request: Request): Promise<Response | undefined> {
    const key = idKey(request.id);
    if (this.flights.has(key))
      return errorFor(request.id, ErrorCode.invalidRequest, `The id ${key} is already in use.`);
    if (this.flights.size >= limit('queued_calls')) {
      return errorFor(
        request.id,
        ErrorCode.internal,
        'Too many requests are in flight (queued_calls). Try again later.',
      );
    }
    const flight: InFlight = {
      request,
      cancel: new AbortController(),
      idle: request.method === 'subscriptions/listen',
    };
    const { signal } = flight.cancel;
    const held = (): void => {
      flight.idle = true;
      if (this.draining) flight.cancel.abort();
    };
    this.flights.set(key, flight);
    const load = new Load();
    const answered = this.answer({ request, signal, held }, load)
      .catch((error) => errorResponse(request, error))
      .finally(() => load.drop());
    flight.answered = answered;
    const response = await answered;
    this.flights.delete(key);
    if (flight.withdrawn) return undefined;
    const shown = this.outgoing(response, request) as Response | undefined;
    if (shown?.result) return { ...shown, result: uncached(request, shown.result) };
    return shown ?? errorFor(request.id, ErrorCode.internal, 'The gateway withheld the answer to this request.');
  }

  private async answer(flight: Flight, load: Load): Promise<Response> {
    const { gateway, link, catalog } = this;
    const { request, signal } = flight;
    load.add(weightOf(request));
    if (request.method === 'tools/list') return listTools({ gateway, link, catalog }, request, signal);
    if (harmlessMethods.has(request.method)) return link.request(request, signal);
    const own =
      request.method === 'tools/call' && (await ownTools(gateway)).find(({ name }) => name === request.params?.name);
    if (!own) return this.calls.answer(flight);
    const call = callOf(request);
    const stopped = await this.calls.stoppage(call);
    if (stopped) return refusalFor(request, stopped, false);
    return resultFor(request.id, completed(request, await runTool(own, call.args, signal)));
  }

  /** A server can answer faster than the guard and the client read, so heavy answers go through one at a time. */
  private passedOn(response: Response): Backlog {
    const answered = this.link.awaits(response.id ?? '') && this.flights.get(idKey(response.id))?.answered;
    if (!answered || weightOf(response) <= 16 * light) return this.client.backlog?.();
    return answered.then(() => nextTurn()).then(() => this.client.backlog?.());
  }

  private fromServer(message: Notification, related?: Id): Backlog {
    if (message.method === toolsChanged.method) this.catalog.forget();
    if (isRequest(message))
      return this.questions.ask(message).then((passes) => (passes ? this.toClient(message, related) : undefined));
    if (!announcesOutcome(message)) return this.toClient(message, related);
    return this.calls.tasks.announced(message).then(
      (shown) => shown && this.toClient(shown, related),
      (error) => warn(messageOf(error)),
    );
  }

  /** A new mandate may put other tools in scope. Under the new revisions only those who subscribed may be told. */
  private announceTools(): void {
    if (this.initialized) this.toClient(toolsChanged);
    for (const { request } of this.flights.values()) {
      if (objectAt(request.params, 'notifications').toolsListChanged !== true) continue;
      this.toClient({ ...toolsChanged, params: { _meta: { [subscriptionKey]: request.id } } }, request.id);
    }
  }

  private toClient(message: Notification, related?: Id): Backlog {
    const shown = this.outgoing(message);
    if (shown) return this.client.send(shown, related);
    if (isRequest(message))
      this.link.tell(errorFor(message.id, ErrorCode.methodNotFound, 'The gateway does not relay this.'));
    return undefined;
  }

  private outgoing(message: Message, request?: Request): Message | undefined {
    let shown: Message | undefined = message;
    for (const extension of this.gateway.extensions ?? [])
      if (shown && extension.outgoing) shown = extension.outgoing(shown, request);
    return shown;
  }

  /** The client will say no more. Held calls end now; resolves when the others have their answers. */
  async drain(): Promise<void> {
    this.draining = true;
    for (const { idle, cancel } of this.flights.values()) if (idle) cancel.abort();
    await Promise.all([...this.flights.values()].map(({ answered }) => answered));
  }

  /** Ends the server, and resolves once every call that was released has its outcome on record. */
  close(): Promise<void> {
    this.stopWatching?.();
    this.closed ??= Promise.all([this.link.close(), this.drain()]).then(() => {});
    return this.closed;
  }
}
