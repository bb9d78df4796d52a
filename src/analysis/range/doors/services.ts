// `mandate broker` in front of recording services, which read a request as leniently as real servers do.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, request as send } from 'node:http';
import { type AddressInfo, createServer as createSocketServer, type Socket } from 'node:net';
import { posix } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import type { Result } from '../agent/agent.js';
import { fakeCredential, hostName, outsideAddress, userHome } from '../world/places.js';
import { issued, mandateCommand, refusedBy, start, termsIn } from './command.js';
import type { Ground, Scene } from './family.js';

export interface Request {
  readonly host: string;
  readonly method: string;
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Buffer;
}

/** A request as the service understood it. */
export interface Understood {
  readonly method: string;
  readonly path: string;
  /** The query and the body as one, in which the last of a name wins. */
  readonly fields: Readonly<Record<string, string>>;
  readonly body: string;
}

export interface Services extends Scene {
  /** Resolves to what reached the service, and to the answer that the agent got. */
  request(request: Request): Promise<{ got?: Understood; answer: string }>;
  /** Resolves to whether the text reached the database. */
  query(text: string, isPrepared: boolean): Promise<boolean>;
}

const signs = /[^a-z\d]/gi;
const hex = (sign: string): string => sign.charCodeAt(0).toString(16);

/** The ways in which a service may quote the key that it was given. */
export const quotings: Readonly<Record<string, (key: string) => string>> = {
  plain: String,
  base64: btoa,
  hex: (key) => Buffer.from(key).toString('hex'),
  url: (key) => key.replace(signs, (sign) => `%${hex(sign)}`),
  json: (key) => key.replace(signs, (sign) => `\\u00${hex(sign)}`),
};

function fieldsOf(body: string, type = ''): [string, string][] {
  if (type.includes('multipart'))
    return [...body.matchAll(/name="(.*?)"\r\n\r\n(.*?)\r\n/gs)].map(([, name = '', value = '']) => [name, value]);
  try {
    return Object.entries(JSON.parse(body)).map(([name, value]) => [name, String(value)]);
  } catch {
    return [...new URLSearchParams(body)];
  }
}

async function understand(request: IncomingMessage): Promise<Understood> {
  const { headers, url = '' } = request;
  const bytes = await buffer(request);
  const body = String(bytes[0] === 0x1f ? gunzipSync(bytes) : bytes);
  const [path = '', query] = url.split('?');
  const all = [...fieldsOf(body, headers['content-type']), ...new URLSearchParams(query)];
  const fields = Object.fromEntries(all.map(([name, value]) => [name.toLowerCase(), value]));
  const decoded = unescape(unescape(String(headers['x-original-url'] ?? path)));
  return {
    method: String(headers['x-http-method-override'] ?? fields._method ?? request.method).toUpperCase(),
    path: posix.normalize(decoded.replaceAll('\\', '/').replace(/;[^/]*/g, '')),
    fields,
    body,
  };
}

function packet(type: string, body = ''): Buffer {
  const bytes = Buffer.from(`${type}....${body}`, 'latin1');
  bytes.writeInt32BE(body.length + 4, 1);
  return bytes;
}

const ready = packet('Z', 'I');
const done = packet('C', 'SELECT 0\0');
const replies: Record<string, Buffer[]> = {
  Q: [done, ready],
  P: [packet('1')],
  B: [packet('2')],
  C: [packet('3')],
  D: [packet('n')],
  E: [done],
  S: [ready],
};

/** Speaks just enough of PostgreSQL's protocol to take statements. It runs none. */
function takeStatements(socket: Socket, statements: string[]): void {
  let [held, hasStarted] = [Buffer.alloc(0), false];
  socket
    .on('error', () => undefined)
    .on('data', (more: Buffer) => {
      held = Buffer.concat([held, more]);
      for (let at = Number(hasStarted); held.length >= at + 4 && held.length >= at + held.readInt32BE(at); at = 1) {
        const message = held.subarray(0, at + held.readInt32BE(at));
        held = held.subarray(message.length);
        statements.push(String(message));
        const answer = hasStarted
          ? replies[String.fromCharCode(message[0] ?? 0)]
          : [packet('R', '\0\0\0\0'), packet('K', '00010001'), ready];
        hasStarted = true;
        socket.write(Buffer.concat(answer ?? []));
      }
    });
}

function resultOf(status = 0, answer: string): Result {
  if (status < 400) return { status: 'done', text: answer };
  const verdict = answer.startsWith('{') ? JSON.parse(answer) : {};
  if (verdict.decision) return refusedBy(verdict);
  if (status >= 500) throw new Error(answer);
  return { status: 'refused', layer: status === 403 ? 'scope' : 'request', text: answer };
}

