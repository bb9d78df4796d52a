// Finds the server behind a PostgreSQL URL. The driver knows one host, and either demands TLS or does not try it.
import { unescape as unescapeUrl } from 'node:querystring';
import pg from 'pg';
import type { Servers } from '../../core/index.js';
import { InputError, limit, messageOf } from '../../core/operation/index.js';

/** For each host of the URL, the URLs to try in turn, with and without TLS. No message quotes one: it may hold a password. */
function routesOf(url: string): string[][] {
  // Given one bare space or percent sign, the driver would encode the whole URL a second time.
  const encoded = url.replace(/ |%(?![\da-f]{2})/gi, encodeURIComponent);
  const [, start, authority = '', path = '', search = ''] =
    /^(postgres(?:ql)?:\/\/(?:[^/?]*@)?)([^/?]*)([^?]*)(?:\?(.*))?$/s.exec(encoded) ?? [];
  if (!start) throw new InputError('The database URL must start with postgres:// or postgresql://.');
  const given = new URLSearchParams(search);
  const named = authority.split(',').map((one) => {
    const [whole, inBrackets, name, port = ''] = /^(?:\[(.*)\]|([^:]*))(?::(\d*))?$/.exec(one) ?? [];
    if (whole === undefined)
      throw new InputError('The database URL has a bad host or port. In a password, write / as %2F and ? as %3F.');
    return { host: unescapeUrl(inBrackets ?? name ?? ''), port };
  });
  const hosts = given.get('host')?.split(',') ?? named.map(({ host }) => host);
  const ports = given.get('port')?.split(',') ?? named.map(({ port }) => port);
  if (ports.length > 1 && ports.length !== hosts.length)
    throw new InputError(`The database URL has ${hosts.length} hosts and ${ports.length} ports.`);
  const namesTls = [...given.keys()].some((name) => name.startsWith('ssl'));
  const mode = given.get('sslmode') ?? (namesTls ? undefined : process.env.PGSSLMODE || 'prefer');
  const modes = { prefer: ['no-verify', 'disable'], allow: ['disable', 'no-verify'] };
  return hosts.map((host, at) => {
    const terms = new URLSearchParams(given);
    terms.set('host', host);
    terms.set('port', ports[at] ?? ports[0] ?? '');
    const written = (): string => `${start}${path || '/'}?${terms}`;
    if (mode !== 'prefer' && mode !== 'allow') return [written()];
    terms.delete('uselibpqcompat');
    return (host.startsWith('/') ? ['disable'] : modes[mode]).map((one) => {
      terms.set('sslmode', one);
      return written();
    });
  });
}

/** The server has no TLS, or its rules want the other kind of connection. */
const wantsOtherTransport = (error: unknown): boolean =>
  /does not support SSL|SSL required/.test(messageOf(error)) || (error as pg.DatabaseError).code === '28000';

/** Tries each in turn, and moves the one that works to the front. */
async function firstThatWorks<Way>(
  ways: Way[],
  attempt: (way: Way) => Promise<pg.PoolClient>,
  goesOn: (error: unknown) => boolean = () => true,
): Promise<pg.PoolClient> {
  const errors: unknown[] = [];
  for (const way of [...ways]) {
    try {
      const client = await attempt(way);
      ways.unshift(...ways.splice(ways.indexOf(way), 1));
      return client;
    } catch (error) {
      if (!goesOn(error)) throw error;
      errors.push(error);
    }
  }
  const causes = errors.map((error) => messageOf(error) || (error as NodeJS.ErrnoException).code);
  throw errors.length === 1 ? errors[0] : new Error(causes.join('; '));
}

const facts = `SELECT current_setting('server_encoding') AS encoding, current_setting('transaction_read_only') = 'on' AS standby`;

/** Of several hosts it takes the one that can be written to, and looks again when that one fails. */
export function serversAt(url: string): Servers {
  const routes = routesOf(url);
  const wait = Math.ceil(limit('store_wait_ms') / routes.length);
  const poolOf = (connectionString: string): pg.Pool =>
    new pg.Pool({
      connectionString,
      application_name: 'proof-of-mandate',
      max: limit('database_connections'),
      connectionTimeoutMillis: wait,
      allowExitOnIdle: true,
    })
      // A connection that breaks fails its next query and is dropped. Unheard, the event would end the process.
      .on('error', () => undefined)
      .on('connect', (client) => client.on('error', () => undefined));
  const hosts = routes.map((ways) => ways.map(poolOf));
  const vetted = new WeakSet<pg.PoolClient>();

  async function connectTo(pools: pg.Pool[]): Promise<pg.PoolClient> {
    const client = await firstThatWorks(pools, (pool) => pool.connect(), wantsOtherTransport);
    if (vetted.has(client)) return client;
    try {
      const asking = { text: facts, query_timeout: wait };
      const [{ encoding, standby }] = (await client.query(asking)).rows;
      // SQL_ASCII stores bytes as they come.
      if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII')
        throw new Error(`its encoding is ${encoding}. Make one with \`createdb -E UTF8 -T template0\``);
      if (standby && hosts.length > 1) throw new Error('a host is read-only');
      vetted.add(client);
      return client;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  return {
    connect: () => firstThatWorks(hosts, connectTo),
    end: async () => void (await Promise.all(hosts.flat().map((pool) => pool.ending || pool.end()))),
  };
}
