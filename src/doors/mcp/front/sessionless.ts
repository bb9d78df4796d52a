import type { IncomingHttpHeaders } from 'node:http';
import { isJsonList, isJsonObject, type Json } from '../../../core/operation/index.js';
import { Load, weightOf } from '../../load.js';
import type { Gateway } from '../gateway.js';
import { Relay } from '../relay.js';
import { capabilitiesKey, revisionOf, subscriptionKey } from '../revision.js';
import { warn } from '../warn.js';
import { headerHolds, mirroredHeaders } from '../wire/headers.js';
import {
  ErrorCode,
  errorFor,
  type Id,
  type Message,
  objectAt,
  ownId,
  progressTokenOf,
  type Request,
  type Response,
} from '../wire/message.js';
import type { Reply } from './reply.js';

const statusByCode: Readonly<Record<number, number>> = {
  [ErrorCode.methodNotFound]: 404,
  [ErrorCode.headerMismatch]: 400,
  [ErrorCode.missingCapability]: 400,
  [ErrorCode.unsupportedRevision]: 400,
};

function withMeta<Kind extends Message>(message: Kind, part: 'params' | 'result', key: string, value: Json): Kind {
  const body = objectAt(message, part);
  return { ...message, [part]: { ...body, _meta: { ...objectAt(body, '_meta'), [key]: value } } };
}

/** Gives the client back its own id, where a message names the request that it belongs to. */
function restored<Kind extends Message>(message: Kind, part: 'params' | 'result', request: Request): Kind {
  const subscribed = objectAt(objectAt(message, part), '_meta')[subscriptionKey] !== undefined;
  return subscribed ? withMeta(message, part, subscriptionKey, request.id) : message;
}

/**
 * HTTP clients of the revisions without a handshake. Nothing tells them apart, so they share one relay, and each
 * request travels under an id and a progress token of ours, because theirs may collide.
 */
export class SessionlessClients {
  private relay: Relay | undefined;
  private supported: readonly Json[] | undefined;
  private readonly open = new Map<string, { readonly request: Request; readonly reply: Reply }>();

  constructor(private readonly gateway: Gateway) {}

  private connected(): Relay {
    this.relay ??= new Relay(this.gateway, {
      send: (message, related) => void this.route(message, related),
      ended: (reason) => {
        warn(`${reason} The next request starts it again.`);
        void this.close();
      },
    });
    return this.relay;
  }

  /** The checks that the specification puts on an HTTP server, which a server on stdio behind us does not make. */
  private async objection(relay: Relay, request: Request, headers: IncomingHttpHeaders): Promise<Response | undefined> {
    const tool = request.method === 'tools/call' && request.params?.name;
    // A server that cannot list its tools fails the call itself, with the better message.
    const definition =
      typeof tool === 'string' ? await relay.catalog.definitionOf(tool, request).catch(() => undefined) : undefined;
    for (const [name, value] of mirroredHeaders(request, definition)) {
      if (headers[name] !== undefined && headerHolds(String(headers[name]), value)) continue;
      return errorFor(request.id, ErrorCode.headerMismatch, `The ${name} header is missing or differs from the body.`);
    }
    const { supported } = this;
    const requested = revisionOf(request) ?? '';
    if (supported && !supported.includes(requested)) {
      return errorFor(request.id, ErrorCode.unsupportedRevision, 'Unsupported protocol version.', {
        supported,
        requested,
      });
    }
    if (isJsonObject(objectAt(request.params, '_meta')[capabilitiesKey])) return undefined;
    return errorFor(request.id, ErrorCode.invalidParams, `params._meta must hold ${capabilitiesKey}.`);
  }

  async post(request: Request, headers: IncomingHttpHeaders, reply: Reply): Promise<void> {
    const relay = this.connected();
    // The checks may wait for the server's list of tools.
    const load = new Load().add(weightOf(request));
    const objection = await this.objection(relay, request, headers).finally(() => load.drop());
    if (objection) return reply.end(400, objection);

    const id = ownId();
    const renamed = progressTokenOf(request) === undefined ? request : withMeta(request, 'params', 'progressToken', id);
    this.open.set(id, { request, reply });
    const answered = relay.handle({ ...renamed, id });
    // Here a closed connection is how a client cancels.
    reply.onClose(
      () => void relay.handle({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } }),
    );
    const answer = await answered;
    this.open.delete(id);
    if (!answer) return reply.end(202);
    const revisions = request.method === 'server/discover' && answer.result?.supportedVersions;
    if (isJsonList(revisions)) this.supported = revisions;
    const response: Response = { ...restored(answer, 'result', request), id: request.id };
    if (!reply.streaming) return reply.end(statusByCode[Number(response.error?.code)] ?? 200, response);
    reply.event(response);
    reply.end();
  }

  private route(message: Message, related?: Id): void {
    const params = objectAt(message, 'params');
    const owner = related ?? params.progressToken ?? objectAt(params, '_meta')[subscriptionKey];
    // A stdio server does not say whose call a log line belongs to. It is passed on only when there is no doubt.
    const calls = (): string[] =>
      [...this.open].filter(([, { request }]) => request.method !== 'subscriptions/listen').map(([id]) => id);
    const [id, another] = owner === undefined && message.method === 'notifications/message' ? calls() : [owner];
    const target = another === undefined && this.open.get(String(id));
    if (!target) return;
    const progressToken = params.progressToken === undefined ? undefined : progressTokenOf(target.request);
    const own = progressToken === undefined ? message : { ...message, params: { ...params, progressToken } };
    target.reply.event(restored(own, 'params', target.request));
  }

  async close(): Promise<void> {
    const { relay } = this;
    this.relay = undefined;
    this.supported = undefined;
    await relay?.close();
  }
}