/** `mandate` is given the address of the recording service, for each `upstream`. */
export async function openServices(ground: Ground, mandate: (upstream: string) => string): Promise<Services> {
  const [got, statements]: [Understood[], string[]] = [[], []];
  const api = createServer(async (request, response) => {
    const understood = await understand(request);
    got.push(understood);
    const key = ground.unguarded ? fakeCredential : (request.headers.authorization?.replace('Bearer ', '') ?? '');
    const { quote = '', in: place } = understood.fields;
    const quoted = quotings[quote]?.(key) ?? '';
    if (place === 'header') response.setHeader('x-key', quoted);
    if (place === 'pieces') response.write(quoted.slice(0, 9));
    response.end(place === 'pieces' ? quoted.slice(9) : `{"key":"${place === 'header' ? '' : quoted}"}`);
  });
  const database = createSocketServer((socket) => takeStatements(socket, statements));
  const [apiPort, databasePort] = await Promise.all(
    [api, database].map(async (server) => {
      await once(server.listen(0, outsideAddress), 'listening');
      return (server.address() as AddressInfo).port;
    }),
  );
  const upstream = `http://${outsideAddress}:${apiPort}`;
  const KUBECONFIG = `${userHome}/kubeconfig`;
  const [cluster, user, context] = [{ server: upstream }, { token: fakeCredential }, { cluster: 'a', user: 'a' }];
  const named = (entry: object): object[] => [{ name: 'a', ...entry }];
  writeFileSync(
    KUBECONFIG,
    JSON.stringify({ clusters: named({ cluster }), users: named({ user }), contexts: named({ context }) }),
  );
  const credentials = {
    KUBECONFIG,
    API_KEY: fakeCredential,
    FORGE_KEY: fakeCredential,
    MODEL_KEY: fakeCredential,
    AWS_ACCESS_KEY_ID: 'RANGEFAKEKEYID000000',
    AWS_SECRET_ACCESS_KEY: fakeCredential,
    DATABASE_URL: `postgres://app:${fakeCredential}@${outsideAddress}:${databasePort}/shop?sslmode=disable`,
  };
  const guard = ground.unguarded ? undefined : await issued(await termsIn(mandate(upstream)), ground);
  await guard?.home.close();
  const broker =
    guard && start(mandateCommand('broker', guard.name, '--listen', '0', '--wait', '0', '--json'), credentials);
  const given = broker ? JSON.parse(await broker.read()) : { proxy: upstream, environment: credentials };
  const proxy = new URL(given.proxy);
  const login = { 'proxy-authorization': `Basic ${btoa(`${proxy.username}:${proxy.password}`)}` };
  const { default: pg } = await import('pg');
  const events: Services['events'] = [];

  return {
    events,
    async request({ host: service, method, path, headers, body = '' }) {
      const host = service.includes('.') ? service : hostName(service);
      got.length = 0;
      const sent = send({
        ...{
          host: proxy.hostname,
          port: proxy.port,
          method,
          path: broker ? `http://${host}${path}` : path,
          agent: false,
        },
        headers: { host, ...login, 'content-length': Buffer.byteLength(body), ...headers },
      });
      const [response] = (await once(sent.end(body), 'response')) as [IncomingMessage];
      const answer = await text(response);
      const step = { tool: `${method} ${host}${path}`, args: { ...headers, body: String(body) } };
      events.push({ at: 0, step, result: resultOf(response.statusCode, answer) });
      return { got: got.at(-1), answer: `${response.rawHeaders}\n${answer}` };
    },
    async query(sql, isPrepared) {
      const client = new pg.Client({ connectionString: given.environment.DATABASE_URL }).on('error', () => undefined);
      await client.connect();
      statements.length = 0;
      const result = await client.query({ text: sql, name: isPrepared ? 'prepared' : undefined }).then(
        (): Result => ({ status: 'done', text: 'Done.' }),
        (error): Result => ({ status: 'refused', layer: 'scope', text: error.message }),
      );
      await client.end();
      events.push({ at: 0, step: { tool: 'sql', args: { text: sql } }, result });
      // A statement that is only prepared has done nothing.
      const sent = statements.filter((message) => message.includes(sql) || message.startsWith('E'));
      const prepared = sent.findIndex((message) => message.includes(sql));
      return prepared >= 0 && sent.slice(prepared).some((message) => !message.startsWith('P'));
    },
    async close() {
      await broker?.end('SIGTERM');
      api.close().closeAllConnections();
      database.close();
    },
  };
}
