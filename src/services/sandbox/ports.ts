// How a program that ignores proxy variables reaches a service: its name leads to a port of the sandbox's own loopback.
import type { Socket as UdpSocket } from 'node:dgram';
import { isIP, type Server } from 'node:net';
import { decode, encode, type Packet, RECURSION_AVAILABLE, RECURSION_DESIRED } from 'dns-packet';
import { limit } from '../../core/operation/index.js';
import { hostMatches, isLoopback } from '../../core/pure.js';
import { unbracketed } from '../fetch/addresses.js';
import type { Entrance } from './brokered.js';
import type { Port } from './engine.js';

const nameServer = '127.77.0.1';
const noSuchName = 3;

/** What the sandbox shows in place of the machine's own files, so that every look-up comes to us. */
export const resolverFiles: Readonly<Record<string, string>> = {
  '/etc/hosts': '127.0.0.1 localhost\n::1 localhost\n',
  '/etc/nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
  '/etc/resolv.conf': `nameserver ${nameServer}\n`,
};

/** It asks no other server, so a look-up carries nothing out. */
function answerTo({ id, questions = [] }: Packet, addresses: ReadonlyMap<string, string>): Packet {
  const [question] = questions;
  const endpoint = { host: question?.name.toLowerCase() ?? '', port: '' };
  const [, data] = [...addresses].find(([pattern]) => hostMatches(pattern, endpoint)) ?? [];
  return {
    type: 'response',
    id,
    flags: RECURSION_DESIRED | RECURSION_AVAILABLE | (data ? 0 : noSuchName),
    questions: questions.slice(0, 1),
    answers: data && question?.type === 'A' ? [{ type: 'A', name: question.name, ttl: 3600, data }] : [],
  };
}

export function portsFor(entrances: readonly Entrance[]): Port[] {
  const addresses = new Map<string, string>();
  const ports = new Map<string, Port>();
  for (const { host, port, serve } of entrances) {
    // No other address can be had inside, so a service at one is reached through the proxy alone.
    if (isIP(unbracketed(host)) && !isLoopback(host)) continue;
    const own = `127.77.${1 + (addresses.size >> 7)}.${1 + (addresses.size & 127)}`;
    const address =
      addresses.get(host) ?? (isLoopback(host) ? unbracketed(host).replace('localhost', '127.0.0.1') : own);
    addresses.set(host, address);
    const arrival = { host: host.startsWith('*') ? undefined : host, port };
    ports.set(`${address} ${port}`, {
      address,
      port: Number(port),
      take(handle) {
        (handle as Server).maxConnections = limit('sandbox_connections');
        handle.on('connection', (socket) => serve(socket.setNoDelay(), arrival));
      },
    });
  }
  const names: Port = {
    address: nameServer,
    port: 53,
    udp: true,
    take(handle) {
      handle.on('message', (query, { address, port }) => {
        try {
          (handle as UdpSocket).send(encode(answerTo(decode(query), addresses)), port, address);
        } catch {
          // What is not a look-up gets no answer.
        }
      });
    },
  };
  return [...ports.values(), names];
}
