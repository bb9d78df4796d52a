import { createHash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { join, resolve } from 'node:path';
import { InputError, messageOf, quoted } from '../../core/operation/index.js';
import { unbracketed } from '../../services/fetch/addresses.js';
import { replaceFile } from '../../services/files/replace.js';
import { proxyVariables, settingsAt } from '../../services/sandbox/brokered.js';
import { egressProxy } from '../../services/sandbox/egress.js';
import { trustVariables } from '../../services/sandbox/trust.js';
import { keptToken } from '../mcp/front/token.js';
import { type BrokerOptions, openBroker } from './broker.js';

export interface ListenOptions extends BrokerOptions {
  /** `PORT` on this machine's loopback, or `HOST:PORT`. */
  readonly listen: string;
  /** Where to write the certificates that clients must trust. Default: in the home. */
  readonly certificates?: string;
}

export interface Listening {
  /** The proxy's address, with its password. */
  readonly proxy: string;
  readonly certificates: string;
  /** All that a client's environment needs. */
  readonly environment: Readonly<Record<string, string>>;
  close(): Promise<void>;
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

function placeOf(listen: string): { host: string; port: number } {
  const [, host = '127.0.0.1', port] = /^(?:([\w.-]+|\[[\da-f:]+\]):)?(\d{1,5})$/i.exec(listen) ?? [];
  if (port && Number(port) < 65_536) return { host, port: Number(port) };
  throw new InputError(
    `--listen takes a port, or an address and a port such as 172.17.0.1:8080, not ${quoted(listen)}.`,
  );
}

function publish(file: string, certificates: string): void {
  try {
    replaceFile(file, certificates);
    chmodSync(file, 0o644);
  } catch (error) {
    throw new InputError(`${quoted(file, 4096)} cannot be written: ${messageOf(error)}.`);
  }
}

/** Serves the mandate's services, and tunnels to its `sandbox.hosts`, as a proxy that asks for a password. */
export async function listenAsProxy(options: ListenOptions): Promise<Listening> {
  const { home, mandate, tell = () => undefined } = options;
  const { host, port } = placeOf(options.listen);
  const ours = (ending: string): string => join(home.path, 'brokers', `${encodeURIComponent(mandate)}.${ending}`);
  const broker = await openBroker(options);
  const others: Server[] = [];
  const closeAll = (): Promise<void> => {
    for (const other of others) other.close();
    return broker.close();
  };
  try {
    const password = keptToken(ours('token'));
    const login = `mandate:${password}`;
    const expected = digest(Buffer.from(login).toString('base64'));
    const admits = (given = ''): boolean => timingSafeEqual(digest(given.replace(/^Basic +/i, '')), expected);
    const { server, close } = egressProxy({ home, mandate, started: undefined, tell, broker, admits });
    await once(server.on('connection', broker.track).listen(port, unbracketed(host)), 'listening').catch((error) => {
      throw new InputError(
        `Cannot listen on ${options.listen}: ${messageOf(error)}. Choose another port, or 0 for any.`,
      );
    });
    const certificates = resolve(options.certificates ?? ours('pem'));
    const { files, variables } = settingsAt((name) => `${certificates}.${name}`, broker);
    try {
      publish(certificates, broker.certificates);
      for (const [file, text] of Object.entries(files)) publish(file, text);
    } catch (error) {
      close();
      throw error;
    }
    const environment = { ...broker.environment, ...variables };
    for (const speaker of broker.direct) {
      const arrival = {
        host: unbracketed(host),
        port: '',
        admits: (given: string) => timingSafeEqual(digest(given), digest(password)),
      };
      const own = createServer({ noDelay: true }, (socket) => speaker.serve(socket, arrival)).on(
        'connection',
        broker.track,
      );
      others.push(own);
      await once(own.listen(0, unbracketed(host)), 'listening');
      Object.assign(environment, speaker.environmentAt?.(`${host}:${(own.address() as AddressInfo).port}`, password));
    }
    const proxy = `http://${login}@${host}:${(server.address() as AddressInfo).port}`;
    return {
      proxy,
      certificates,
      environment: { ...proxyVariables(proxy, ''), ...trustVariables(certificates), ...environment },
      close() {
        close();
        return closeAll();
      },
    };
  } catch (error) {
    await closeAll();
    throw error;
  }
}
