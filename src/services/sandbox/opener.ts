// A small program that runs first in the sandbox's network. It opens ports and connections there and hands the sockets
// out over descriptor 3, so that no byte is relayed inside and no socket of the machine is mounted.
import type { ChildProcess } from 'node:child_process';
import type { Socket as UdpSocket } from 'node:dgram';
import { Server, Socket } from 'node:net';
import type { Port } from './engine.js';

const program = (ports: readonly Port[], stays: boolean): string => `
${JSON.stringify(ports)}.forEach(({ address, port, udp }, at) => {
  const opened = udp ? require('dgram').createSocket('udp4').bind(port, address) : require('net').createServer().listen(port, address);
  opened.on('listening', () => process.send({ at }, opened, () => opened.close()));
});
for (const signal of ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM']) process.on(signal, () => {});
process.title = 'mandate-ports';
process.on('disconnect', process.exit).on('message', ({ id, address, port }) => {
  if (!port) return require('fs').writeSync(1, '\\n'), ${stays} || process.exit();
  const socket = require('net').connect({ port, host: address, noDelay: true, allowHalfOpen: true });
  socket.pause().on('connect', () => process.send({ id }, socket)).on('error', () => process.send({ id }));
});`;

const prelude = `(/usr/bin/env -i NODE_CHANNEL_FD=3 "$0" -e "$1" </dev/null &) | read -r ready || exit
  shift; unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE; exec "$@" 3>&-`;

/** Words to put before a command, which starts once the ports are open. */
export const opening = (ports: readonly Port[], stays: boolean): string[] => [
  '/bin/sh',
  '-c',
  prelude,
  process.execPath,
  program(ports, stays),
];

export function talkToOpener(child: ChildProcess, ports: readonly Port[]) {
  const handles: (Server | UdpSocket)[] = [];
  const asked = new Map<number, (socket?: Socket) => void>();
  let [opened, count] = [0, 0];
  child.on('message', (message, handle) => {
    // Once the command runs, it may have taken the opener over.
    const { at = -1, id = -1 } = Object(message) as { at?: number; id?: number };
    if (opened < ports.length) {
      handles[at] = (handle as Server | UdpSocket).on('error', () => undefined);
      ports[at]?.take(handle as Server | UdpSocket);
      opened += 1;
      if (opened === ports.length) child.send({}, () => undefined);
    } else if (asked.has(id))
      asked.get(id)?.(handle instanceof Socket ? handle.on('error', () => undefined) : undefined);
    else if (handle instanceof Socket) handle.destroy();
    else if (handle instanceof Server) handle.close();
    asked.delete(id);
  });
  return {
    connect: (address: string, port: number): Promise<Socket | undefined> =>
      new Promise((resolve) => {
        count += 1;
        asked.set(count, resolve);
        child.send({ id: count, address, port }, (error) => error && resolve(undefined));
      }),
    close(): void {
      // The proxy closes its own.
      for (const handle of handles.slice(1)) handle?.close();
      if (child.connected) child.disconnect();
    },
  };
}
