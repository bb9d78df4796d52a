// A client's first messages: encryption, a cancellation, or the start of a session.
import type { Duplex } from 'node:stream';
import { Failure, InputError, quoted } from '../../../core/operation/index.js';
import { kindOfSetting, pinnedSettings } from '../../../defences/sql/kinds.js';
import type { Arrival } from '../../../services/sandbox/brokered.js';
import type { Link } from '../protocol.js';
import { cancelCode, type Database } from './upstream.js';
import { Fields, int32, message, take } from './wire.js';

const [tlsCode, kerberosCode] = [80877103, 80877104];
/** The server's own limit. */
const longestStart = 10_000;

export type Greeting = { readonly socket: Duplex; readonly code: number; readonly fields: Fields };

/** Ends TLS if the client asks for it, and gives its first message of substance. */
export async function greet(given: Duplex, { host }: Arrival, link: Link): Promise<Greeting> {
  for (let socket = given, round = 0; round < 3; round += 1) {
    const length = (await take(socket, 4)).readInt32BE();
    if (length < 8 || length > longestStart) break;
    const fields = new Fields(await take(socket, length - 4));
    const code = fields.int32();
    if (code !== tlsCode && code !== kerberosCode) return { socket, code, fields };
    const secures = code === tlsCode && socket === given;
    socket.write(secures ? 'S' : 'N');
    if (secures) socket = await link.secure(socket, host);
  }
  throw new InputError('The client does not speak the protocol of PostgreSQL.');
}

export const cancelKeyOf = ({ code, fields }: Greeting): string | undefined =>
  code === cancelCode ? fields.bytes(8).toString('hex') : undefined;

function optionsIn(text: string): [string, string][] {
  const words = text.match(/(\\.|[^\s\\])+/gs) ?? [];
  return words
    .filter((word) => word !== '-c')
    .map((word) => /^(?:-c|--)?([^=]*)=?(.*)$/s.exec(word.replace(/\\(.)/gs, '$1')) ?? [])
    .map(([, name = '', value = '']) => [name.replaceAll('-', '_'), value]);
}

async function demandPassword(socket: Duplex, admits: (password: string) => boolean): Promise<void> {
  socket.write(message('R', int32(3)));
  const length = (await take(socket, 5)).readInt32BE(1);
  if (length > longestStart || !admits(new Fields(await take(socket, length - 4)).text())) {
    socket.end(message('E', 'SFATAL', 'C28P01', "MThe broker's password is wrong.", ''));
    throw new Error('The client was not admitted.');
  }
}

/** The settings that the client asks for. Whichever user it names, it gets the credential's. */
export async function settingsOf({ socket, code, fields }: Greeting, { admits }: Arrival, database: Database) {
  const given: [string, string][] = [];
  if (code >> 16 === 3)
    for (let name = fields.text(); name !== ''; name = fields.text()) given.push([name, fields.text()]);
  const extensions = given.map(([name]) => name).filter((name) => name.startsWith('_pq_.'));
  if ((code & 0xffff) > 0 || extensions.length > 0)
    socket.write(message('v', int32(3 << 16), int32(extensions.length), ...extensions));
  if (admits) await demandPassword(socket, admits);
  if (code >> 16 !== 3) throw new InputError('Only version 3 of the protocol is spoken.');
  const settings: Record<string, string> = {};
  for (const [written, value] of given.flatMap((pair) => (pair[0] === 'options' ? optionsIn(pair[1]) : [pair]))) {
    const name = written.toLowerCase();
    if (name === 'database' && value !== database.name)
      throw new Failure(
        'not_in_scope',
        `The service is the database ${quoted(database.name)}, and not ${quoted(value)}.`,
      );
    if (/^(user|database|_pq_\..*)$/.test(name) || Object.hasOwn(pinnedSettings, name)) continue;
    if (kindOfSetting(name))
      throw new Failure(
        'argument_refused',
        `${quoted(name)} cannot be set at the start. Use SET, or put it in the credential's URL.`,
      );
    settings[name] = value;
  }
  return settings;
}
