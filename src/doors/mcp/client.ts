import type { JsonObject } from '../../core/operation/index.js';
import { type Definition, ToolList } from './catalog.js';
import { Link } from './link.js';
import { capabilitiesKey, envelopeRevision, handshakeRevisions, versionKey } from './revision.js';
import type { OpenUpstream } from './upstream/upstream.js';
import { ErrorCode, errorFor, isRequest, objectAt, ownId, type Response } from './wire/message.js';

const clientInfo = { name: 'mandate', version: '1' };

/** Just enough of a client to look at a server of any revision. It offers the server nothing. */
export class McpClient {
  private readonly link: Link;
  private envelope: JsonObject = {};

  constructor(
    upstream: OpenUpstream,
    private readonly signal: AbortSignal,
  ) {
    this.link = new Link(upstream, {
      message: (message) => {
        if (isRequest(message))
          this.link.tell(errorFor(message.id, ErrorCode.methodNotFound, 'This client only looks.'));
        return undefined;
      },
      ended() {},
    });
  }

  ask(method: string, params: JsonObject = {}): Promise<Response> {
    const request = { jsonrpc: '2.0', id: ownId(), method, params: { ...this.envelope, ...params } };
    return this.link.request(request, this.signal);
  }

  /** Resolves to the server's capabilities. */
  async greet(): Promise<JsonObject> {
    const protocolVersion = handshakeRevisions[0] as string;
    const greeting = await this.ask('initialize', { protocolVersion, capabilities: {}, clientInfo });
    if (greeting.result) {
      this.link.tell({ jsonrpc: '2.0', method: 'notifications/initialized' });
      return objectAt(greeting.result, 'capabilities');
    }
    // A server of the newest revision has no handshake.
    this.envelope = { _meta: { [versionKey]: envelopeRevision, [capabilitiesKey]: {} } };
    const { result } = await this.ask('server/discover');
    if (!result) throw new Error(String(greeting.error?.message));
    return objectAt(result, 'capabilities');
  }

  async tools(): Promise<Definition[]> {
    const tools = new ToolList();
    const error = await tools.fill((page) => this.ask('tools/list', page));
    if (error) throw new Error(String(error.message));
    return [...tools.values()];
  }

  close(): Promise<void> {
    return this.link.close();
  }
}
