import { Agent, type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import { messageOf, NotDispatched } from '../../../core/operation/index.js';
import { isLoopback } from '../../../core/pure.js';

export type Reply = Dispatcher.ResponseData;

/** A login that the gateway holds for one server. */
export interface Credentials {
  /** The current access token, renewed first when it is about to lapse. */
  token(): Promise<string | undefined>;
  /** Gets a token other than the refused one, given the server's `WWW-Authenticate` header. */
  renew(refused: string | undefined, challenge: string): Promise<void>;
}

export interface Remote {
  readonly url: URL;
  readonly headers?: Readonly<Record<string, string>>;
  readonly credentials?: Credentials;
}

interface Exchange {
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal: AbortSignal;
  /** Whether the request may go out again after a new login. */
  readonly repeatable: boolean;
}

const neverConnected = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

export function headerOf(reply: Reply, name: string): string {
  return String(reply.headers[name] ?? '');
}

/** HTTP requests to one server, with the gateway's own credentials and none of a client's. */
export class Endpoint {
  private readonly dispatcher: Dispatcher;
  private url: URL;

  constructor(
    private readonly remote: Remote,
    onDisconnect: () => void,
  ) {
    // A tool may work, and a stream may stay silent, for as long as the client cares to wait.
    const timeouts = { headersTimeout: 0, bodyTimeout: 0 };
    this.url = remote.url;
    this.dispatcher = isLoopback(this.url.hostname) ? new Agent(timeouts) : new EnvHttpProxyAgent(timeouts);
    this.dispatcher.on('disconnect', onDisconnect);
  }

  /** Only the origin: the rest of an address can hold a key. */
  get name(): string {
    return `The MCP server at ${this.url.origin}`;
  }

  async exchange(exchange: Exchange): Promise<Reply> {
    const { credentials } = this.remote;
    const token = await credentials?.token();
    const reply = await this.following(exchange, token);
    const challenge = headerOf(reply, 'www-authenticate');
    const refused = reply.statusCode === 401 || (reply.statusCode === 403 && challenge.includes('insufficient_scope'));
    // Only what a client is waiting for may put a login page in front of the person.
    if (!refused || !credentials || exchange.method !== 'POST') return reply;
    await reply.body.dump();
    await credentials.renew(token, challenge);
    if (!exchange.repeatable) throw new Error(`${this.name} refused the call for want of a login. It has one now.`);
    return this.following(exchange, await credentials.token());
  }

  /** Many servers redirect /mcp to /mcp/. No other origin is followed, because the credentials would go along. */
  private async following(exchange: Exchange, token: string | undefined): Promise<Reply> {
    const reply = await this.transmit(exchange, token);
    if (reply.statusCode !== 307 && reply.statusCode !== 308) return reply;
    const target = new URL(headerOf(reply, 'location'), this.url);
    if (target.origin !== this.url.origin || !exchange.repeatable) return reply;
    await reply.body.dump();
    this.url = target;
    return this.transmit(exchange, token);
  }

  private async transmit({ method, body, signal, ...exchange }: Exchange, token: string | undefined): Promise<Reply> {
    const headers = { ...this.remote.headers, ...exchange.headers, ...(token && { authorization: `Bearer ${token}` }) };
    try {
      return await request(this.url, { method, headers, body, signal, dispatcher: this.dispatcher });
    } catch (error) {
      const code = String((error as NodeJS.ErrnoException).code);
      if (neverConnected.includes(code)) throw new NotDispatched(`${this.name} cannot be reached (${code}).`);
      throw new Error(`${this.name} did not answer: ${messageOf(error)}`, { cause: error });
    }
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }
}
