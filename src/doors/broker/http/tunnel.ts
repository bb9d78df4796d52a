import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Relaying } from './answer.js';

/** Joins a client to a service that has switched protocols. The call is settled when either leaves. */
export async function tunnel(answer: IncomingMessage, client: Duplex, { withholder, settle }: Relaying): Promise<void> {
  const { socket: server, rawHeaders } = answer;
  const sieve = withholder.sieve();
  const lines = rawHeaders.flatMap((name, at) =>
    at % 2 === 0 && !/^set-cookie$/i.test(name) ? `${name}: ${rawHeaders[at + 1]}\r\n` : [],
  );
  client.write(withholder.text(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1'), 'latin1');
  let bytes = 0;
  const closed = once(server, 'close').catch(() => undefined);
  server.setTimeout(0).on('data', (chunk: Buffer) => {
    bytes += chunk.length;
    if (!client.write(sieve.pass(chunk))) server.pause();
  });
  client.on('drain', () => server.resume()).on('close', () => server.destroy());
  if (client.destroyed) server.destroy();
  client.pipe(server).resume();
  await closed;
  await settle({ status: 'done', result: { bytes } });
  client.end(sieve.rest(), () => client.destroy());
}
