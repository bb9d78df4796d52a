// A dialect is what one kind of API means by its HTTP requests: REST, git, a model's. It only translates.
import type { IncomingHttpHeaders } from 'node:http';
import type { CallRequest, Operation, Verdict } from '../../../core/operation/index.js';
import type { Outcome } from '../../../core/pure.js';
import type { Link } from '../protocol.js';
import type { Body } from './body.js';
import type { Upstream } from './upstream.js';

/** A request whose host is the service's, and whose method and path can be read in only one way. */
export interface Incoming {
  readonly method: string;
  /** With its port, unless that is 80 or 443. */
  readonly host: string;
  /** Whether the client asked for HTTPS. */
  readonly isSecure: boolean;
  /** In the one spelling that rules see and the service gets. */
  readonly path: string;
  /** As it came, without the question mark. */
  readonly query: string;
  /** Without any that carries a credential or belongs to the connection. */
  readonly headers: Readonly<Record<string, string>>;
  /** The headers of a request to switch protocols, where the dialect takes those. */
  readonly upgrade?: Readonly<Record<string, string>>;
  /** Reads all of it, once. Past `most` bytes the request is refused. */
  body(most?: number): Promise<Body>;
  /** The client has gone, or was cut off. */
  readonly signal: AbortSignal;
}

/** A request as it came, which may be anything. */
export type Head = Pick<Incoming, 'host' | 'path'> & { readonly headers: Readonly<Record<string, unknown>> };

export interface Outgoing {
  readonly method: string;
  readonly host: string;
  /** The path and the query. */
  readonly target: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Omit<Body, 'sha256'>;
  /** For a dialect with an upstream of its own. A service is reached as its terms say. */
  readonly isSecure?: boolean;
}

export interface Reply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | Buffer;
}

/** Sees an answer as the client will, decompressed and without credentials. */
export interface Watcher {
  see(chunk: Buffer): void;
  /** What to settle the call with, over the usual status and text. `whole` is false for an answer that broke off. */
  outcome(whole: boolean): Partial<Outcome>;
}

export interface Translation {
  readonly request: Omit<CallRequest, 'server'>;
  /** What the service gets, made from the operation that was released. */
  outgoing(operation: Operation): Outgoing;
  /** Puts the credential in, where the mandate's `credential` does not say how. */
  authorize?(outgoing: Outgoing, credential: string): Outgoing;
  watch?(status: number, headers: IncomingHttpHeaders): Watcher;
  /** The refusal in words that this client prints. Default: the verdict as JSON. */
  refusal?(verdict: Verdict): Reply;
}

export interface Dialect {
  /** Throws an `InputError` for a request that is malformed or ambiguous, which is then refused with a receipt. */
  translate(incoming: Incoming, link: Link): Promise<Translation>;
  /** For a request that could not be translated. Undefined leaves it to the default. */
  refusal?(verdict: Verdict, incoming: Incoming): Reply | undefined;
  /** For any other that is refused untranslated, even if its path or headers could not be read. */
  unreadable?(verdict: Verdict, head: Head): Reply;
  /** Its clients offer a WebSocket and go on without one, so declining it refuses no call. */
  readonly declinesUpgrade?: true;
  /** It judges a request to switch protocols. What then passes is not judged. */
  readonly switchesProtocols?: true;
  /** Default: the service's own. */
  upstream?(link: Link): Pick<Upstream, 'send' | 'asSeenAt' | 'close'>;
  environment?(link: Link): Readonly<Record<string, string>>;
}
