import { delimiter } from 'node:path';
import type { Duplex } from 'node:stream';
import { type Endpoint, hostMatches } from '../../core/pure.js';

/** Where a client meant to go. It names no host when it came straight to the address of a wildcard. */
export interface Arrival {
  readonly host?: string;
  readonly port: string;
  /** Present where strangers can connect, so that the client must give a password. */
  admits?(password: string): boolean;
}

/** One host pattern and port of a service. */
export interface Entrance extends Endpoint {
  serve(socket: Duplex, arrival: Arrival): void;
}

/** A file for the agent's programs, and the variable that lists such files. */
export interface Settings {
  readonly variable: string;
  readonly name: string;
  readonly text: string;
}

/** What a sandbox or a proxy needs of the broker. */
export interface Brokered {
  readonly entrances: readonly Entrance[];
  /** It reads the web for the sandbox, which then has tunnels only to addresses that the mandate spells out. */
  readonly readsWeb?: boolean;
  /** The ports at which it calls services, and hands over their credentials. */
  readonly calledPorts: readonly number[];
  /** Placeholders, and whatever else tells programs where the services are. */
  readonly environment: Readonly<Record<string, string>>;
  readonly files: readonly Settings[];
  /** The certificate of this run's authority, in PEM. */
  readonly authority: string;
  /** That one, and those that this machine trusts. */
  readonly certificates: string;
  /** Whether a text holds a credential. */
  reveals(text: string): boolean;
}

/** The broker's files by path, and the variables that lead programs to them. */
export function settingsAt(pathOf: (name: string) => string, { files }: Brokered) {
  const listed = (variable: string): string[] =>
    files.filter((file) => file.variable === variable).map(({ name }) => pathOf(name));
  return {
    files: Object.fromEntries(files.map(({ name, text }) => [pathOf(name), text])),
    variables: Object.fromEntries(files.map(({ variable }) => [variable, listed(variable).join(delimiter)])),
  };
}

export function entranceAt(broker: Brokered | undefined, endpoint: Endpoint | undefined): Entrance | undefined {
  return endpoint && broker?.entrances.find(({ host, port }) => port === endpoint.port && hostMatches(host, endpoint));
}

export function proxyVariables(address: string, direct: string): Record<string, string> {
  const lower = { http_proxy: address, https_proxy: address, all_proxy: address, no_proxy: direct };
  const upper = Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value]);
  return { ...lower, ...Object.fromEntries(upper), NODE_USE_ENV_PROXY: '1' };
}
