// What a protocol is given, and what it must do. It reads a client's connection, has the session decide each thing
// that the client asks for, and sends the service what was released.
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import type { Chain } from '../../core/index.js';
import type { CallRequest, Verdict } from '../../core/operation/index.js';
import type { CallOptions, Outcome, Release, Service } from '../../core/pure.js';
import type { Arrival, Settings } from '../../services/sandbox/brokered.js';
import type { Credential } from './credential.js';
import type { Withholder } from './withhold.js';

/** One service, as the broker hands it to its protocol. */
export interface Link {
  readonly name: string;
  readonly service: Service;
  readonly credential?: Credential;
  /** Knows the credentials of every service. All that goes back to a client passes through it. */
  readonly withholder: Withholder;
  /** A folder that the agent cannot see, for what is too large to hold in memory. */
  readonly scratch: string;
  /** The certificate of this run's authority, in PEM. */
  readonly authority: string;
  /** The mandates as last read. They guide how a request is read; only `begin` decides. */
  chain(): Chain;
  /** Why the mandate is stopped, as last read. */
  stopped(): Verdict | undefined;
  /** Decides a call of this service, and holds it while a person is asked. Rejects with a `Refusal`. */
  begin(request: Omit<CallRequest, 'server'>, options?: CallOptions): Promise<Release>;
  /** Must follow each release, before the client has the whole answer. */
  settle(release: Release, outcome: Outcome): Promise<void>;
  /** Leaves the receipt of a request that could not be read, and gives the verdict to tell the client. */
  refuse(tool: string, fault: unknown): Promise<Verdict>;
  /** Ends TLS on a client's connection, as this host or as the one of the service's that the client names. */
  secure(socket: Duplex, host: string | undefined): Promise<TLSSocket>;
  /** Says something to the person who started the broker, once. */
  tell(message: string): void;
}

export interface Speaker {
  /** Variables for the agent's programs, besides the credential's placeholder or in its place. */
  readonly environment?: Readonly<Record<string, string>>;
  readonly files?: readonly Settings[];
  /** The port that it calls, where the service's `upstream` does not say. */
  readonly calledPort?: number;
  /** The same for clients that can use no proxy, and so get a port of their own with a password. */
  environmentAt?(address: string, password: string): Readonly<Record<string, string>>;
  /** The broker destroys the socket when the mandate stops, and whatever was opened for it must then end too. */
  serve(socket: Duplex, arrival: Arrival): void;
  /** Resolves once every call is settled. */
  close(): Promise<void>;
}

export interface Protocol {
  /** Those of a host that is written without a port. */
  readonly ports: readonly string[];
  /** Rejects with an `InputError` when the service cannot work, before the agent starts. */
  open(link: Link): Speaker | Promise<Speaker>;
}
