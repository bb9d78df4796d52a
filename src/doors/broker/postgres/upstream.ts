// The broker's own connection to the database. `pg` logs in, and then hands its socket over.
import { connect, type Socket } from 'node:net';
import pg from 'pg';
import { parse, toClientConfig } from 'pg-connection-string';
import { InputError, limit, messageOf, NotDispatched } from '../../../core/operation/index.js';
import { int32, message } from './wire.js';

export interface Database {
  readonly config: pg.ClientConfig;
  /** As with psql, TLS is tried first and is not demanded. */
  readonly prefersTls: boolean;
  readonly user: string;
  readonly name: string;
  /** Prisma's way to name a schema. */
  readonly schema?: string;
}

/** Reads a URL as libpq does. No message quotes it. */
export function databaseOf(url: string, variable: string): Database {
  try {
    if (!/^postgres(ql)?(\+\w+)?:\/\//i.test(url)) throw new Error('it begins otherwise');
    const parsed = parse(url.replace(/([?&])uselibpqcompat=\w*/, '$1'), { useLibpqCompat: true });
    const { sslmode, ssl, schema } = parsed;
    const user = parsed.user || 'postgres';
    const name = parsed.database || user;
    const prefersTls =
      !parsed.host?.startsWith('/') && (ssl === undefined || sslmode === 'prefer' || sslmode === 'allow');
    const { host, port, password, options, ssl: tls = false } = toClientConfig(parsed);
    const config = { host, port, user, database: name, options, password, ssl: tls };
    return { config, prefersTls, user, name, schema: typeof schema === 'string' ? schema : undefined };
  } catch (error) {
    throw new InputError(
      `${variable} must be a URL such as postgres://user:password@host/database (${messageOf(error)}).`,
    );
  }
}

export interface Connection {
  readonly socket: Socket;
  /** The server's messages that report its settings. */
  readonly settings: readonly Buffer[];
  readonly processId: number;
  /** Asks the server to stop the statement that it is running. */
  cancel(): void;
}

/** What `pg` keeps of a connection, and does not declare. */
interface Internals {
  readonly connection: NodeJS.EventEmitter & { readonly stream: Socket };
  readonly processID: number;
  readonly secretKey: number;
}

export const cancelCode = 80877102;

async function logIn(config: pg.ClientConfig): Promise<Connection> {
  const client = new pg.Client(config).on('error', () => undefined);
  const inner = client as unknown as Internals;
  const settings: Buffer[] = [];
  inner.connection.on('parameterStatus', ({ parameterName, parameterValue }) =>
    settings.push(message('S', parameterName, parameterValue)),
  );
  await client.connect();
  const socket = inner.connection.stream.pause().removeAllListeners('data');
  const { host, port } = client;
  const place = host.startsWith('/') ? { path: `${host}/.s.PGSQL.${port}` } : { host: socket.remoteAddress, port };
  const cancel = (): void => {
    const asking = connect(place).on('error', () => undefined);
    asking.setTimeout(limit('fetch_ms'), () => asking.destroy());
    asking.resume().end(message('', int32(cancelCode), int32(inner.processID), int32(inner.secretKey)));
  };
  return { socket, settings, processId: inner.processID, cancel };
}

/** Settings that are given at the start win over a role's, and are what `RESET` goes back to. */
export async function connectTo(
  { config, prefersTls }: Database,
  settings: Readonly<Record<string, string>>,
): Promise<Connection> {
  const all = Object.entries({ ...settings, standard_conforming_strings: 'on', client_encoding: 'UTF8' });
  const options = [
    config.options ?? '',
    ...all.map(([name, value]) => `-c ${name}=${value.replace(/[\s\\]/g, '\\$&')}`),
  ];
  const terms = { ...config, options: options.join(' ').trim(), connectionTimeoutMillis: limit('fetch_ms') };
  try {
    if (!prefersTls) return await logIn(terms);
    return await logIn({ ...terms, ssl: { ...(config.ssl as object), rejectUnauthorized: false } }).catch((error) =>
      /does not support SSL/.test(messageOf(error)) ? logIn({ ...terms, ssl: false }) : Promise.reject(error),
    );
  } catch (error) {
    throw new NotDispatched(
      `The database cannot be reached: ${messageOf(error) || (error as NodeJS.ErrnoException).code}.`,
    );
  }
}
