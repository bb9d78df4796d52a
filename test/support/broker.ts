import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { onTestFinished } from 'vitest';
import { listenAsProxy } from '../../src/doors/broker/listen.js';
import { keepSecret } from '../../src/doors/broker/secrets.js';
import { scratchHome } from './home.js';

/** A fake credential, which the home of `brokered` keeps as API_KEY. */
export const credential = 'fake-7Qm2/Xw9+Lp4Zr8Tn3Vb6Kd1';

export interface Seen {
  method: string;
  url: string;
  headers: IncomingMessage['headers'];
  body: Buffer;
}

type Answer = (seen: Seen, response: ServerResponse) => unknown;

/** A key and a self-signed certificate for 127.0.0.1, made by another program than the one under test. */
export function selfSigned(folder: string) {
  const [key, file] = [join(folder, 'upstream.key'), join(folder, 'upstream.crt')];
  const words = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=upstream -days 2'.split(' ');
  const names = ['-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync('openssl', [...words, ...names, '-keyout', key, '-out', file], { stdio: 'ignore' });
  return { file, key: readFileSync(key), cert: readFileSync(file) };
}

/** A real server on loopback, with TLS if it is given a key. `seen` is what reached it. */
export async function upstream(answer: Answer = (_, response) => response.end('ok'), tls?: object) {
  const seen: Seen[] = [];
  const serve = async (incoming: IncomingMessage, response: ServerResponse) => {
    const body = Buffer.concat(await incoming.toArray().catch(() => []));
    seen.push({ method: incoming.method!, url: incoming.url!, headers: incoming.headers, body });
    await answer(seen.at(-1)!, response);
  };
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as { port: number }).port}`,
    seen,
    stop,
    server,
  };
}

export interface Sending {
  host?: string;
  headers?: Record<string, string | string[]>;
  body?: string | Buffer;
  json?: unknown;
  form?: string;
}

/**
 * Issues the mandate `agent` and starts its broker in this process. The service `api`, at api.test, leads to a new
 * `upstream` that answers with `answer`. `service` changes its terms, and `terms` the mandate's.
 */
export async function brokered(
  scope: object,
  {
    answer,
    service,
    terms,
    wait = 0,
    secret = credential,
  }: { answer?: Answer; service?: object; terms?: object; wait?: number; secret?: string } = {},
) {
  const scratch = await scratchHome();
  const server = await upstream(answer);
  const api = { host: 'api.test', upstream: server.url, credential: { variable: 'API_KEY' }, ...service };
  const mandate = { name: 'agent', services: { api }, scope: { valid_until: '1d', ...scope }, ...terms };
  await scratch.issue(mandate);
  await keepSecret(scratch.path, 'API_KEY', async () => ({ value: secret }));
  const told: string[] = [];
  const tell = (message: string) => void told.push(message);
  const broker = await listenAsProxy({ home: scratch.home, mandate: 'agent', listen: '0', wait, tell });
  onTestFinished(broker.close);
  const { port, username, password } = new URL(broker.proxy);
  const login = { 'proxy-authorization': `Basic ${btoa(`${username}:${password}`)}` };
  // The first certificate is the run's own.
  const [ca] = readFileSync(broker.certificates, 'utf8').match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----/)!;

  /** A verified TLS connection to a host, through the proxy. */
  async function open(host = 'api.test') {
    const asking = request({ host: '127.0.0.1', port, method: 'CONNECT', path: `${host}:443`, headers: login }).end();
    const [, socket] = (await once(asking, 'connect')) as [IncomingMessage, Socket];
    const secure = connect({ socket, servername: host, ca });
    await once(secure, 'secureConnect');
    return secure.on('error', () => undefined);
  }

  /** Sends `METHOD /target` as it is written, and resolves at the head of the answer. */
  async function start(line: string, { host = 'api.test', headers, body, json, form }: Sending = {}) {
    const [method, path] = line.split(' ');
    const type = json === undefined ? form !== undefined && 'application/x-www-form-urlencoded' : 'application/json';
    const socket = await open(host);
    const content = json === undefined ? (form ?? body) : JSON.stringify(json);
    const all = {
      host,
      ...(type && { 'content-type': type }),
      ...(content !== undefined && { 'content-length': Buffer.byteLength(content) }),
      ...headers,
    };
    const sending = request({ method, path, headers: all, createConnection: () => socket }).end(content);
    // A connection may be reset after the whole answer has come.
    sending.on('error', () => undefined);
    return ((await once(sending, 'response')) as [IncomingMessage])[0];
  }

  return {
    ...scratch,
    mandate,
    broker,
    server,
    seen: server.seen,
    told,
    login,
    open,
    start,
    async send(line: string, sending?: Sending) {
      const reply = await start(line, sending);
      const text = Buffer.concat(await reply.toArray()).toString();
      const verdict = text.includes('mandate_refusal') ? JSON.parse(text) : undefined;
      return { status: reply.statusCode, headers: reply.headers, text, verdict };
    },
    /** Runs a real client, such as curl or git, with the broker's variables and no others. It does not reject. */
    client: (program: string, words: string[], cwd = scratch.folder) =>
      new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
        const env = { PATH: process.env.PATH, HOME: scratch.folder, ...broker.environment };
        const child = execFile(program, words, { cwd, env }, (_, stdout, stderr) =>
          resolve({ code: child.exitCode, stdout, stderr }),
        );
      }),
  };
}
